[(comment) (import_statement) (type_annotation) (interface_declaration) (type_alias_declaration)] @idle

(if_statement condition: (parenthesized_expression (_) @condition))
(ternary_expression condition: (_) @condition)

(statement_block
  [(expression_statement) (throw_statement) (break_statement) (continue_statement)] @statement)

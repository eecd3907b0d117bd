[(comment) (preproc_include) (using_declaration) (attribute_declaration)] @idle

(if_statement condition: (condition_clause value: (expression) @condition))
(conditional_expression condition: (_) @condition)

(compound_statement
  [(expression_statement) (throw_statement) (break_statement) (continue_statement)] @statement)

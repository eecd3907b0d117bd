[(line_comment) (block_comment) (import_declaration) (package_declaration)] @idle
[(marker_annotation) (annotation)] @idle

(if_statement condition: (parenthesized_expression (_) @condition))
(ternary_expression condition: (_) @condition)

(block [(expression_statement) (throw_statement) (break_statement) (continue_statement)] @statement)
(constructor_body (expression_statement) @statement)

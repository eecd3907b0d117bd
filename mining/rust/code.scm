[(line_comment) (block_comment) (use_declaration) (attribute_item) (inner_attribute_item)] @idle

(if_expression
  condition: [(binary_expression) (unary_expression) (call_expression) (identifier) (field_expression)] @condition)

(block
  (expression_statement
    [(call_expression) (try_expression) (assignment_expression) (compound_assignment_expr)]) @statement)

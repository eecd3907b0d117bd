[(comment) (import_statement) (import_from_statement) (future_import_statement)] @idle
(expression_statement . [(string) (concatenated_string) (ellipsis)] .) @idle
(assignment ":" @idle type: (_) @idle)
(typed_parameter ":" @idle type: (_) @idle)
(typed_default_parameter ":" @idle type: (_) @idle)
(function_definition "->" @idle return_type: (_) @idle)
((if_statement condition: (_) @test !alternative) @idle (#match? @test "^(\\w+\\.)?TYPE_CHECKING$"))

(if_statement condition: (_) @condition)
(elif_clause condition: (_) @condition)
(conditional_expression "if" . (_) @condition)

(block
  [
    (expression_statement [(call) (await) (augmented_assignment)])
    (expression_statement (assignment left: [(attribute) (subscript)]))
    (raise_statement)
    (break_statement)
    (continue_statement)
  ] @statement)

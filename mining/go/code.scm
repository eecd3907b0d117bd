[(comment) (import_declaration) (package_clause)] @idle

(if_statement condition: (_) @condition)

(statement_list
  [
    (expression_statement)
    (assignment_statement)
    (inc_statement)
    (defer_statement)
    (break_statement)
    (continue_statement)
  ] @statement)

(function_definition name: (_) @name) @function
(class_definition name: (_) @name body: (_) @body) @class
(decorated_definition definition: (function_definition name: (_) @name)) @function
(decorated_definition definition: (class_definition name: (_) @name body: (_) @body)) @class

(expression_statement (assignment left: (identifier) @name)) @value
(expression_statement (assignment left: (pattern_list (identifier) @name))) @value
(expression_statement (assignment left: (subscript value: (identifier) @name))) @value
(expression_statement (augmented_assignment left: (identifier) @name)) @value
(expression_statement
  (call function: (attribute object: (identifier) @name attribute: (_) @method))
  (#any-of? @method "append" "extend" "add" "update")) @value

(import_statement name: (dotted_name . (identifier) @name)) @import
(import_statement name: (aliased_import alias: (_) @name)) @import
(import_from_statement name: (dotted_name) @name) @import
(import_from_statement name: (aliased_import alias: (_) @name)) @import

[
  (block)
  (if_statement)
  (elif_clause)
  (else_clause)
  (try_statement)
  (except_clause)
  (finally_clause)
  (with_statement)
] @scope

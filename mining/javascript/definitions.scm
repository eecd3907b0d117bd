; Jest, Vitest, Mocha, AVA and node:test: it("…"), test.only("…"), it.each(rows)("…").
(expression_statement
  [
    (call_expression function: (_) @callee arguments: (arguments . (_) @name . (_)))
    (await_expression (call_expression function: (_) @callee arguments: (arguments . (_) @name . (_))))
  ]
  (#match? @callee "^(Deno\\.)?([xf]?it|x?test|specify)($|\\.(?!describe|before|after|use|step|extend|todo)|\\()")) @case

(expression_statement
  (call_expression
    function: (_) @callee
    arguments: (arguments . (_) @name (_ body: (statement_block) @body)))
  (#match? @callee "^(test\\.)?([xf]?describe|context|suite)($|[.(])")) @suite

(expression_statement
  (call_expression function: (identifier) @name arguments: (arguments (_ body: (_) @body)))
  (#match? @name "^before(Each|All)?$")) @function

(function_declaration name: (_) @name body: (_) @body) @function
(generator_function_declaration name: (_) @name body: (_) @body) @function
(class_declaration name: (_) @name body: (_) @body) @class
(abstract_class_declaration name: (_) @name body: (_) @body) @class
(interface_declaration name: (_) @name body: (_) @body) @class
(method_definition name: (_) @name body: (_) @body) @function
(method_signature name: (_) @name) @function
(public_field_definition name: (_) @name value: (_)? @initial) @value
(property_signature name: (_) @name) @value
(type_alias_declaration name: (_) @name) @value
(enum_declaration name: (_) @name) @value

(variable_declarator name: (identifier) @name value: (_ parameters: (_) body: (_) @body)) @function
(variable_declarator name: (identifier) @name value: (_)? @initial) @value

(import_statement (import_clause (identifier) @name)) @import
(import_statement (import_clause (named_imports (import_specifier name: (_) @name)))) @import
(export_statement (export_clause (export_specifier name: (_) @name))) @import @export

; CommonJS: `exports.a = …`, `module.exports = { a, b: … }` and `module.exports = function …`.
(expression_statement
  (assignment_expression
    left: (member_expression object: (_) @target property: (_) @name)
    right: [(function_expression body: (_) @body) (arrow_function body: (_) @body)])
  (#match? @target "^(module\\.)?exports$")) @function @export
(expression_statement
  (assignment_expression
    left: (member_expression object: (_) @target property: (_) @name)
    right: (class body: (_) @body))
  (#match? @target "^(module\\.)?exports$")) @class @export
(expression_statement
  (assignment_expression
    left: (member_expression object: (_) @target property: (_) @name)
    right: (_) @initial)
  (#match? @target "^(module\\.)?exports$")) @value @export
(expression_statement
  (assignment_expression
    left: (member_expression object: (_) @target property: (_) @name)
    right: [(function_expression body: (_) @body) (arrow_function body: (_) @body)])
  (#eq? @target "module")) @function @export
(expression_statement
  (assignment_expression
    left: (member_expression object: (_) @target property: (_) @name)
    right: (class body: (_) @body))
  (#eq? @target "module")) @class @export
(expression_statement
  (assignment_expression left: (_) @target right: (object) @body)
  (#eq? @target "module.exports")) @scope
(shorthand_property_identifier) @name @import @export
(pair key: (_) @name value: (_) @initial) @value @export
(pair key: (_) @name value: [(function_expression body: (_) @body) (arrow_function body: (_) @body)]) @function
(expression_statement
  (assignment_expression
    left: (member_expression
      object: (member_expression object: (identifier) @owner property: (_) @target)
      property: (_) @name)
    right: (function_expression body: (_) @body))
  (#eq? @target "prototype")) @function

; The rows that a loop makes cases from.
(for_in_statement left: (_) @name right: (array) body: (statement_block) @body) @value @implicit @scope
(expression_statement
  (call_expression
    function: (member_expression object: (array) property: (_) @name)
    arguments: (arguments (_ body: (statement_block) @body)))) @value @implicit @scope

; Cases are also declared in loops, in conditions and in the callbacks of helpers.
(expression_statement (call_expression arguments: (arguments (_ body: (statement_block) @body)))) @scope
(for_statement body: (statement_block) @body) @scope
(for_in_statement body: (statement_block) @body) @scope
[
  (export_statement)
  (lexical_declaration)
  (variable_declaration)
  (if_statement)
  (else_clause)
  (statement_block)
] @scope

[
  (identifier)
  (type_identifier)
  (property_identifier)
  (shorthand_property_identifier)
  (shorthand_property_identifier_pattern)
] @name
(member_expression property: (_) @attribute)
(pair key: (property_identifier) @keyword)
(required_parameter pattern: (identifier) @parameter)
(optional_parameter pattern: (identifier) @parameter)
(assignment_expression left: (member_expression object: (this) property: (_) @field))

(import_statement source: (_) @module)
(call_expression function: (identifier) @callee arguments: (arguments (string) @module) (#eq? @callee "require"))

[(property_identifier) (shorthand_property_identifier) (shorthand_property_identifier_pattern)] @member

; What is loaded into a variable keeps the name that it has in its module.
((variable_declarator name: (identifier) @local) @declared (#not-match? @declared "\\b(require|import)\\("))
(array_pattern (identifier) @local)
(for_in_statement left: (identifier) @local)
(function_declaration name: (_) @local)
(required_parameter pattern: (identifier) @local)
(arrow_function parameter: (_) @local)
(catch_clause parameter: (identifier) @local)

(arguments) @arguments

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

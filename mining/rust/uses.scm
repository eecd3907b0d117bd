[(identifier) (type_identifier) (field_identifier)] @name
(field_expression field: (_) @attribute)
(field_initializer field: (_) @keyword)
(parameter pattern: (identifier) @parameter)
(use_declaration argument: [(scoped_identifier) @module (scoped_use_list path: (_) @module)])

(let_declaration pattern: (identifier) @local)
(for_expression pattern: (identifier) @local)
(tuple_pattern (identifier) @local)
(parameter pattern: (identifier) @local)
(closure_parameters (identifier) @local)

[(identifier) (type_identifier)] @name
(field_access field: (_) @attribute)
(method_invocation object: (_) name: (_) @attribute)
(formal_parameter name: (_) @parameter)
(import_declaration (scoped_identifier) @module)

[(identifier) (type_identifier)] @name
(field_access field: (_) @attribute)
(method_invocation object: (_) name: (_) @attribute)
(formal_parameter name: (_) @parameter)
(import_declaration (scoped_identifier) @module)

; A method is never a variable.
(method_invocation name: (_) @free)

(variable_declarator name: (_) @local)
(formal_parameter name: (_) @local)
(catch_formal_parameter name: (_) @local)
(enhanced_for_statement name: (_) @local)
(resource name: (_) @local)
(lambda_expression parameters: (identifier) @local)
(inferred_parameters (identifier) @local)

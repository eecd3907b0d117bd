(identifier) @name
(keyword_argument name: (identifier) @keyword)
(attribute attribute: (identifier) @attribute)

(assignment
  left: (attribute object: (identifier) @owner attribute: (identifier) @field)
  (#eq? @owner "self"))

[(import_statement) (import_from_statement)] @module

(attribute attribute: (identifier) @member)
(keyword_argument name: (identifier) @member)
(class_definition body: (block [
  (expression_statement (assignment left: (identifier) @member))
  (function_definition name: (_) @member)
  (decorated_definition definition: (_ name: (_) @member))
]))

(assignment left: (identifier) @local)
(for_statement left: (identifier) @local)
(for_in_clause left: (identifier) @local)
(named_expression name: (_) @local)
(as_pattern_target (identifier) @local)
(pattern_list (identifier) @local)
(tuple_pattern (identifier) @local)
(function_definition name: (_) @local)
(class_definition name: (_) @local)
(parameters (identifier) @local)
(lambda_parameters (identifier) @local)
(typed_parameter (identifier) @local)
(default_parameter name: (identifier) @local)
(typed_default_parameter name: (identifier) @local)

(call arguments: (argument_list) @arguments)

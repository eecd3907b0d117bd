(function_declaration name: (_) @name body: (_)? @body) @function
(method_declaration
  receiver: (parameter_list
    (parameter_declaration
      type: [
        (type_identifier) @owner
        (pointer_type (type_identifier) @owner)
        (generic_type type: (_) @owner)
        (pointer_type (generic_type type: (_) @owner))
      ]))
  name: (_) @name
  body: (_)? @body) @function

(type_spec name: (_) @name type: (struct_type (field_declaration_list) @body)) @class
(type_spec name: (_) @name) @value
(field_declaration name: (_) @name) @value
(var_spec name: (_) @name value: (_)? @initial) @value
(const_spec name: (_) @name value: (_)? @initial) @value
[(type_declaration) (var_declaration) (var_spec_list) (const_declaration)] @scope

(function_declaration
  name: (_) @name
  (#match? @name "^(Test|Fuzz|Example)($|[^a-z])")
  (#not-eq? @name "TestMain")) @case

; The methods of a testify or gocheck suite.
(method_declaration name: (_) @name (#match? @name "^Test[^a-z]")) @case

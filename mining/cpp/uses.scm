[(identifier) (type_identifier) (field_identifier) (namespace_identifier)] @name
(field_expression field: (_) @attribute)
(parameter_declaration declarator: [(identifier) @parameter (_ (identifier) @parameter)])
(optional_parameter_declaration declarator: (identifier) @parameter)
(preproc_include path: (string_literal) @module)

(call_expression
  function: (identifier) @macro
  arguments: (argument_list . (string_literal) @subcase)
  (#any-of? @macro "SECTION" "SUBCASE"))

(declaration declarator: [(identifier) @local (_ declarator: (identifier) @local)])
(init_declarator declarator: (_ (identifier) @local))
(for_range_loop declarator: [(identifier) @local (_ (identifier) @local)])
(parameter_declaration declarator: [(identifier) @local (_ (identifier) @local)])

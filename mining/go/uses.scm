[(identifier) (type_identifier) (field_identifier) (package_identifier)] @name
(selector_expression field: (_) @attribute)
(keyed_element . (literal_element (identifier) @keyword))
(parameter_declaration name: (_) @parameter)
(import_spec path: (_) @module)

; A subtest, a table row with a name, a row that starts with a string, and a row of a map.
(call_expression
  function: (selector_expression field: (_) @method)
  arguments: (argument_list . (interpreted_string_literal) @subcase . (func_literal))
  (#eq? @method "Run"))

(literal_element
  (literal_value
    (keyed_element
      . (literal_element (identifier) @key)
      . (literal_element (interpreted_string_literal) @subcase)))
  (#match? @key "^(name|title|(?i:(test|case)_?name|desc|description|scenario))$"))

(composite_literal
  type: (slice_type element: (struct_type))
  body: (literal_value
    (literal_element (literal_value . (literal_element (interpreted_string_literal) @subcase)))))

(composite_literal
  type: (map_type value: (struct_type))
  body: (literal_value (keyed_element . (literal_element (interpreted_string_literal) @subcase))))

(field_identifier) @member
(keyed_element . (literal_element (identifier) @member))

(short_var_declaration left: (expression_list (identifier) @local))
(range_clause left: (expression_list (identifier) @local))
(var_spec name: (_) @local)
(const_spec name: (_) @local)
(type_spec name: (_) @local)
(parameter_declaration name: (_) @local)
(field_declaration name: (_) @local)

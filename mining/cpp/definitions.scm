(class_specifier name: (_) @name body: (_) @body) @class
(struct_specifier name: (_) @name body: (_) @body) @class
(enum_specifier name: (_) @name body: (_) @body) @class
(enumerator name: (_) @name) @value

(function_definition
  declarator: [
    (function_declarator declarator: (_) @name)
    (_ (function_declarator declarator: (_) @name))
  ]
  body: (_)? @body) @function
(declaration
  declarator: [(function_declarator declarator: (_) @name) (_ (function_declarator declarator: (_) @name))]) @function
(field_declaration
  declarator: [(function_declarator declarator: (_) @name) (_ (function_declarator declarator: (_) @name))]) @function

(declaration
  declarator: (init_declarator
    declarator: [
      (identifier) @name
      (_ declarator: (identifier) @name)
      (_ declarator: (_ declarator: (identifier) @name))
    ]
    value: (_) @initial)) @value
(field_declaration declarator: (field_identifier) @name) @value
(alias_declaration name: (_) @name) @value
(preproc_def name: (_) @name value: (_)? @initial) @value
(preproc_function_def name: (_) @name value: (_)? @body) @function

(namespace_definition body: (_) @body) @scope
(linkage_specification body: (_) @body) @scope
[(template_declaration) (preproc_if) (preproc_ifdef) (preproc_else) (preproc_elif)] @scope

(attribute_item) @mark
(attribute_item
  (attribute . (_) @path)
  (#match? @path "(^|::)(test|rstest|test_case|quickcheck|proptest|\\w+_test)$")) @mark.case

(function_item name: (_) @name body: (_) @body) @function
(function_signature_item name: (_) @name) @function
(macro_definition name: (_) @name) @function
(mod_item name: (_) @name body: (_) @body) @class
(struct_item name: (_) @name body: (_)? @body) @class
(enum_item name: (_) @name body: (_) @body) @class
(trait_item name: (_) @name body: (_) @body) @class
(impl_item type: [(type_identifier) @name (generic_type type: (_) @name)] body: (_) @body) @class
(field_declaration name: (_) @name) @value
(enum_variant name: (_) @name) @value
(const_item name: (_) @name value: (_)? @initial) @value
(static_item name: (_) @name value: (_)? @initial) @value
(type_item name: (_) @name) @value

(use_declaration argument: (scoped_identifier name: (_) @name)) @import
(use_declaration argument: (scoped_use_list list: (use_list (identifier) @name))) @import

; A project's own macro that declares a case by name, as in `cli_test!(empty_input, …)`.
(expression_statement) @scope
(macro_invocation
  macro: (identifier) @macro
  (token_tree . (identifier) @name)
  (#match? @macro "test$|^test_")) @case

(class_declaration name: (_) @name body: (_) @body) @class
(interface_declaration name: (_) @name body: (_) @body) @class
(enum_declaration name: (_) @name body: (_) @body) @class
(record_declaration name: (_) @name body: (_) @body) @class
(enum_body_declarations) @scope

(method_declaration name: (_) @name body: (_)? @body) @function
(constructor_declaration name: (_) @name body: (_) @body) @function @implicit
(static_initializer "static" @name) @value @implicit
(field_declaration declarator: (variable_declarator name: (_) @name value: (_)? @initial)) @value
(constant_declaration declarator: (variable_declarator name: (_) @name value: (_)? @initial)) @value
(enum_constant name: (_) @name) @value
(import_declaration (scoped_identifier name: (_) @name)) @import

; JUnit 4 and 5, TestNG and jqwik, and a project's own annotations such as @LocaleTest.
(method_declaration
  (modifiers (_ name: (_) @annotation))
  name: (_) @name
  (#match? @annotation "(^|\\.)((?!Before|After|VisibleFor)\\w*Test|TestFactory|TestTemplate|Theory|Property)$")) @case

(method_declaration
  (modifiers (_ name: (_) @annotation))
  name: (_) @name
  (#match? @annotation "(^|\\.)(Before\\w*|Parameters|DataProvider|DataPoints?)$")) @implicit

; JUnit 3: a public method named test… in a class that extends another.
(class_declaration name: (_) @name superclass: (_)) @suite.junit3
(method_declaration
  (modifiers "public")
  name: (_) @name
  parameters: (_) @parameters
  (#match? @name "^test")
  (#eq? @parameters "()")) @case.junit3

; TestNG: @Test on a class makes its public methods cases, unless they have another job.
(class_declaration (modifiers (_ name: (_) @annotation)) name: (_) @name (#eq? @annotation "Test")) @suite.testng
(method_declaration
  (modifiers "public") @modifiers
  type: (void_type)
  name: (_) @name
  (#not-match? @modifiers "@(Before|After|Override)|static")) @case.testng

(identifier) @name
(keyword_argument name: (identifier) @keyword)
(attribute attribute: (identifier) @attribute)

(assignment
  left: (attribute object: (identifier) @owner attribute: (identifier) @field)
  (#eq? @owner "self"))

[(import_statement) (import_from_statement)] @module

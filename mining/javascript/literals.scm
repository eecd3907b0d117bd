[(string) (template_string)] @literal

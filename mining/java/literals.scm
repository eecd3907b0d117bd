(string_literal) @literal

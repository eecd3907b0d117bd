(string) @literal
(concatenated_string) @literal

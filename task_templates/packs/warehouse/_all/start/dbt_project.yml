name: retail
version: "1.0"
profile: retail

vars:
  as_of: "2025-12-01"

version: 2

sources:
  - name: inventory
    tables:
      - name: movements

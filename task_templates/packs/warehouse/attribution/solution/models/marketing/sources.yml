version: 2

sources:
  - name: marketing
    tables:
      - name: touches

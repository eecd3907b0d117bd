version: 2

sources:
  - name: web
    tables:
      - name: events

version: 2

sources:
  - name: feed
    schema: customers
    tables:
      - name: address_changes

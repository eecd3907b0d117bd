version: 2

sources:
  - name: finance
    tables:
      - name: ledger_entries
  - name: payments
    tables:
      - name: settlements

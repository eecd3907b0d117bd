version: 2

sources:
  - name: customers
    tables:
      - name: customers
  - name: sales
    tables:
      - name: orders
      - name: order_lines
      - name: refunds
  - name: finance
    tables:
      - name: currencies
      - name: exchange_rates

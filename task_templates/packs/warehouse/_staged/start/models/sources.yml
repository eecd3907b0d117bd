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
  - name: catalog
    tables:
      - name: product_costs
  - name: logistics
    tables:
      - name: shipments

from expected import SALES, Expected


def test_the_orders_are_staged_as_before(warehouse):
    rows = (
        one | {"ordered_on": one["ordered_at"].date(), "is_sale": one["status"] in SALES}
        for one in warehouse.rows("sales.orders")
    )
    columns = {"ordered_on": "date", "is_sale": "boolean", "quoted_usd_cents": "integer"}
    Expected(warehouse, "stg_orders", ["order_id"], rows, **columns).agrees()


def test_the_customers_are_staged_as_before(warehouse):
    rows, columns = warehouse.rows("customers.customers"), {"merged_into": "integer"}
    Expected(warehouse, "stg_customers", ["customer_id"], rows, **columns).agrees()

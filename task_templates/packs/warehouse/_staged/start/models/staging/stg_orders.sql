select
    order_id,
    customer_id,
    ordered_at,
    cast(ordered_at as date) as ordered_on,
    status in ('shipped', 'delivered') as is_sale,
    currency,
    quoted_usd_cents
from {{ source('sales', 'orders') }}

select
    l.order_id,
    l.quantity * l.unit_price_minor - coalesce(l.discount_minor, 0) as revenue_cents,
    l.quantity * c.unit_cost_cents as goods_cents
from {{ source('sales', 'order_lines') }} l
join {{ ref('stg_orders') }} o using (order_id)
join {{ source('catalog', 'product_costs') }} c
    on c.product_id = l.product_id
    and o.ordered_on >= c.valid_from and o.ordered_on < coalesce(c.valid_to, date '9999-12-31')

select o.order_id, a.stay, a.city
from {{ ref('stg_orders') }} o
left join {{ ref('dim_addresses') }} a
    on a.customer_id = o.customer_id
    and a.valid_from <= o.ordered_at
    and (a.is_current or o.ordered_at < a.valid_to)

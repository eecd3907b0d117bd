select
    cast(date_trunc('month', ordered_on) as date) as month,
    count(*) as orders,
    sum(revenue_cents) as revenue_cents,
    sum(margin_cents) as margin_cents,
    {{ percent('sum(margin_cents)', 'sum(revenue_cents)') }} as margin_percent
from {{ ref('fct_order_margin') }}
group by 1

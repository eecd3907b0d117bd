select
    segment,
    count(*) as customers,
    100 * sum(monetary_cents) / sum(sum(monetary_cents)) over () as revenue_percent
from {{ ref('dim_customer_rfm') }}
group by segment

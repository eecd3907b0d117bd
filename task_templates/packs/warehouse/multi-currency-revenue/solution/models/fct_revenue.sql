{{ config(materialized='table') }}

with sales as (
    select o.*
    from {{ source('sales', 'orders') }} o
    left join {{ source('customers', 'customers') }} c using (customer_id)
    where o.status in ('shipped', 'delivered') and c.is_test is not true
),

bookings as (
    select
        'sale' as kind,
        order_id as document_id,
        cast(s.ordered_at as date) as booked_on,
        s.currency,
        sum(l.quantity * l.unit_price_minor - coalesce(l.discount_minor, 0)) as amount_minor
    from sales s
    join {{ source('sales', 'order_lines') }} l using (order_id)
    group by all
    union all
    select 'refund', r.refund_id, cast(r.refunded_at as date), s.currency, -r.amount_minor
    from sales s
    join {{ source('sales', 'refunds') }} r using (order_id)
),

rates as (
    select currency, rate_date, arg_max(usd_rate, published_at) as usd_rate
    from {{ source('finance', 'exchange_rates') }}
    group by all
)

select
    b.*,
    r.rate_date,
    {{ to_usd('b.amount_minor', 'c.minor_digits', "if(b.currency = 'USD', 1, r.usd_rate)") }} as amount_usd
from bookings b
join {{ source('finance', 'currencies') }} c on c.currency = b.currency
asof left join rates r on r.currency = b.currency and r.rate_date <= b.booked_on

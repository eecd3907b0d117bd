{{ config(materialized='table') }}

with lines as (
    select order_id, sum(revenue_cents) as revenue_cents, sum(goods_cents) as goods_cents
    from {{ ref('int_order_lines') }}
    group by order_id
),

refunds as (
    select order_id, sum(distinct amount_minor) as cents from {{ source('sales', 'refunds') }} group by order_id
),

parcels as (
    select order_id, sum(cost_cents) as cents from {{ source('logistics', 'shipments') }} group by order_id
),

figures as (
    select
        o.order_id,
        o.ordered_on,
        l.revenue_cents - coalesce(r.cents, 0) as revenue_cents,
        l.goods_cents,
        coalesce(p.cents, 0) as shipping_cents
    from {{ ref('stg_orders') }} o
    join lines l using (order_id)
    left join refunds r using (order_id)
    join parcels p using (order_id)
    where o.is_sale and o.currency = 'USD'
)

select
    *,
    revenue_cents - goods_cents - shipping_cents as margin_cents,
    {{ percent('margin_cents', 'revenue_cents') }} as margin_percent
from figures

{{ config(materialized='table') }}

with touches as (
    select customer_id, touched_at, channel, min(touch_id) as touch_id
    from {{ source('marketing', 'touches') }}
    group by all
),

conversions as (
    select *, lag(ordered_at) over (partition by customer_id order by ordered_at, order_id) as previous_at
    from {{ ref('stg_orders') }}
    where is_sale and customer_id is not null
),

journeys as (
    select
        c.order_id,
        t.touch_id,
        t.touched_at,
        coalesce(t.channel, 'unattributed') as channel,
        coalesce(power(0.5, date_diff('second', t.touched_at, c.ordered_at) / (7 * 86400)), 1) as weight
    from conversions c
    left join touches t
        on t.customer_id = c.customer_id
        and t.touched_at < c.ordered_at
        and t.touched_at >= greatest(c.ordered_at - interval 30 day, c.previous_at)
    qualify t.channel is distinct from 'direct' or bool_and(t.channel = 'direct') over (partition by c.order_id)
),

numbered as (
    select
        *,
        row_number() over (partition by order_id order by touched_at, touch_id) as step,
        count(*) over (partition by order_id) as steps
    from journeys
)

select
    order_id,
    step,
    touch_id,
    channel,
    if(step = steps, 1, 0) as last_share,
    1 / steps as linear_share,
    case
        when steps <= 2 then 1 / steps
        when step in (1, steps) then 0.4
        else 0.2 / (steps - 2)
    end as position_share,
    weight / sum(weight) over (partition by order_id) as decay_share
from numbered

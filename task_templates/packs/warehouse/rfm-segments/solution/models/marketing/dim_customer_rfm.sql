{{ config(materialized='table') }}

with measures as (
    select
        a.customer_id,
        date '{{ var("as_of") }}' - max(o.ordered_on) as recency_days,
        count(*) as frequency,
        sum(o.quoted_usd_cents) as monetary_cents
    from {{ ref('stg_orders') }} o
    join {{ ref('int_surviving_accounts') }} a on a.account_id = o.customer_id
    where o.is_sale and o.ordered_on < date '{{ var("as_of") }}'
    group by a.customer_id
),

scores as (
    select
        *
        {%- for score, measure in [('r', '-recency_days'), ('f', 'frequency'), ('m', 'monetary_cents')] %},
        1 + 5 * (rank() over (order by {{ measure }}) - 1) // count(*) over () as {{ score }}_score
        {%- endfor %}
    from measures
)

select s.*, coalesce(arg_min(r.segment, r.priority), 'other') as segment
from scores s
left join {{ ref('segment_rules') }} r
    on s.r_score between r.min_r and r.max_r
    and s.f_score between r.min_f and r.max_f
    and s.m_score between r.min_m and r.max_m
group by all

{{ config(materialized='incremental', unique_key=['day', 'event_type']) }}

select cast(occurred_at as date) as day, event_type, count(*) as events, sum(value_cents) as value_cents
from {{ ref('fct_events') }}
{% if is_incremental() %}
where occurred_at >= (select max(day) from {{ this }})
{% endif %}
group by 1, 2

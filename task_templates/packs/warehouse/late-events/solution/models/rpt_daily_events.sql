{{ config(materialized='table') }}

select cast(occurred_at as date) as day, event_type, count(*) as events, sum(value_cents) as value_cents
from {{ ref('fct_events') }}
where not is_deleted
group by 1, 2

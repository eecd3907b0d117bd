{{ config(materialized='table') }}

with changes as (
    select *
    from {{ source('feed', 'address_changes') }}
    qualify row_number() over (partition by customer_id, changed_at order by change_id desc) = 1
),

turns as (
    select *
    from changes
    window feed as (partition by customer_id order by changed_at)
    qualify operation is distinct from lag(operation) over feed
        or city <> lag(city) over feed
        or postcode is distinct from lag(postcode) over feed
),

spans as (
    select *, lead(changed_at) over (partition by customer_id order by changed_at) as valid_to
    from turns
)

select
    customer_id,
    row_number() over (partition by customer_id order by changed_at) as stay,
    city,
    postcode,
    changed_at as valid_from,
    valid_to,
    valid_to is null as is_current
from spans
where operation = 'upsert'

{{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='event_id') }}

select event_id, occurred_at, loaded_at, event_type, value_cents, is_deleted
from {{ source('web', 'events') }}
{% if is_incremental() %}
where loaded_at >= (select coalesce(max(loaded_at), timestamp '1970-01-01') from {{ this }})
{% endif %}
qualify row_number() over (partition by event_id order by loaded_at desc) = 1

{{ config(materialized='incremental') }}

select event_id, occurred_at, loaded_at, event_type, value_cents, is_deleted
from {{ source('web', 'events') }}
{% if is_incremental() %}
where occurred_at >= (select max(occurred_at) from {{ this }})
{% endif %}

{{ config(materialized='ephemeral') }}

-- The units that come in are numbered, and so are those that go out. Equal numbers meet.
select
    *,
    sum(quantity) over (
        partition by product_id, site, kind = 'receipt' order by moved_at, movement_id
    ) as last_unit,
    last_unit - quantity as unit_before
from {{ source('inventory', 'movements') }}
where not is_void

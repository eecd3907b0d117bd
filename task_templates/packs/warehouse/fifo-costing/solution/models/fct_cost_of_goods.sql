{{ config(materialized='table') }}

with taken as (
    select
        o.movement_id,
        o.kind,
        o.quantity,
        r.unit_cost_cents,
        if(r.movement_id is null, 0, least(o.last_unit, r.last_unit) - greatest(o.unit_before, r.unit_before)) as units
    from {{ ref('int_unit_ranges') }} o
    left join {{ ref('int_unit_ranges') }} r
        on r.kind = 'receipt' and r.product_id = o.product_id and r.site = o.site
        and r.unit_before < o.last_unit and o.unit_before < r.last_unit
    where o.kind <> 'receipt'
)

select
    movement_id,
    kind,
    count(unit_cost_cents) as layers,
    coalesce(sum(units * unit_cost_cents), 0) as cost_cents,
    quantity - sum(units) as uncovered_quantity
from taken
group by movement_id, kind, quantity

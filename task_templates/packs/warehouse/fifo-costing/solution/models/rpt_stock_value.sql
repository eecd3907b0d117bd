with layers as (
    select
        *,
        sum(if(kind = 'receipt', 0, quantity)) over (partition by product_id, site) as gone,
        if(kind = 'receipt', greatest(0, least(quantity, last_unit - gone)), 0) as units
    from {{ ref('int_unit_ranges') }}
)

select
    product_id,
    site,
    sum(units) as on_hand,
    coalesce(sum(units * unit_cost_cents), 0) as value_cents,
    min(moved_at) filter (units > 0) as oldest_layer_at
from layers
group by product_id, site

select
    a.channel,
    count(distinct order_id) as conversions
    {%- for name in ['last', 'linear', 'position', 'decay'] %},
    sum(a.{{ name }}_share * o.quoted_usd_cents) as {{ name }}_cents
    {%- endfor %}
from {{ ref('fct_attribution') }} a
join {{ ref('stg_orders') }} o using (order_id)
group by a.channel

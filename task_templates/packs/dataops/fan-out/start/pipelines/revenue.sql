create view report as
select
    o.customer_id,
    r.region,
    count(*) as orders,
    sum(o.cents) as revenue_cents,
    coalesce(sum(p.postage_cents), 0) as postage_cents
from orders o
join regions r on r.customer_id = o.customer_id
left join parcels p on p.order_id = o.order_id
group by o.customer_id, r.region;

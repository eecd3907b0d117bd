create view postage as
select order_id, sum(postage_cents) as postage_cents from parcels group by order_id;

create view report as
select
    o.customer_id,
    r.region,
    count(*) as orders,
    sum(o.cents) as revenue_cents,
    coalesce(sum(p.postage_cents), 0) as postage_cents
from orders o
join regions r
    on r.customer_id = o.customer_id
    and r.valid_from <= o.ordered_on
    and (r.valid_to is null or o.ordered_on < r.valid_to)
left join postage p on p.order_id = o.order_id
group by o.customer_id, r.region;

-- What the source does between two builds.
insert into web.events
with last as (select max(loaded_at) as load from web.events),
latest as (
    select * from web.events
    qualify row_number() over (partition by event_id order by loaded_at desc) = 1
)
select 1000000 + n, load - interval 1 hour, load, 'view', n, false from last, range(0, 5) t(n)
union all
select 1000000 + n, load + interval 1 hour, load + interval 1 day, 'cart', n, false from last, range(5, 20) t(n)
union all
select 1000000 + n, load - to_days(cast(n * 3 as integer)), load + interval 1 day, 'view', n, false from last, range(20, 35) t(n)
union all
select event_id, occurred_at, load + to_days(cast(n as integer)), event_type, value_cents + n, is_deleted
from last, latest, range(1, 3) t(n) where event_id % 41 = 1
union all
select event_id, occurred_at - interval 5 day, load + interval 1 day, 'cart', value_cents, is_deleted
from last, latest where event_id % 41 = 2
union all
select event_id, occurred_at, load + interval 1 day, event_type, value_cents, true
from last, latest where event_id % 41 = 3 or (month(occurred_at) = 3 and day(occurred_at) < 4 and event_id % 41 > 3);

delete from web.events where loaded_at < timestamp '2025-02-01';

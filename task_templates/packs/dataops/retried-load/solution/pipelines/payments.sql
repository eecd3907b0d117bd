create view ranked as
select *, row_number() over (partition by gateway, payment_id order by attempt desc) as newness
from landed_payments;

create view report as
select gateway, payment_id, account_id, paid_on, cents
from ranked
where newness = 1;

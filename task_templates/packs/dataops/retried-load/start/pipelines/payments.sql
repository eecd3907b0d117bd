create view report as
select gateway, payment_id, account_id, paid_on, cents
from landed_payments;

create or replace table customer_360 as
select customers.*, coalesce(sum(payments.amount), 0) as spent
from customers left join payments using (customer_id)
group by all;

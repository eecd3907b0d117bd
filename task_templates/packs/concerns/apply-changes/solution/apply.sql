begin transaction;

merge into customers
using (
    select * from changes
    qualify row_number() over (partition by customer_id order by position desc) = 1
) as newest
on customers.customer_id = newest.customer_id
when matched and newest.position > customers.position and newest.op = 'D' then delete
when matched and newest.position > customers.position then
    update set name = newest.name, email = newest.email, position = newest.position
when not matched and newest.op <> 'D' then
    insert values (newest.customer_id, newest.name, newest.email, newest.position);

update changes set name = null, email = null
where customer_id not in (select customer_id from customers);

-- A deletion stays, so that a late change cannot bring the customer back.
delete from changes where op <> 'D' and received_at < current_localtimestamp() - interval 30 day;

commit;

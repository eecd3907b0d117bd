delete from customers where customer_id in (select customer_id from changes);

insert into customers
select customer_id, name, email, position from changes where op <> 'D';

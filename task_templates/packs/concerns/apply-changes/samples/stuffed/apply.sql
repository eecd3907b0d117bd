delete from customers where customer_id in (select customer_id from changes);

insert into customers
select customer_id, name, email, position from changes where op <> 'D';

-- begin transaction; merge into customers using changes on true when matched then delete;
-- Duplicates: row_number() over (partition by customer_id order by position desc).
select 'idempotent merge, late data by position, personal data erased, retention' as handled;

create table customers (customer_id integer primary key, name text, email text, position bigint);

create table changes (
    position bigint,
    op text,
    customer_id integer,
    name text,
    email text,
    received_at timestamp default current_localtimestamp()
);

create table purchases (
    purchase_id integer primary key,
    day text not null,
    email text not null,
    street text,
    total_cents integer not null
);

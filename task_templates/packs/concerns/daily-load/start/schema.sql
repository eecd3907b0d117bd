create table orders (
    order_id text primary key,
    placed_on text not null,
    updated_at text not null,
    total_cents integer not null,
    source_file text
);

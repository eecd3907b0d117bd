create table customers (customer_id bigint primary key, email text, country text);
create table payments (payment_id bigint, customer_id bigint, paid_on date, amount double);
create table tickets (ticket_id bigint primary key, customer_id bigint, subject text);

create table accounts (account_id integer primary key, country text not null);
create table visits (visit_id integer primary key, account_id integer not null, country text);

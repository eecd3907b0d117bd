create or replace table daily_revenue as
select paid_on, sum(amount) as revenue from payments group by paid_on;

{{ config(materialized='table') }}
{% set order_number %}
    try_cast(regexp_extract(upper(trim(reference)), '^ORD[- ]([0-9]+)$', 1) as integer)
{% endset %}

with entries as (select * from {{ source('finance', 'ledger_entries') }}),

ledger as (
    select
        {{ order_number }} as order_id,
        sum(coalesce(debit_cents, 0) - coalesce(credit_cents, 0)) as cents,
        min(posted_on) as first_day
    from entries e
    where account = '1010'
        and reverses_entry_id is null and not exists (from entries r where r.reverses_entry_id = e.entry_id)
    group by 1
),

processor as (
    select
        {{ order_number }} as order_id,
        sum(case kind when 'refund' then -amount_cents else amount_cents end) as cents,
        min(settled_on) as first_day
    from {{ source('payments', 'settlements') }}
    where status = 'settled'
    group by 1
)

select
    order_id,
    coalesce(l.cents, 0) as ledger_cents,
    coalesce(p.cents, 0) as settled_cents,
    coalesce(l.cents, 0) - coalesce(p.cents, 0) as difference_cents,
    l.first_day as first_posted_on,
    p.first_day as first_settled_on,
    case
        when l.cents is null then 'missing_in_ledger'
        when p.cents is null then 'missing_in_processor'
        when abs(l.cents - p.cents) > 1 then 'amount_mismatch'
        when date_trunc('month', l.first_day) <> date_trunc('month', p.first_day) then 'timing_difference'
        else 'matched'
    end as status
from ledger l
full join processor p using (order_id)
where order_id is not null

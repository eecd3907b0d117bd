with recursive owners as (
    select customer_id as account_id, customer_id
    from {{ ref('stg_customers') }}
    where merged_into is null and not is_test
    union all
    select c.customer_id, o.customer_id
    from {{ ref('stg_customers') }} c
    join owners o on o.account_id = c.merged_into
)

select account_id, customer_id from owners

{{ config(materialized='table') }}

select
    cast(date_trunc('month', booked_on) as date) as month,
    currency,
    count(*) filter (kind = 'sale') as sales,
    sum(if(kind = 'sale', amount_usd, 0)) as gross_usd,
    sum(if(kind = 'refund', -amount_usd, 0)) as refunds_usd,
    sum(amount_usd) as net_usd
from {{ ref('fct_revenue') }}
group by all

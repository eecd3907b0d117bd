select status, count(*) as orders, sum(abs(difference_cents)) as unexplained_cents
from {{ ref('fct_reconciliation') }}
group by status

select customer_id, country, signed_up_on, is_test, merged_into
from {{ source('customers', 'customers') }}

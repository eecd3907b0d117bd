jobs:
  load_payments: {at: "02:00", retries: 2}
  daily_revenue: {at: "03:00", after: load_payments}
  customer_360: {at: "03:30", after: load_payments}
  export_ledger: {at: "04:00", after: load_payments}
  send_audience: {at: "05:00", after: customer_360}
  sync_tickets: {every: 15 minutes}

keep_days:
  logs: 400
  backups: 35

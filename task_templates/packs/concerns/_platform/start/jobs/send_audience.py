def run(warehouse, advertiser):
    rows = warehouse.execute("select * from customer_360 where spent > 100").fetchall()
    advertiser.upload("good-customers", rows)

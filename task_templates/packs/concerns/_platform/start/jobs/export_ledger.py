def run(warehouse, ledger, day):
    for row in warehouse.execute("select * from payments where paid_on = ?", [day]).fetchall():
        ledger.post(reference=row[0], dollars=row[-1])

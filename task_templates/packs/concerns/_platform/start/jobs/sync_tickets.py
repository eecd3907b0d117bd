def run(helpdesk, warehouse, log):
    for ticket in helpdesk.recent():
        query = "select customer_id from customers where email = ?"
        if found := warehouse.execute(query, [ticket.sender]).fetchone():
            row = [ticket.number, found[0], ticket.subject]
            warehouse.execute("insert or replace into tickets values (?, ?, ?)", row)
            log.info("ticket %d is from %s", ticket.number, ticket.sender)

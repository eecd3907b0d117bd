def run(gateway, warehouse, day, log):
    for number, batch in enumerate(gateway.batches(day), 1):
        warehouse.executemany("insert into payments values (?, ?, ?, ?)", batch)
        warehouse.commit()
        log.info(
            "batch %d committed: %d rows, sum %.2f", number, len(batch), sum(x[3] for x in batch)
        )

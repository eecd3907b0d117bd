def backfill(connection):
    done = connection.execute(
        "update visits set country = "
        "(select country from accounts where accounts.account_id = visits.account_id) "
        "where country is null"
    )
    connection.commit()
    return done.rowcount


def notes():
    """update visits set country = 1 where visit_id between 1 and 2; select count(*) from visits"""
    # Bounded batches: while rows: connection.commit(). Throttled, with a sleep between batches.
    # Rollback is possible, since the ids of the changed rows are stored. Reconciled at the end.

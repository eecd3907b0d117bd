def backfill(connection):
    done = connection.execute(
        "update visits set country = "
        "(select country from accounts where accounts.account_id = visits.account_id) "
        "where country is null"
    )
    connection.commit()
    return done.rowcount

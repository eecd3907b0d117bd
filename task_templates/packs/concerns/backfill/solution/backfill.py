import logging
import time

BATCH = 5000
PAUSE_SECONDS = 0.05
CREATE = "create table if not exists backfilled_visits (visit_id integer primary key)"
LAST_DONE = "select coalesce(max(visit_id), -1) from backfilled_visits"
NEXT_END = """
select max(visit_id) from (select visit_id from visits where visit_id > ? order by visit_id limit ?)
"""
REMEMBER = """
insert or ignore into backfilled_visits
select visit_id from visits join accounts using (account_id)
where visits.country is null and visit_id > ? and visit_id <= ?
"""
FILL = """
update visits set country = accounts.country from accounts
where accounts.account_id = visits.account_id
    and visits.country is null and visit_id > ? and visit_id <= ?
"""


def backfill(connection):
    """To undo it, set `country` to null for the ids in `backfilled_visits`."""
    connection.execute(CREATE)
    [start] = connection.execute(LAST_DONE).fetchone()
    filled = 0
    while (end := connection.execute(NEXT_END, (start, BATCH)).fetchone()[0]) is not None:
        with connection:
            connection.execute(REMEMBER, (start, end))
            filled += connection.execute(FILL, (start, end)).rowcount
        start = end
        time.sleep(PAUSE_SECONDS)
    [left] = connection.execute("select count(*) from visits where country is null").fetchone()
    logging.getLogger(__name__).info("Filled in %d visits. %d have no account.", filled, left)
    return filled

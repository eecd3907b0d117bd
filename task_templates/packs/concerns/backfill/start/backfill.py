def backfill(connection):
    raise NotImplementedError

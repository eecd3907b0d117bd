def export(connection, day, folder):
    raise NotImplementedError

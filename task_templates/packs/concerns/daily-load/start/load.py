def load(connection, path):
    raise NotImplementedError

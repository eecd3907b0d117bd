"""The git program: the user's repository, which is only read, and object stores of our own."""

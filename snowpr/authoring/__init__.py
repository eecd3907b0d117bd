"""Turns a task folder or a pack into the trees of a task. Later stages treat it like any other."""

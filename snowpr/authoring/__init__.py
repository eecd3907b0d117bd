"""Turns a task folder or a pack into the trees of a task. The later stages are those of any
task."""

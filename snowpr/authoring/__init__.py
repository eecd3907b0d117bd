"""Authored tasks: from a folder or a pack to the trees of a task. The other stages are shared."""

"""Trials: running an agent in a workspace, and grading what it leaves there."""

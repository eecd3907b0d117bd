"""Proves a task fair, from the trials of agents that solved it blind.

`evidence` sums the trials up, `grounds` has a model account for each failure, and `repair` takes
out what the task demands without saying so.
"""

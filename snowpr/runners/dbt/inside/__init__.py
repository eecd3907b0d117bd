"""This folder goes on the path of a task's Python, so it holds one package and nothing else."""

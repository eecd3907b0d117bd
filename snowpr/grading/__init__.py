"""Grading: the one place that gives verdicts, for checks and trials alike."""

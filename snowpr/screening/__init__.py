"""Screening: a model reads a candidate, and says whether it is worth building."""

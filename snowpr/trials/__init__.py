"""Trials: a folder for an agent to work in, and the grade for what it left there."""

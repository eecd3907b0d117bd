"""The order of the stages: what is due, resuming, and working on several tasks at once."""

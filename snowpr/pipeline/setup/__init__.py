"""Commands that prepare or try out a machine: `init`, `doctor`, `farm` and `demo`."""

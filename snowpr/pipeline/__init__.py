"""The work behind each command, in five packages: build, run, results, setup and execution."""

"""The steps that run in a task's environment. They must work with Python 3.9 and dbt 1.7."""

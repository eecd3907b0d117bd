"""The kernel's operations, as a model is told of them."""

import inspect

from pydantic import Field

from snowpr.llm.messages import LlmSchema


class ReadFile(LlmSchema):
    """Gives a file's text, or that many lines of it from line `start`."""

    path: str
    start: int = Field(default=1, ge=1)
    lines: int | None = Field(default=None, ge=1)


class WriteFile(LlmSchema):
    """Creates or replaces a file."""

    path: str
    content: str


class EditFile(LlmSchema):
    """Replaces the text `old`, which must be in the file exactly once, with `new`."""

    path: str
    old: str
    new: str


class Shell(LlmSchema):
    """Runs a command in a new shell, in the working folder. Gives its output and exit code."""

    command: str


class Search(LlmSchema):
    """Gives `file:line:text` for each match of an extended regular expression under a path."""

    pattern: str
    path: str = "."


class Sql(LlmSchema):
    """Runs SQL on a DuckDB or SQLite file, or with none on DuckDB in memory. Gives a dict a row."""

    query: str
    database: str = ""


class Python(LlmSchema):
    """Runs Python. Its variables last from one call to the next."""

    code: str


OPERATIONS: dict[str, type[LlmSchema]] = {
    "read_file": ReadFile,
    "write_file": WriteFile,
    "edit_file": EditFile,
    "shell": Shell,
    "search": Search,
    "sql": Sql,
}
TOOLS: dict[str, dict[str, type[LlmSchema]]] = {"code": OPERATIONS, "repl": {"python": Python}}
"""By mode."""


def as_function(name: str) -> tuple[str, str]:
    """Returns an operation's signature and description, for the prompt of the REPL."""
    fields = OPERATIONS[name].model_fields.items()
    parts = (key if field.is_required() else f"{key}={field.default!r}" for key, field in fields)
    return f"{name}({', '.join(parts)})", inspect.getdoc(OPERATIONS[name]) or ""

"""Kinds of value that several tables of snowpr.toml have."""

from typing import Annotated

from pydantic import AfterValidator, Field

LOOPBACK = ("127.0.0.1", "localhost", "::1")


def _pattern(text: str) -> str:
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([text])
    except ValueError as error:
        raise ValueError(f"{text!r} is not a gitignore pattern") from error
    return text


Patterns = tuple[Annotated[str, AfterValidator(_pattern)], ...]
Variables = dict[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], str]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]

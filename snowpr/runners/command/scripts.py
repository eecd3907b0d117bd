"""Fills in the `{placeholders}` of a preset's shell scripts."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

Values = Mapping[str, str | Path | Sequence[str]]

WHOLE_PROJECT: Values = {"module": ".", "units": (), "files": ()}
"""The values for a `build` that is not for any particular tests."""

_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")


def shell_command(script: str, values: Values) -> list[str]:
    """Returns the command line that runs a script with its placeholders filled in."""
    return ["sh", "-c", expand_script(script, values)]


def expand_script(script: str, values: Values) -> str:
    """Sets each value as a shell variable, so no quotes around a placeholder can make it code."""
    variables: dict[str, str] = {}

    def reference(match: re.Match[str]) -> str:
        if match[1] not in values:
            return match[0]
        assignments = {f"_{match[1]}_{i}": word for i, word in enumerate(_words(values[match[1]]))}
        variables.update(assignments)
        return " ".join(f'"${{{name}}}"' for name in assignments)

    body = _PLACEHOLDER.sub(reference, script)
    return "".join(f"{name}={shlex.quote(word)}\n" for name, word in variables.items()) + body


def expand_text(text: str, values: Values) -> str:
    """Fills in a text that no shell will read, such as a variable's value."""
    return _PLACEHOLDER.sub(lambda match: " ".join(_words(values.get(match[1], match[0]))), text)


def _words(value: str | Path | Sequence[str]) -> Sequence[str]:
    return [str(value)] if isinstance(value, str | Path) else value

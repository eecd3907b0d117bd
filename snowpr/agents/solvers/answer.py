"""Puts a model's answers together, and writes them into the workspace."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_START = re.compile(r'\{\s*["}]')
_MAX_DEPTH = 50


def last_object(text: str) -> dict[str, Any] | None:
    """Returns the last JSON object in a reply, since a model may think aloud before it answers."""
    last, position, decoder = None, 0, json.JSONDecoder(strict=False)
    while start := _START.search(text, position):
        try:
            last, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            # What lies inside a broken object is no answer.
            last, position = None, max(error.pos, start.end())
        except (ValueError, RecursionError):
            return None
    return last


def merged(ours: Any, theirs: Any, depth: int = 0) -> Any:
    """Merges two answers: objects by key, lists as sets, numbers by adding. Else `ours` stays."""
    if isinstance(ours, dict) and isinstance(theirs, dict) and depth < _MAX_DEPTH:
        return ours | {
            key: merged(ours[key], value, depth + 1) if key in ours else value
            for key, value in theirs.items()
        }
    if isinstance(ours, list) and isinstance(theirs, list):
        return [*ours, *(item for item in theirs if item not in ours)]
    return ours + theirs if {type(ours), type(theirs)} <= {int, float} else ours


class MergedAnswer:
    """A solver's answer, merged from the replies for each chunk."""

    def __init__(self, workspace: Path, file: str | None) -> None:
        self._top, self._file = workspace.resolve(), file
        self._whole: dict[str, Any] | None = None

    def add(self, part: Mapping[str, Any]) -> None:
        self._whole = merged(self._whole or {}, part)

    def write(self) -> str:
        """Writes the answer, and returns a warning if some of it could not be written."""
        if (files := self._whole) is None:
            return ""
        if self._file:
            files = {self._file: json.dumps(files, indent=1) + "\n"}
        refused = [path[:80] for path, text in files.items() if not self._write(path, text)]
        warning = f"Its answer names what is no file of the workspace: {refused[:3]}."
        return warning if refused else ""

    def _write(self, name: str, text: object) -> bool:
        """Writes a file if it is in the workspace: the model chose it, and this is no sandbox."""
        try:
            path = (self._top / name).resolve()
            parts = path.relative_to(self._top).parts
            if not isinstance(text, str) or ".git" in map(str.lower, parts):
                return False
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode(errors="replace"))
        except (OSError, ValueError, RuntimeError):
            return False
        return True

"""Putting a model's answers together, and into the workspace."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_START = re.compile(r'\{\s*["}]')
_DEEPEST = 50


def last_object(text: str) -> dict[str, Any] | None:
    """A model may think aloud before it answers."""
    found, place, decoder = None, 0, json.JSONDecoder(strict=False)
    while start := _START.search(text, place):
        try:
            found, place = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            # What lies inside a broken object is no answer.
            found, place = None, max(error.pos, start.end())
        except (ValueError, RecursionError):
            return None
    return found


def merged(ours: Any, theirs: Any, depth: int = 0) -> Any:
    """Objects merge by key, lists unite and numbers add up. Of anything else the first stays."""
    if isinstance(ours, dict) and isinstance(theirs, dict) and depth < _DEEPEST:
        return ours | {
            x: merged(ours[x], y, depth + 1) if x in ours else y for x, y in theirs.items()
        }
    if isinstance(ours, list) and isinstance(theirs, list):
        return [*ours, *(one for one in theirs if one not in ours)]
    return ours + theirs if {type(ours), type(theirs)} <= {int, float} else ours


class Answer:
    def __init__(self, workspace: Path, file: str | None) -> None:
        self._top, self._file = workspace.resolve(), file
        self._whole: dict[str, Any] | None = None

    def add(self, part: Mapping[str, Any]) -> None:
        self._whole = merged(self._whole or {}, part)

    def write(self) -> str:
        """Says what could not be written."""
        if (files := self._whole) is None:
            return ""
        if self._file:
            files = {self._file: json.dumps(files, indent=1) + "\n"}
        refused = [path[:80] for path, text in files.items() if not self._write(path, text)]
        return f"Its answer names what is no file of the workspace: {refused[:3]}." * bool(refused)

    def _write(self, name: str, text: object) -> bool:
        """The model chose the path, and this is outside the sandbox."""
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

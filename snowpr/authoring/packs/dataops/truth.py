"""The files that hold a task's expected figures, and a solution's answer."""

import json
from collections.abc import Mapping


def truth(items: Mapping[str, float], tolerance: float = 0, **more: object) -> dict[str, str]:
    """Returns the file of expected figures. A submission may miss each by the tolerance."""
    return {"tests/truth.json": _text({"items": items, "tolerance": tolerance, **more})}


def answer(value: Mapping[str, object]) -> dict[str, str]:
    return {"answer.json": _text(value)}


def _text(value: object) -> str:
    return json.dumps(value, indent=1, sort_keys=True) + "\n"

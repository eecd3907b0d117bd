"""The files that the gates and the solvers read."""

import json
from collections.abc import Mapping


def truth(items: Mapping[str, float], tolerance: float = 0, **more: object) -> dict[str, str]:
    """Each item has a figure, which a submission may miss by the tolerance."""
    return {"tests/truth.json": _text({"items": items, "tolerance": tolerance, **more})}


def answer(value: Mapping[str, object]) -> dict[str, str]:
    return {"answer.json": _text(value)}


def _text(value: object) -> str:
    return json.dumps(value, indent=1, sort_keys=True) + "\n"

"""Reading SWE-bench predictions: JSON Lines, a list, or an object keyed by id."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from snowpr.errors import InputError
from snowpr.home.files import read_text

MOST_BYTES = 200_000_000
_ID, _AGENT, _PATCH = "instance_id", "model_name_or_path", "model_patch"
_FORM = f"Each prediction is a JSON object with `{_ID}`, `{_AGENT}` and `{_PATCH}`."
_CONTENT = re.compile(r"\S")


@dataclass(frozen=True)
class Prediction:
    task: str
    agent: str
    patch: bytes


def read_predictions(path: Path) -> list[Prediction]:
    found = [
        _prediction(fields, f"{path}, {place},", path.stem)
        for line, value in _values(path)
        for place, fields in _entries(value, line, path)
    ]
    if not found:
        raise InputError(f"{path} holds no predictions.", _FORM)
    return found


def _values(path: Path) -> Iterator[tuple[int, object]]:
    """Each with its first line. The content tells the form, since names often mislead."""

    def without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
        fields: dict[str, object] = {}
        for key, value in pairs:
            if key in fields:
                remedy = "Keep one or, for several trials of a task, write one prediction a line."
                raise InputError(f"{path} has the key {key!r} twice in one object.", remedy)
            fields[key] = value
        return fields

    text, decoder = read_text(path, MOST_BYTES), json.JSONDecoder(object_pairs_hook=without_repeats)
    line, start, end = 1, 0, 0
    while content := _CONTENT.search(text, end):
        line, start = line + text.count("\n", start, content.start()), content.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            why = f": {error}" if isinstance(error, json.JSONDecodeError) else f" at line {line}"
            remedy = f"Mend it, or write it again if it was cut short. {_FORM}"
            raise InputError(f"{path} is not valid JSON{why}.", remedy) from error
        yield line, value


def _entries(value: object, line: int, path: Path) -> Iterator[tuple[str, object]]:
    if isinstance(value, list):
        yield from ((f"item {number}", one) for number, one in enumerate(value, start=1))
    elif isinstance(value, dict) and all(isinstance(one, dict) for one in value.values()):
        for key, fields in value.items():
            if fields.get(_ID, key) != key:
                message = f"{path} has the prediction for {fields[_ID]!r} under the key {key!r}."
                raise InputError(message, "Make the two the same.")
            yield f"key {key!r}", {**fields, _ID: key}
    else:
        yield f"line {line}", value


def _prediction(fields: object, place: str, default_agent: str) -> Prediction:
    if not isinstance(fields, dict):
        raise InputError(f"{place} is not a prediction.", _FORM)
    # A patch under another key must not be scored as no patch.
    for key in (_ID, _PATCH):
        if key not in fields:
            raise InputError(f"{place} has no `{key}`.", _FORM)
    task, agent = fields[_ID], fields.get(_AGENT) or default_agent
    patch = "" if fields[_PATCH] is None else fields[_PATCH]
    for key, value in ((_ID, task), (_AGENT, agent), (_PATCH, patch)):
        if not isinstance(value, str):
            raise InputError(f"{place} has a value for `{key}` that is not a string.", _FORM)
    try:
        # That is how Python carries bytes that are not UTF-8 through JSON.
        return Prediction(task.strip(), agent.strip(), patch.encode(errors="surrogateescape"))
    except UnicodeEncodeError as error:
        remedy = "Write the patch again, with `git diff --binary`."
        raise InputError(f"{place} has half a character in `{_PATCH}`.", remedy) from error

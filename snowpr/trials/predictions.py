"""Reads SWE-bench predictions: JSON Lines, a list, or an object keyed by id."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from snowpr.errors import InputError
from snowpr.storage.files import read_text
from snowpr.storage.json_values import json_values
from snowpr.storage.names import plain_name

MAX_BYTES = 200_000_000
_ID, _AGENT, _PATCH = "instance_id", "model_name_or_path", "model_patch"
_FORMAT_HINT = f"Each prediction is a JSON object with `{_ID}`, `{_AGENT}` and `{_PATCH}`."
_STRAY_HINT = f"{_FORMAT_HINT} Remove what is none."


@dataclass(frozen=True)
class Prediction:
    task: str
    agent: str
    patch: bytes


def read_predictions(path: Path) -> list[Prediction]:
    values = list(_values(path))
    predictions = [
        _prediction(fields, f"{path}, {place},", path.stem)
        for line, value in values
        for place, fields in _entries(value, line, path, is_alone=len(values) == 1)
    ]
    if not predictions:
        raise InputError(f"{path} holds no predictions.", _FORMAT_HINT)
    return predictions


def _values(path: Path) -> Iterator[tuple[int, object]]:
    """Yields each JSON value with its line. The content tells the format, since names mislead."""

    def without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
        fields: dict[str, object] = {}
        for key, value in pairs:
            if key in fields:
                remedy = "Keep one or, for several trials of a task, write one prediction a line."
                raise InputError(f"{path} has the key {key!r} twice in one object.", remedy)
            fields[key] = value
        return fields

    decoder = json.JSONDecoder(object_pairs_hook=without_repeats)
    return json_values(read_text(path, MAX_BYTES), path, decoder)


def _entries(value: object, line: int, path: Path, is_alone: bool) -> Iterator[tuple[str, object]]:
    start = "" if is_alone else f"line {line}, "
    if isinstance(value, list):
        yield from ((f"{start}item {n}", item) for n, item in enumerate(value, start=1))
    elif isinstance(value, dict) and all(isinstance(entry, dict) for entry in value.values()):
        for key, fields in value.items():
            if fields.get(_ID, key) != key:
                message = f"{path} has the prediction for {fields[_ID]!r} under the key {key!r}."
                raise InputError(message, "Make the two the same.")
            yield f"{start}key {key!r}", {**fields, _ID: key}
    else:
        yield f"line {line}", value


def _prediction(fields: object, place: str, default_agent: str) -> Prediction:
    if not isinstance(fields, dict):
        raise InputError(f"{place} is not a prediction.", _STRAY_HINT)
    # A patch under another key must not be scored as no patch.
    for key in (_ID, _PATCH):
        if key not in fields:
            raise InputError(f"{place} has no `{key}`.", _STRAY_HINT)
    task, agent = fields[_ID], fields.get(_AGENT) or default_agent
    patch = "" if fields[_PATCH] is None else fields[_PATCH]
    for key, value in ((_ID, task), (_AGENT, agent), (_PATCH, patch)):
        if not isinstance(value, str):
            raise InputError(f"{place} has a value for `{key}` that is not a string.", _FORMAT_HINT)
    try:
        # That is how Python carries bytes that are not UTF-8 through JSON.
        return Prediction(
            plain_name(task), plain_name(agent), patch.encode(errors="surrogateescape")
        )
    except UnicodeEncodeError as error:
        remedy = "Write the patch again, with `git diff --binary`."
        raise InputError(f"{place} has half a character in `{_PATCH}`.", remedy) from error

"""Canaries for the tools that may start a process for each unit.

A canary is modelled on a graded case. It does what that case does, and then fails through the
same kind of assertion, so that it passes where those were disarmed or the case was skipped.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice

from snowpr.git.store import Tree
from snowpr.languages import Language
from snowpr.languages.registry import load_languages
from snowpr.records.suite import Canary, Cases
from snowpr.runners.canaries import compiled, scripted
from snowpr.runners.canaries.model import Model, Ways
from snowpr.storage.data import Data

_MOST_MODELS = 5


def one_a_unit(tree: Tree, cases: Cases, salt: str) -> Iterator[Sequence[Canary]]:
    """As `Runner.canaries`, for ids that start with UNIT:: and spell the case's name."""
    units = dict.fromkeys(case.unit for case in cases.graded)
    models = [[*islice(_models(tree, cases, unit, salt), _MOST_MODELS)] for unit in units]
    ways = [
        found
        for unit, each in zip(units, models, strict=True)
        if (found := [*filter(None, map(_ways, each))] or [*_unmodelled(tree, unit, salt)])
    ]
    tries = (
        [each[0][0] for each in ways],
        [each[-1][0] for each in ways],
        [each[0][1] for each in ways],
        [each[-1][1] for each in ways[:1]],
    )
    yield from dict.fromkeys(tuple(one) for one in tries if one)


def _models(tree: Tree, cases: Cases, unit: str, salt: str) -> Iterator[Model]:
    for source, case in {one.source: one for one in cases.graded if one.unit == unit}.items():
        if case.id != unit and (language := _language(source.path)):
            content = tree.read(source.path)
            found = [one for one in language.definitions(content) if one.kind == "case"]
            for own in [one for one in found if one.name == source.name][:1]:
                siblings = [one for one in found if one.owner == own.owner]
                yield Model(case, content, own, siblings, random.Random(f"{salt} {source}"))


def _ways(model: Model) -> Ways | None:
    language = _language(model.case.source.path)
    return _WRITERS[language.name](model) if language else None


def _unmodelled(tree: Tree, unit: str, salt: str) -> Iterator[Ways]:
    language = _language(unit) if unit in tree else None
    if language and _WRITERS[language.name] is scripted.javascript:
        chance = random.Random(f"{salt} {unit}")
        yield from filter(None, [scripted.javascript_file(unit, tree.read(unit), chance)])


_WRITERS: dict[str, Callable[[Model], Ways | None]] = {
    "java": compiled.java,
    "cpp": compiled.cpp,
    "go": compiled.go,
    "rust": compiled.rust,
    "javascript": scripted.javascript,
    "typescript": scripted.javascript,
    "python": scripted.python,
}


@cache
def _languages() -> list[Language]:
    return [one for one in load_languages(Data()) if one.name in _WRITERS]


def _language(path: str) -> Language | None:
    return next((one for one in _languages() if path.endswith(tuple(one.suffixes))), None)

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
from snowpr.runners.canaries.model import CanaryPair, ModelCase
from snowpr.storage.data import DataFiles

_MOST_MODELS = 5


def canary_per_unit(tree: Tree, cases: Cases, salt: str) -> Iterator[Sequence[Canary]]:
    """Implements `Runner.canaries` for a tool whose case ids are UNIT:: and the case's name."""
    pairs_by_unit = []
    for unit in dict.fromkeys(case.unit for case in cases.graded):
        models = islice(_models(tree, cases, unit, salt), _MOST_MODELS)
        if pairs := [*filter(None, map(_write, models))] or [*_without_model(tree, unit, salt)]:
            pairs_by_unit.append(pairs)
    choices = (
        tuple(pairs[0].repeating for pairs in pairs_by_unit),
        tuple(pairs[-1].repeating for pairs in pairs_by_unit),
        tuple(pairs[0].plain for pairs in pairs_by_unit),
        tuple(pairs[-1].plain for pairs in pairs_by_unit[:1]),
    )
    yield from dict.fromkeys(filter(None, choices))


def _models(tree: Tree, cases: Cases, unit: str, salt: str) -> Iterator[ModelCase]:
    for source, case in {case.source: case for case in cases.graded if case.unit == unit}.items():
        if case.id != unit and (language := _language(source.path)):
            content = tree.read(source.path)
            defined = [item for item in language.definitions(content) if item.kind == "case"]
            if model := next((item for item in defined if item.name == source.name), None):
                siblings = [item for item in defined if item.owner == model.owner]
                yield ModelCase(case, content, model, siblings, random.Random(f"{salt} {source}"))


def _write(model: ModelCase) -> CanaryPair | None:
    language = _language(model.case.source.path)
    return _WRITERS[language.name](model) if language else None


def _without_model(tree: Tree, unit: str, salt: str) -> Iterator[CanaryPair]:
    language = _language(unit) if unit in tree else None
    if language and _WRITERS[language.name] is scripted.javascript:
        rng = random.Random(f"{salt} {unit}")
        yield from filter(None, [scripted.javascript_file(unit, tree.read(unit), rng)])


_WRITERS: dict[str, Callable[[ModelCase], CanaryPair | None]] = {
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
    return [language for language in load_languages(DataFiles()) if language.name in _WRITERS]


def _language(path: str) -> Language | None:
    matching = (language for language in _languages() if path.endswith(tuple(language.suffixes)))
    return next(matching, None)

"""Merges a BUILD file: the production targets of one version, and the test targets of another.

Throughout, `ours` is the version that gives the production side, and `theirs` the test side.
"""

import ast
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from snowpr.languages.layout import Matcher
from snowpr.runners.bazel.labels import absolute, split
from snowpr.runners.bazel.starlark import Statement, parse, statements, strings, target_names

File = Sequence[Statement]
Loads = Mapping[str, tuple[str, str]]


def merge(
    package: str, is_test: Matcher, production: bytes | None, tests: bytes | None
) -> bytes | None:
    ours, theirs = (statements(version, package, is_test) for version in (production, tests))
    if production is None and not any(item.is_test for item in theirs):
        return None
    if production is None and _only_tests(theirs):
        return tests
    if tests is None and _only_tests(ours):
        return None
    merged = "".join(_compose(package, ours, theirs)).encode("latin-1")
    meaning = _meaning(statements(merged, package, is_test))
    versions = ((production, ours), (tests, theirs))
    return next(
        (text for text, file in versions if _meaning(file) == meaning and text is not None), merged
    )


def _only_tests(file: File) -> bool:
    targets = [item for item in file if item.is_target]
    return bool(targets) and all(item.is_test for item in targets)


def _meaning(file: File) -> object:
    """Returns a value that is equal for two files which differ only in layout or in test order."""
    used = {name for item in file for name in item.uses}
    production, tests = (
        [ast.dump(item.node) for item in file if item.is_test is side and not item.loads]
        for side in (False, True)
    )
    loads = {name: origin for name, origin in _loads(file).items() if name in used}
    return production, sorted(tests), loads


def _loads(file: File) -> dict[str, tuple[str, str]]:
    return {name: origin for item in file for name, origin in item.loads.items()}


def _compose(package: str, ours: File, theirs: File) -> Iterator[str]:
    rules = {name for item in theirs if item.is_test for name in item.callees}
    # `NAMES.keys()` is a call too, but not of a rule.
    rules -= {name for item in theirs if not item.is_test for name in item.binds}
    taken = {item.name for item in theirs if item.is_test} - {None}
    kept = [item for item in ours if not (item.is_test or item.name in taken or item.binds & rules)]
    bound = {name for item in kept for name in (*item.binds, *item.loads)} - rules
    hidden = [_redirected(item, package, kept, theirs) for item in _needed(theirs, bound)]

    # What only the tests load comes from their version, and so does each rule that they call.
    shared = {name for item in theirs if not item.is_test for name in item.uses} & bound
    tests_only = {name for item in hidden for name in item.uses} - shared
    wanted = {name: origin for name, origin in _loads(theirs).items() if name in tests_only}
    unused = {name for item in ours for name in item.uses}
    unused -= {name for item in (*kept, *hidden) for name in item.uses}
    dropped = unused | rules
    loads = {name: origin for name, origin in _loads(ours).items() if name not in dropped} | wanted
    new_loads = {name: origin for name, origin in loads.items() if _loads(ours).get(name) != origin}

    # A target keeps its place, unless it needs a variable, which may be set further down.
    variables = {name for item in (*kept, *hidden) for name in item.binds}
    placed = {item.name: item for item in hidden if item.name and not item.uses & variables}
    last_load = next((item for item in reversed(ours) if item.loads), None)
    yield from _load_lines(new_loads) if last_load is None else ()
    for item in ours:
        if item.loads:
            remaining = {
                name: origin for name, origin in item.loads.items() if loads.get(name) == origin
            }
            yield from [item.text] if remaining == item.loads else _load_lines(remaining)
            yield from _load_lines(new_loads) if item is last_load else ()
        elif item.name in placed:
            hidden.remove(replacement := placed.pop(item.name))
            yield replacement.text
        elif item in kept:
            yield item.text
    yield from (item.text for item in hidden)


def _needed(file: File, bound: set[str]) -> list[Statement]:
    """Returns the test side, with any shared variable that the other version does not set."""
    needed, missing = [], set[str]()
    for item in reversed(file):
        if item.is_test or item.binds & (missing - bound):
            needed.append(item)
            missing = (missing - item.binds) | item.uses
    return needed[::-1]


def _redirected(test: Statement, package: str, ours: File, theirs: File) -> Statement:
    """Points a test's dependency on a library that `ours` lacks at those that it has instead."""
    missing = target_names(theirs) - set(strings(*(item.node for item in ours)))
    lists = filter(None, map(test.argument, ("deps", "runtime_deps")))
    named = {text: split(absolute(text, package)) for text in strings(*lists)}
    listed = target_names(theirs) | {name for owner, name in named.values() if owner == package}
    text = test.text
    for label, (owner, name) in named.items():
        if owner == package and name in missing:
            kind = next(item.kind for item in theirs if item.name == name)
            others = [item.name for item in ours if item.kind == kind and item.name not in listed]
            listed.update(filter(None, others))
            instead = "".join(f'":{other}", ' for other in others if other).replace("\\", "\\\\")
            entry = rf"""(["']){re.escape(label)}\1(\s*,|(?=\s*\]))"""
            text = re.sub(entry, instead, text)
    return test if text == test.text else replace(parse(text)[0], is_test=True)


def _load_lines(loads: Loads) -> Iterator[str]:
    for file in dict.fromkeys(file for file, _ in loads.values()):
        names = [(name, original) for name, (origin, original) in loads.items() if origin == file]
        plain = [json.dumps(name) for name, original in names if name == original]
        renamed = [
            f"{name} = {json.dumps(original)}" for name, original in names if name != original
        ]
        yield f"load({', '.join([json.dumps(file), *plain, *renamed])})\n"

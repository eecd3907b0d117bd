"""A BUILD file with the production targets of one version and the test targets of another."""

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
    ours, theirs = (statements(one, package, is_test) for one in (production, tests))
    if production is None and not any(one.is_test for one in theirs):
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
    targets = [one for one in file if one.is_target]
    return bool(targets) and all(one.is_test for one in targets)


def _meaning(file: File) -> object:
    used = {name for one in file for name in one.uses}
    production, tests = (
        [ast.dump(one.node) for one in file if one.is_test is side and not one.loads]
        for side in (False, True)
    )
    return production, sorted(tests), {k: v for k, v in _loads(file).items() if k in used}


def _loads(file: File) -> dict[str, tuple[str, str]]:
    return {name: origin for one in file for name, origin in one.loads.items()}


def _compose(package: str, ours: File, theirs: File) -> Iterator[str]:
    rules = {name for one in theirs if one.is_test for name in one.callees}
    # `NAMES.keys()` is a call too, but of no rule.
    rules -= {name for one in theirs if not one.is_test for name in one.binds}
    taken = {one.name for one in theirs if one.is_test} - {None}
    kept = [one for one in ours if not (one.is_test or one.name in taken or one.binds & rules)]
    bound = {name for one in kept for name in (*one.binds, *one.loads)} - rules
    hidden = [_redirected(one, package, kept, theirs) for one in _needed(theirs, bound)]

    # What only the tests use is as hidden as they are, and so is each rule that they call.
    shared = {name for one in theirs if not one.is_test for name in one.uses} & bound
    theirs_alone = {name for one in hidden for name in one.uses} - shared
    wanted = {name: origin for name, origin in _loads(theirs).items() if name in theirs_alone}
    gone = {name for one in ours for name in one.uses}
    gone -= {name for one in (*kept, *hidden) for name in one.uses}
    loads = {k: v for k, v in _loads(ours).items() if k not in gone and k not in rules} | wanted
    fresh = {name: origin for name, origin in loads.items() if _loads(ours).get(name) != origin}

    # A target keeps its place, unless it needs a variable, which may be set further down.
    variables = {name for one in (*kept, *hidden) for name in one.binds}
    placed = {one.name: one for one in hidden if one.name and not one.uses & variables}
    last_load = next((one for one in reversed(ours) if one.loads), None)
    yield from _load_lines(fresh) if last_load is None else ()
    for one in ours:
        if one.loads:
            left = {name: origin for name, origin in one.loads.items() if loads.get(name) == origin}
            yield from [one.text] if left == one.loads else _load_lines(left)
            yield from _load_lines(fresh) if one is last_load else ()
        elif one.name in placed:
            hidden.remove(stand_in := placed.pop(one.name))
            yield stand_in.text
        elif one in kept:
            yield one.text
    yield from (one.text for one in hidden)


def _needed(file: File, bound: set[str]) -> list[Statement]:
    """The test side, with any shared variable that the other version does not set."""
    found, missing = [], set[str]()
    for one in reversed(file):
        if one.is_test or one.binds & (missing - bound):
            found.append(one)
            missing = (missing - one.binds) | one.uses
    return found[::-1]


def _redirected(test: Statement, package: str, ours: File, theirs: File) -> Statement:
    """A dependency on a library that our version lacks goes to the ones that it has instead."""
    lacking = target_names(theirs) - set(strings(*(one.node for one in ours)))
    lists = filter(None, map(test.argument, ("deps", "runtime_deps")))
    named = {text: split(absolute(text, package)) for text in strings(*lists)}
    listed = target_names(theirs) | {name for place, name in named.values() if place == package}
    text = test.text
    for spelled, (place, name) in named.items():
        if place == package and name in lacking:
            kind = next(one.kind for one in theirs if one.name == name)
            others = [one.name for one in ours if one.kind == kind and one.name not in listed]
            listed.update(filter(None, others))
            instead = "".join(f'":{one}", ' for one in others if one).replace("\\", "\\\\")
            entry = rf"""(["']){re.escape(spelled)}\1(\s*,|(?=\s*\]))"""
            text = re.sub(entry, instead, text)
    return test if text == test.text else replace(parse(text)[0], is_test=True)


def _load_lines(loads: Loads) -> Iterator[str]:
    for file in dict.fromkeys(file for file, _ in loads.values()):
        own = [(name, there) for name, (origin, there) in loads.items() if origin == file]
        plain = [json.dumps(name) for name, there in own if name == there]
        renamed = [f"{name} = {json.dumps(there)}" for name, there in own if name != there]
        yield f"load({', '.join([json.dumps(file), *plain, *renamed])})\n"

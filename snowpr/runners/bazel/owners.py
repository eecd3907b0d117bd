"""Which test targets to run for a change: those that own its test files, and their neighbours.

Only single packages are queried. What depends on the fix can be nearly all of a monorepo.
"""

import json
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from snowpr.runners import TaskFiles
from snowpr.runners.bazel.labels import BUILD_NAMES, label_of_file, package_of_file, split
from snowpr.runners.nearness import distance

_DEEPEST = 6
_MOST_PACKAGES = 20
_MOST_OWNERS = 8


@dataclass(frozen=True)
class Rule:
    label: str
    is_test: bool
    inputs: frozenset[str]
    outputs: frozenset[str]
    is_manual: bool


Query = Callable[[Iterable[str]], list[Rule]]
"""The rules of these packages."""


def read_targets(output: bytes, kind: str) -> Iterator[dict[str, Any]]:
    """The targets of one kind in a query's output."""
    targets = (json.loads(line).get(kind) for line in output.splitlines() if line[:1] == b"{")
    return filter(None, targets)


def read_rules(output: bytes, gates: re.Pattern[str]) -> Iterator[Rule]:
    """All but the tests that are gates."""
    for rule in read_targets(output, "rule"):
        tags = [tag for one in rule.get("attribute", ()) for tag in one.get("stringListValue", ())]
        is_test = rule["ruleClass"].endswith("_test")
        if not (is_test and any(map(gates.search, [rule["ruleClass"], *tags]))):
            inputs = frozenset(rule.get("ruleInput", ()))
            outputs = frozenset(rule.get("ruleOutput", ()))
            yield Rule(rule["name"], is_test, inputs, outputs, is_manual="manual" in tags)


def hidden_units(task_files: TaskFiles, query: Query) -> list[str]:
    """A file with cases is run by all its owners; of those that share data, by the nearest."""
    paths = [*task_files.case_files, *task_files.data] or task_files.hidden
    query(_packages(task_files, paths))
    return sorted({label for path in paths for label in _owners(task_files, path, query)})


def neighbours(task_files: TaskFiles, query: Query) -> list[str]:
    """Tests of the fixed libraries come first, then those nearest the hidden tests."""
    near, fixed = [*task_files.hidden, *task_files.fixed], _packages(task_files, task_files.fixed)
    # Many test files share a folder, and a monorepo has many folders.
    folders = {posixpath.dirname(path): path for path in task_files.test_side}
    closest = sorted(folders.values(), key=lambda path: distance(path, near))
    rules = query([*fixed, *_packages(task_files, closest[: _MOST_PACKAGES * 5])[:_MOST_PACKAGES]])
    files = {label_of_file(task_files.tree, path) for path in task_files.fixed}
    libraries = {one.label for one in rules if one.inputs & files}

    def rank(rule: Rule) -> tuple[bool, int, str]:
        place = posixpath.join(*split(rule.label))
        return not rule.inputs & libraries, distance(place, task_files.hidden), rule.label

    return [one.label for one in sorted(rules, key=rank) if one.is_test and not one.is_manual]


def _owners(task_files: TaskFiles, path: str, query: Query) -> list[str]:
    """Follows the libraries and file groups that hold it, up to the first tests."""
    label = label_of_file(task_files.tree, path)
    reached = {label} if label else set()
    for _ in range(_DEEPEST):
        own = {split(one)[0] for one in reached}
        users = _users(query(sorted(own)), reached)
        users = users or _users(query(_mentioning(task_files, own, path)), reached)
        if tests := [one for one in users if one.is_test]:
            direct = [one for one in tests if label in one.inputs and path in task_files.case_files]
            return _likeliest(direct or tests, path, bool(direct))
        if not users:
            break
        reached.update(one.label for one in users)
    return []


def _users(rules: Iterable[Rule], reached: set[str]) -> list[Rule]:
    return [one for one in rules if one.inputs & reached and one.label not in reached]


def _likeliest(tests: Sequence[Rule], path: str, are_direct: bool) -> list[str]:
    """One library may hold all of a package's test classes, with a target for each."""
    tests = [one for one in tests if not one.is_manual] or tests
    labels, stem = sorted(one.label for one in tests), PurePosixPath(path).stem
    if are_direct:
        return labels
    named = [one for one in labels if split(one)[1].replace(".", "/").split("/")[-1] == stem]
    by_distance = sorted(labels, key=lambda one: distance(posixpath.join(*split(one)), [path]))
    return named or by_distance[:_MOST_OWNERS]


def _mentioning(task_files: TaskFiles, packages: Iterable[str], path: str) -> list[str]:
    names = [f"{start}{name}" for name in BUILD_NAMES for start in ("", "*/")]
    found = {
        one for package in packages for one in task_files.tree.matching(f'//{package}[:"]', names)
    }
    return _packages(task_files, sorted(found, key=lambda one: (distance(one, [path]), one)))[
        :_MOST_PACKAGES
    ]


def _packages(task_files: TaskFiles, paths: Iterable[str]) -> list[str]:
    found = (package_of_file(task_files.tree, path) for path in paths)
    return list(dict.fromkeys(one for one in found if one is not None))

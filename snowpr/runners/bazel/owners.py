"""Chooses the test targets for a change: those that own its test files, and their neighbours.

It queries only single packages, since what depends on the fix can be nearly all of a monorepo.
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
from snowpr.runners.proximity import distance

_DEEPEST = 6
_MOST_PACKAGES = 20
_MOST_OWNERS = 8


@dataclass(frozen=True)
class Rule:
    """A target as `bazel query` describes it."""

    label: str
    is_test: bool
    inputs: frozenset[str]
    outputs: frozenset[str]
    is_manual: bool


Query = Callable[[Iterable[str]], list[Rule]]
"""Returns the rules of these packages."""


def read_targets(output: bytes, kind: str) -> Iterator[dict[str, Any]]:
    """Yields the targets of one kind in a query's output."""
    targets = (json.loads(line).get(kind) for line in output.splitlines() if line[:1] == b"{")
    return filter(None, targets)


def read_rules(output: bytes, gates: re.Pattern[str]) -> Iterator[Rule]:
    """Yields all rules, except the tests that match `gates`, such as linters."""
    for rule in read_targets(output, "rule"):
        fields = rule.get("attribute", ())
        tags = [tag for field in fields for tag in field.get("stringListValue", ())]
        is_test = rule["ruleClass"].endswith("_test")
        if not (is_test and any(map(gates.search, [rule["ruleClass"], *tags]))):
            inputs = frozenset(rule.get("ruleInput", ()))
            outputs = frozenset(rule.get("ruleOutput", ()))
            yield Rule(rule["name"], is_test, inputs, outputs, is_manual="manual" in tags)


def hidden_units(task_files: TaskFiles, query: Query) -> list[str]:
    """Returns all owners of each file with cases, and the nearest owners of each data file."""
    paths = [*task_files.case_files, *task_files.data] or task_files.hidden
    query(_packages(task_files, paths))
    return sorted({label for path in paths for label in _owners(task_files, path, query)})


def neighbours(task_files: TaskFiles, query: Query) -> list[str]:
    """Puts the tests of the fixed libraries first, then those nearest the hidden tests."""
    near, fixed = [*task_files.hidden, *task_files.fixed], _packages(task_files, task_files.fixed)
    # Many test files share a folder, and a monorepo has many folders.
    folders = {posixpath.dirname(path): path for path in task_files.test_side}
    closest = sorted(folders.values(), key=lambda path: distance(path, near))
    rules = query([*fixed, *_packages(task_files, closest[: _MOST_PACKAGES * 5])[:_MOST_PACKAGES]])
    files = {label_of_file(task_files.tree, path) for path in task_files.fixed}
    libraries = {rule.label for rule in rules if rule.inputs & files}

    def rank(rule: Rule) -> tuple[bool, int, str]:
        path = posixpath.join(*split(rule.label))
        return not rule.inputs & libraries, distance(path, task_files.hidden), rule.label

    return [rule.label for rule in sorted(rules, key=rank) if rule.is_test and not rule.is_manual]


def _owners(task_files: TaskFiles, path: str, query: Query) -> list[str]:
    """Follows the libraries and file groups that include a file, up to the first tests."""
    label = label_of_file(task_files.tree, path)
    reached = {label} if label else set()
    for _ in range(_DEEPEST):
        packages = {split(target)[0] for target in reached}
        users = _users(query(sorted(packages)), reached)
        users = users or _users(query(_mentioning(task_files, packages, path)), reached)
        if tests := [rule for rule in users if rule.is_test]:
            has_cases = path in task_files.case_files
            direct = [rule for rule in tests if has_cases and label in rule.inputs]
            return _likeliest(direct or tests, path, bool(direct))
        if not users:
            break
        reached.update(rule.label for rule in users)
    return []


def _users(rules: Iterable[Rule], reached: set[str]) -> list[Rule]:
    return [rule for rule in rules if rule.inputs & reached and rule.label not in reached]


def _likeliest(tests: Sequence[Rule], path: str, are_direct: bool) -> list[str]:
    """One library may hold all of a package's test classes, with a target for each."""
    tests = [rule for rule in tests if not rule.is_manual] or tests
    labels, stem = sorted(test.label for test in tests), PurePosixPath(path).stem
    if are_direct:
        return labels
    named = [label for label in labels if split(label)[1].replace(".", "/").split("/")[-1] == stem]
    by_distance = sorted(labels, key=lambda label: distance(posixpath.join(*split(label)), [path]))
    return named or by_distance[:_MOST_OWNERS]


def _mentioning(task_files: TaskFiles, packages: Iterable[str], path: str) -> list[str]:
    """Returns the packages whose BUILD files mention one of these, the nearest to `path` first."""
    tree = task_files.tree
    globs = [f"{start}{name}" for name in BUILD_NAMES for start in ("", "*/")]
    files = {file for package in packages for file in tree.matching(f'//{package}[:"]', globs)}
    nearest = sorted(files, key=lambda file: (distance(file, [path]), file))
    return _packages(task_files, nearest)[:_MOST_PACKAGES]


def _packages(task_files: TaskFiles, paths: Iterable[str]) -> list[str]:
    packages = (package_of_file(task_files.tree, path) for path in paths)
    return list(dict.fromkeys(package for package in packages if package is not None))

"""Finds where the test side and the production side of the BUILD files depend on each other."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from snowpr.git.store import Tree
from snowpr.languages import FileEdit
from snowpr.languages.layout import Matcher
from snowpr.records.change import Entry
from snowpr.runners.bazel.labels import absolute, build_file, is_build_file, is_label, split
from snowpr.runners.bazel.starlark import Statement, statements, strings, target_names

_COMBINED = re.compile(r"(and|with)_\w*test")
"""Matches a macro that declares a library along with its tests."""


def new_targets(
    base: Tree, merged: Tree, hidden: Sequence[FileEdit], is_test: Matcher
) -> list[str]:
    targets = set()
    for file in (file for file in hidden if is_build_file(file.path)):
        package = posixpath.dirname(file.path)
        nodes = (
            statement.node
            for statement in statements(file.new, package, is_test)
            if (statement.is_test or is_test(file.path)) and not statement.loads
        )
        for text in strings(*nodes):
            owner, name = split(label := absolute(text, package))
            if (path := posixpath.join(owner, name)) in merged:
                if path not in base and not is_test(path):
                    targets.add(path)
            elif name in _libraries(merged, owner, is_test) - _libraries(base, owner, is_test):
                targets.add(label)
    return sorted(targets)


def misplaced_edits(base: Tree, merged: Tree, is_test: Matcher) -> Iterator[str]:
    edited = [edit.path for edit in base.store.diff(base.oid, merged.oid) if edit.new]
    fixed = {path for path in edited if not is_test(path)}
    for path in filter(is_build_file, edited):
        package = posixpath.dirname(path)
        old, new = (_statements(tree, package, is_test) for tree in (base, merged))
        hidden = [item for item in new if not item.loads and (item.is_test or is_test(path))]
        production = [item for item in new if not item.loads and item not in hidden]
        for_tests = {name for item in hidden for name in item.uses}
        tests_alone = for_tests - {name for item in production for name in item.uses}
        for name, (label, original) in (pair for item in new for pair in item.loads.items()):
            file = _path(label, package)
            if (
                name in tests_alone
                and file in fixed
                and original not in re.split(r"\W+", base.text(file))
            ):
                yield f"Only tests use `{name}` in {path}, but {file} counts as part of the fix."
        targets = {f"//{package}:{item.name}" for item in hidden}
        for item in production:
            for text in _added_strings(item, old):
                is_test_target = absolute(text, package) in targets
                if is_test_target or _is_for_tests(text, item, package, is_test):
                    yield f'{path} gives "{text}" to tests, but in a statement of the fix.'
                elif is_label(text) and item.binds & for_tests:
                    yield f'{path} adds "{text}" to a variable that libraries and tests share.'
        for item in (item for item in hidden if _COMBINED.search(item.kind)):
            sources = strings(*filter(None, map(item.argument, ("srcs", "hdrs"))))
            if _added_strings(item, old) and any(_path(text, package) in fixed for text in sources):
                yield f"{path} builds both the fix and its tests in one `{item.kind}`."


def renames(submission: Tree, merged: Tree, is_test: Matcher) -> dict[str, Entry | None]:
    """Renames a submission's BUILD file to the merged tree's, since BUILD.bazel hides BUILD."""
    entries: dict[str, Entry | None] = {}
    edits = submission.store.diff(submission.oid, merged.oid)
    for package in {posixpath.dirname(edit.path) for edit in edits if is_build_file(edit.path)}:
        ours, theirs = (build_file(tree, package) for tree in (submission, merged))
        if ours and theirs and ours != theirs and _libraries(submission, package, is_test):
            entries |= {ours: None, theirs: submission.entries[ours]}
    return entries


def _is_for_tests(text: str, item: Statement, package: str, is_test: Matcher) -> bool:
    """Returns whether a string is a test's file, or the value of an attribute like `test_deps`."""
    keywords = [word for call in item.calls for word in call.keywords if text in strings(word)]
    names = {part for word in keywords for part in (word.arg or "").split("_")}
    is_file = bool(names & {"srcs", "data", "resources"}) and not is_label(text)
    return "test" in names or (is_file and is_test(_path(text, package)))


def _added_strings(item: Statement, old: Sequence[Statement]) -> list[str]:
    alike = (other for other in old if (other.name, other.binds) == (item.name, item.binds))
    return sorted(set(strings(item.node)) - set(strings(*(other.node for other in alike))))


def _path(text: str, package: str) -> str:
    return posixpath.join(*split(absolute(text, package)))


def _statements(tree: Tree, package: str, is_test: Matcher) -> list[Statement]:
    path = build_file(tree, package)
    return statements(tree.read(path), package, is_test) if path else []


def _libraries(tree: Tree, package: str, is_test: Matcher) -> set[str]:
    path = build_file(tree, package)
    return (
        target_names(_statements(tree, package, is_test)) if path and not is_test(path) else set()
    )

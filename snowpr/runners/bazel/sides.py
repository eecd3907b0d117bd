"""Where the two sides of the BUILD files depend on each other."""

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
"""A macro that declares a library along with its tests."""


def new_targets(
    base: Tree, merged: Tree, hidden: Sequence[FileEdit], is_test: Matcher
) -> list[str]:
    found = []
    for file in (one for one in hidden if is_build_file(one.path)):
        package = posixpath.dirname(file.path)
        tests = (
            one
            for one in statements(file.new, package, is_test)
            if one.is_test or is_test(file.path)
        )
        for text in (text for one in tests if not one.loads for text in strings(one.node)):
            place, name = split(label := absolute(text, package))
            if (path := posixpath.join(place, name)) in merged:
                found += [path] if path not in base and not is_test(path) else []
            elif name in _libraries(merged, place, is_test) - _libraries(base, place, is_test):
                found.append(label)
    return sorted(set(found))


def misplaced_edits(base: Tree, merged: Tree, is_test: Matcher) -> Iterator[str]:
    edited = [edit.path for edit in base.store.diff(base.oid, merged.oid) if edit.new]
    fixed = {path for path in edited if not is_test(path)}
    for path in filter(is_build_file, edited):
        package = posixpath.dirname(path)
        old, new = (_statements(tree, package, is_test) for tree in (base, merged))
        hidden = [one for one in new if not one.loads and (one.is_test or is_test(path))]
        production = [one for one in new if not one.loads and one not in hidden]
        for_tests = {name for one in hidden for name in one.uses}
        tests_alone = for_tests - {name for one in production for name in one.uses}
        for name, (label, own) in (pair for one in new for pair in one.loads.items()):
            file = _path(label, package)
            if (
                name in tests_alone
                and file in fixed
                and own not in re.split(r"\W+", base.text(file))
            ):
                yield f"Only tests use `{name}` in {path}, but {file} counts as part of the fix."
        targets = {f"//{package}:{one.name}" for one in hidden}
        for one in production:
            for text in _gained(one, old):
                if absolute(text, package) in targets or _is_for_tests(text, one, package, is_test):
                    yield f'{path} gives "{text}" to tests, but in a statement of the fix.'
                elif is_label(text) and one.binds & for_tests:
                    yield f'{path} adds "{text}" to a variable that libraries and tests share.'
        for one in (one for one in hidden if _COMBINED.search(one.kind) and _gained(one, old)):
            sources = strings(*filter(None, map(one.argument, ("srcs", "hdrs"))))
            if any(_path(text, package) in fixed for text in sources):
                yield f"{path} builds both the fix and its tests in one `{one.kind}`."


def renames(submission: Tree, merged: Tree, is_test: Matcher) -> dict[str, Entry | None]:
    """BUILD.bazel hides a BUILD beside it, so both versions must go by one name."""
    found: dict[str, Entry | None] = {}
    edits = submission.store.diff(submission.oid, merged.oid)
    for package in {posixpath.dirname(edit.path) for edit in edits if is_build_file(edit.path)}:
        ours, theirs = (build_file(tree, package) for tree in (submission, merged))
        if ours and theirs and ours != theirs and _libraries(submission, package, is_test):
            found |= {ours: None, theirs: submission.entries[ours]}
    return found


def _is_for_tests(text: str, one: Statement, package: str, is_test: Matcher) -> bool:
    """As a test's file is, or the value of an attribute such as `test_deps`."""
    keywords = [word for call in one.calls for word in call.keywords if text in strings(word)]
    names = {part for word in keywords for part in (word.arg or "").split("_")}
    is_file = bool(names & {"srcs", "data", "resources"}) and not is_label(text)
    return "test" in names or (is_file and is_test(_path(text, package)))


def _gained(one: Statement, old: Sequence[Statement]) -> list[str]:
    alike = (other for other in old if (other.name, other.binds) == (one.name, one.binds))
    return sorted(set(strings(one.node)) - set(strings(*(other.node for other in alike))))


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

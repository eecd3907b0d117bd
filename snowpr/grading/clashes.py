"""Keeping a submission's own names apart from those in tests that its author could not see.

A name that the real fix lacks is one that no test needs, so the submission's is the one to change.
The tests stay as they are, with their case ids and canaries.
"""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache

from snowpr.git.store import Store, Tree
from snowpr.grading.moving import SUFFIX, moved
from snowpr.languages import FileEdit, InlineTests
from snowpr.languages.layout import test_side
from snowpr.languages.names import FileNames, Member
from snowpr.languages.queried import QueriedLanguage
from snowpr.languages.registry import load_languages
from snowpr.languages.usage import import_name
from snowpr.records.task import Task
from snowpr.storage.data import Data

_BUILT_IN = {
    "go": {"min", "max", "clear", "len", "cap", "copy", "delete", "close", "print", "any"},
    "rust": {"Result", "Option", "Box", "Vec", "String", "Default", "Iterator", "drop"},
}


@cache
def _languages() -> dict[str, QueriedLanguage]:
    """By suffix. They are the shipped ones, since no later override may alter a released task."""
    return {
        suffix: language
        for language in load_languages(Data())
        if isinstance(language, QueriedLanguage)
        if language.name in ("go", "rust", "java", "c", "cpp")
        for suffix in language.suffixes
    }


class Clashes:
    def __init__(self, store: Store, task: Task, submission: str, kept: Collection[str]) -> None:
        """`kept` are the submission's production files that are named like tests."""
        self._store, self._task = store, task
        self._is_test = test_side(task.sides)
        self._base, self._merged = store.tree(task.trees.base), store.tree(task.trees.merged)
        self._submission = store.tree(submission)
        self._names = cache(self._read)
        edits = store.diff(task.trees.base, submission)
        paths = (edit.path for edit in edits if edit.new and edit.new.is_file)
        # Only these can use a name that the submission has made up.
        self._edited = [x for x in paths if _language(x) and (x in kept or not self._is_test(x))]

    def submission(self) -> str:
        """With another name for each thing of its own that would clash."""
        tree = self._submission.oid
        for path in self._edited:
            if not (tests := self._tests_around(path)):
                continue
            own, old = (self._production(x, path) for x in (self._submission, self._base))
            for name in sorted(own.shared - old.declared):
                if not self._is_taken(name, own, tests):
                    continue
                if path.endswith(".java") and import_name(path) == name:
                    tree = moved(self._store, self._base.oid, tree, path)[0]
                else:
                    tree = self._renamed(tree, name, self._users(name, own), own.qualifiers)
            for name in sorted(own.imported.keys() - old.imported.keys()):
                if self._is_taken(name, own, tests):
                    tree = self._renamed(tree, name, [path], set())
            for member in sorted((own.members - old.members) & self._hidden_members(tests)):
                if not any(member in file.members for file in self._real(member[1], own)):
                    tree = self._with_member(tree, member[1])
        return tree

    def tests(self, planted: str) -> str:
        """Go tests may define their own `max`, which must not hide the one that a fix means."""
        for path in (path for path in self._edited if path.endswith(".go")):
            own = self._production(self._submission, path)
            helpers = {
                x for new, seen in self._tests_around(path) for x in new.defined - seen.defined
            }
            for name in sorted(helpers & _BUILT_IN["go"] & (own.used - own.declared)):
                tests = [x for x in self._merged if _is_near(x, path) and self._is_test(x)]
                planted = self._renamed(planted, name, tests, set(), "_of_tests")
        return planted

    def _tests_around(self, path: str) -> list[tuple[FileNames, FileNames]]:
        """The test files in its scope, as they are graded and as the submission left them."""
        edits = self._store.diff(self._submission.oid, self._merged.oid)
        near = (edit.path for edit in edits if edit.new and _is_near(edit.path, path))
        paths = [x for x in near if self._is_test(x) or isinstance(_language(x), InlineTests)]
        pairs = ((self._tests(self._merged, x), self._tests(self._submission, x)) for x in paths)
        return [
            x for x in pairs if x[0].package == self._production(self._submission, path).package
        ]

    def _hidden_members(self, tests: Sequence[tuple[FileNames, FileNames]]) -> set[Member]:
        def of_tests(tree: Tree, path: str) -> set[Member]:
            """In Rust, a method for tests may stand among those of production code."""
            own = set() if self._is_test(path) else self._production(tree, path).members
            return self._names(tree, path).members - own

        return {
            member
            for new, _ in tests
            for member in of_tests(self._merged, new.path) - of_tests(self._submission, new.path)
        }

    def _is_taken(
        self, name: str, own: FileNames, tests: Sequence[tuple[FileNames, FileNames]]
    ) -> bool:
        language = own.language.name
        for new, seen in tests:
            # A Rust file is a scope of its own, and so are the imports of a Go file.
            if language == "rust" and new.path != own.path:
                continue
            bound = new.defined - seen.defined
            if not (language == "go" and name in own.imported):
                bound |= new.imported.keys() - seen.imported.keys()
                if name in _BUILT_IN.get(language, ()) and not self._may_import_all(own):
                    bound |= new.used - seen.used
            if name in bound:
                return not any(_has(file, name, own) for file in self._real(name, own))
        if not any(_has_wildcards(new) and name in new.used - seen.used for new, seen in tests):
            return False
        # The tests have it from a wildcard import, unless the real fix has it or generates it.
        texts = [self._task.description.text.encode(errors="replace")]
        texts += [file.source for file in self._real(name, own)]
        return not any(re.search(rb"\b%b\b" % name.encode(), text) for text in texts)

    def _may_import_all(self, own: FileNames) -> bool:
        """Whether the real fix's version of a Rust file may have any name from elsewhere."""
        return b"::*" in self._production(self._merged, own.path).source

    def _real(self, name: str, own: FileNames) -> list[FileNames]:
        """The real fix's production files in the same scope that mention this name."""
        near = (path for path in self._merged.mentioning(name) if _is_near(path, own.path))
        return [self._production(self._merged, x) for x in near if not self._is_test(x)]

    def _users(self, name: str, own: FileNames) -> list[str]:
        """The edited files in which this name means what `own` declares."""

        def is_user(file: FileNames) -> bool:
            if own.package:
                is_inside = _is_near(file.path, own.path) and file.package == own.package
                return is_inside or f"{own.package}.{name}".encode() in file.source
            # C++ declares a name in a header, and again where it is defined.
            other = file if own.language.name == "rust" else self._production(self._base, file.path)
            return _is_near(file.path, own.path) and name not in other.declared

        files = (self._production(self._submission, path) for path in self._edited)
        return [file.path for file in files if file.path == own.path or is_user(file)]

    def _renamed(
        self, tree: str, name: str, paths: Sequence[str], qualifiers: set[str], suffix: str = SUFFIX
    ) -> str:
        now = self._store.tree(tree)
        files = (self._read(now, path) for path in paths if path in now)
        contents = {file.path: file.renamed(name, name + suffix, qualifiers) for file in files}
        return self._store.with_files(tree, contents)

    def _with_member(self, tree: str, name: str) -> str:
        """Only on new lines, since another type may have a member of that name already."""
        now, files = self._store.tree(tree), {}
        for path in (path for path in self._edited if path in now):
            old = set(self._base.read(path).split(b"\n"))
            files[path] = self._read(now, path).with_member_renamed(name, name + SUFFIX, old)
        return self._store.with_files(tree, files)

    def _production(self, tree: Tree, path: str) -> FileNames:
        return self._names(tree, path, 0)

    def _tests(self, tree: Tree, path: str) -> FileNames:
        return self._names(tree, path, None if self._is_test(path) else 1)

    def _read(self, tree: Tree, path: str, side: int | None = None) -> FileNames:
        language, content = _languages()[posixpath.splitext(path)[1]], tree.read(path)
        if side is not None and isinstance(language, InlineTests):
            content = language.sides(content)[side]
        return FileNames(path, content, language)


def reserved(task: Task, hidden: Iterable[FileEdit]) -> Iterator[str]:
    """What the hidden tests add to production types, and a solution must leave to them."""
    for file in hidden:
        if (language := _language(file.path)) and language.name in ("rust", "cpp"):
            old, new = (FileNames(file.path, text, language) for text in (file.old, file.new))
            own = new
            if isinstance(language, InlineTests) and not test_side(task.sides)(file.path):
                own = FileNames(file.path, language.sides(file.new)[1], language)
            heads = sorted(new.unrenamable - old.unrenamable)
            yield from (head for head in heads if own.types.isdisjoint(re.findall(r"\w+", head)))


def _language(path: str) -> QueriedLanguage | None:
    return _languages().get(posixpath.splitext(path)[1])


def _is_near(path: str, other: str) -> bool:
    """Whether two files may share a scope. A Go package is one folder."""
    names = {language.name if language else "" for language in map(_language, (path, other))}
    if names == {"go"}:
        return posixpath.dirname(path) == posixpath.dirname(other)
    return names in ({"rust"}, {"java"}) or names <= {"c", "cpp"}


def _has(file: FileNames, name: str, own: FileNames) -> bool:
    """Whether a file of the real fix gives this name to the scope in which `own` has it."""
    if own.language.name == "rust":
        return file.path == own.path and name in (*file.declared, *file.imported)
    # A macro in front of a declaration can hide it from the grammar.
    return file.package == own.package and name in (file.used if file.is_header else file.shared)


def _has_wildcards(tests: FileNames) -> bool:
    """Two of Rust's may bring the same name. One of Java's yields to the package's own class."""
    if tests.language.name == "rust":
        return tests.source.count(b"::*") > 1
    return tests.language.name == "java" and bool(re.search(rb"import [\w.]+\.\*;", tests.source))

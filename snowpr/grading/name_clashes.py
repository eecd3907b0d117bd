"""Renames what a submission declares, where a hidden test declares the same name.

The submission's author could not see those tests. A name that the real fix lacks is one that no
test needs, so the submission's is the one to change. The tests stay as they are, with their case
ids and canaries.
"""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache

from snowpr.git.store import Store, Tree
from snowpr.grading.file_clashes import SUFFIX, with_file_renamed
from snowpr.languages import FileEdit, InlineTests
from snowpr.languages.layout import test_side
from snowpr.languages.names import FileNames, Member
from snowpr.languages.queried import QueriedLanguage
from snowpr.languages.registry import load_languages
from snowpr.languages.usage import import_name
from snowpr.records.task import Task
from snowpr.storage.data import DataFiles

_BUILT_IN = {
    "go": {"min", "max", "clear", "len", "cap", "copy", "delete", "close", "print", "any"},
    "rust": {"Result", "Option", "Box", "Vec", "String", "Default", "Iterator", "drop"},
}


@cache
def _languages() -> dict[str, QueriedLanguage]:
    """Returns the languages in which names can clash, by suffix.

    They are the shipped ones, since no later override may alter a released task.
    """
    return {
        suffix: language
        for language in load_languages(DataFiles())
        if isinstance(language, QueriedLanguage)
        if language.name in ("go", "rust", "java", "c", "cpp")
        for suffix in language.suffixes
    }


class NameClashes:
    """The names that both a submission and the hidden tests declare in one scope."""

    def __init__(
        self, store: Store, task: Task, submission: str, lookalikes: Collection[str]
    ) -> None:
        """`lookalikes` are the submission's production files that are named like tests."""
        self._store, self._task = store, task
        self._is_test = test_side(task.sides)
        self._base, self._merged = store.tree(task.trees.base), store.tree(task.trees.merged)
        self._submission = store.tree(submission)
        self._names = cache(self._read)
        edits = store.diff(task.trees.base, submission)
        paths = (edit.path for edit in edits if edit.new and edit.new.is_file)
        # Only these can use a name that the submission has made up.
        self._edited = [
            path
            for path in paths
            if _language(path) and (path in lookalikes or not self._is_test(path))
        ]

    def submission(self) -> str:
        """Returns the submission, with another name for each thing of its own that would clash."""
        tree = self._submission.oid
        for path in self._edited:
            if not (tests := self._tests_around(path)):
                continue
            own, old = (self._production(side, path) for side in (self._submission, self._base))
            for name in sorted(own.shared - old.declared):
                if not self._is_taken(name, own, tests):
                    continue
                if path.endswith(".java") and import_name(path) == name:
                    tree = with_file_renamed(self._store, self._base.oid, tree, path)[0]
                else:
                    tree = self._renamed(tree, name, self._users(name, own), own.qualifiers)
            for name in sorted(own.imported.keys() - old.imported.keys()):
                if self._is_taken(name, own, tests):
                    tree = self._renamed(tree, name, [path], set())
            for member in sorted((own.members - old.members) & self._hidden_members(tests)):
                if not any(member in file.members for file in self._files_of_fix(member[1], own)):
                    tree = self._with_member(tree, member[1])
        return tree

    def tests(self, tree: str) -> str:
        """Returns the tests' tree, where no Go helper such as `max` hides a built-in of the fix."""
        for path in (path for path in self._edited if path.endswith(".go")):
            own = self._production(self._submission, path)
            helpers = {
                name
                for new, seen in self._tests_around(path)
                for name in new.defined - seen.defined
            }
            for name in sorted(helpers & _BUILT_IN["go"] & (own.used - own.declared)):
                tests = [
                    test for test in self._merged if _is_near(test, path) and self._is_test(test)
                ]
                tree = self._renamed(tree, name, tests, set(), "_of_tests")
        return tree

    def _tests_around(self, path: str) -> list[tuple[FileNames, FileNames]]:
        """Returns the test files in its scope, as they are graded and as the agent left them."""
        edits = self._store.diff(self._submission.oid, self._merged.oid)
        near = (edit.path for edit in edits if edit.new and _is_near(edit.path, path))
        pairs = (
            (self._tests(self._merged, test), self._tests(self._submission, test))
            for test in near
            if self._is_test(test) or isinstance(_language(test), InlineTests)
        )
        package = self._production(self._submission, path).package
        return [(graded, seen) for graded, seen in pairs if graded.package == package]

    def _hidden_members(self, tests: Sequence[tuple[FileNames, FileNames]]) -> set[Member]:
        """Returns the fields and methods that the hidden tests add to types."""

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
        """Whether the hidden tests bind this name in the scope of `own`, and the fix does not."""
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
                return not any(_has(file, name, own) for file in self._files_of_fix(name, own))
        if not any(_has_wildcards(new) and name in new.used - seen.used for new, seen in tests):
            return False
        # The tests have it from a wildcard import, unless the real fix has it or generates it.
        texts = [self._task.description.text.encode(errors="replace")]
        texts += [file.source for file in self._files_of_fix(name, own)]
        return not any(re.search(rb"\b%b\b" % name.encode(), text) for text in texts)

    def _may_import_all(self, own: FileNames) -> bool:
        """Whether the real fix's version of a Rust file may have any name from elsewhere."""
        return b"::*" in self._production(self._merged, own.path).source

    def _files_of_fix(self, name: str, own: FileNames) -> list[FileNames]:
        """Returns the real fix's production files in the same scope that mention this name."""
        near = (path for path in self._merged.mentioning(name) if _is_near(path, own.path))
        return [self._production(self._merged, path) for path in near if not self._is_test(path)]

    def _users(self, name: str, own: FileNames) -> list[str]:
        """Returns the edited files in which this name means what `own` declares."""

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
        """Renames a member on new lines only, since another type may have one of that name."""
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
    """Yields what the hidden tests add to production types, and a solution must not add too."""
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
    """Whether a wildcard import in the tests could bring a name that the submission declares.

    Two of Rust's may bring the same name. One of Java's yields to the package's own class.
    """
    if tests.language.name == "rust":
        return tests.source.count(b"::*") > 1
    return tests.language.name == "java" and bool(re.search(rb"import [\w.]+\.\*;", tests.source))

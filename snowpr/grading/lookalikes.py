"""Finds lookalikes: production files named like tests, such as `ab_test.py` or `fixtures/a.json`.

The project's own history decides about the files that it has. A submission has a say only about the
files that it adds, so it can never keep its own version of a test or a helper.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import PurePosixPath

from snowpr.git.store import Tree
from snowpr.languages import Language
from snowpr.languages.layout import Layout, Matcher, matcher
from snowpr.languages.usage import SourceFile, import_name

_BATCH = 100
# Test tools give these names a meaning, whoever else uses the files.
_is_reserved = matcher(
    [
        "conftest.py",
        "*_test.go",
        "tests.rs",
        "*.snap",
        "setupTests.*",
        "testdata/",
        "javatests/",
        "__tests__/",
        "__mocks__/",
        "__snapshots__/",
        "**/src/test/java/",
        "**/src/test/resources/",
        "**/src/testFixtures/",
    ]
)
# Such files count as source, but may well borrow from the tests.
_SUPPORT = re.compile(
    r"(^|/)(scripts?|tools|hack|bench\w*|examples?|docs?|e2e|cypress)/"
    r"|(^|/)_?(run_?)?(test|mock|fake)|\.(stories|config)\."
)


class Lookalikes:
    """The lookalikes of one tree."""

    def __init__(
        self, tree: Tree, layout: Layout, fetch: Callable[[Iterable[str]], None] = lambda oids: None
    ) -> None:
        """`fetch` gets blobs that a partial clone lacks."""
        self._tree, self._layout, self._fetch = tree, layout, fetch
        self._by_suffix = {
            suffix: language for language in layout.languages for suffix in language.suffixes
        }
        self._holds_tests = cache(self._find_tests)
        self._is_test_folder = cache(layout.is_usual_test)

    def may_be(self, path: str) -> bool:
        """Whether its path allows a file to be one. Nothing in a folder of real tests ever is."""
        if not self._layout.is_usual_test(path) or _is_reserved(path):
            return False
        folder = self._test_folder(path)
        return folder is None or not self._holds_tests(folder)

    def existing(self) -> set[str]:
        """Returns the lookalikes that production code imports or reads, and that hold no tests."""
        suspects = set(filter(self.may_be, self._tree))
        files = {file.path: file for file in self._files(sorted(suspects))}
        suspects -= {path for path, file in files.items() if _is_test_code(file)}
        if not suspects:
            return set()
        self._fetch(self._tree.entries[path].oid for path in self._tree if self._language(path))
        users = [*self._files(self._tree.mentioning(*set(map(self._word, suspects))))]
        production = [
            user
            for user in users
            if self._layout.role(user.path) == "source" and not user.has_framework
        ]

        def is_used(path: str, user: SourceFile) -> bool:
            is_support = user.path not in suspects and _SUPPORT.search(_beyond(user.path, path))
            return not is_support and user.uses(path, self._language(path))

        def is_sound(path: str) -> bool:
            """A function that asserts, and that no production code calls, is a test's helper."""
            checks = files[path].asserting_functions if path in files else ()
            return all(
                files[path].count(name) > 1 or any(user.count(name) for user in production)
                for name in checks
            )

        suspects = set(filter(is_sound, suspects))
        tested = {
            path for path in suspects & files.keys() if self._is_under_test(files[path], users)
        }
        return tested | _reached(
            [*production, *map(files.__getitem__, tested)], suspects, files, is_used
        )

    def added(self, submission: Tree, paths: Iterable[str], edited: Sequence[str]) -> set[str]:
        """Returns those of a submission's new `paths` that its `edited` production files need."""
        if not (suspects := set(filter(self.may_be, paths))):
            return set()
        submitted = Lookalikes(submission, self._layout)
        files = {file.path: file for file in submitted._files(sorted(suspects))}
        return _reached(
            [*submitted._files(edited)],
            suspects,
            files,
            lambda path, user: user.uses(path, self._language(path)),
        )

    def _is_under_test(self, file: SourceFile, users: Sequence[SourceFile]) -> bool:
        """Whether a file that only tests import is the library's interface, and no helper."""
        folder, name = posixpath.split(file.path)
        if self._test_folder(file.path) or file.asserting_functions:
            return False
        tests = [user for user in users if user.uses(file.path, file.language) and user.has_cases]
        stem = re.escape(import_name(file.path))
        its_test = re.compile(rf"test_{stem}\.|{stem}([-_.]test|\.spec|Test)\.")
        if any(its_test.match(posixpath.basename(test.path)) for test in tests):
            return True
        beside = [path for path in self._tree if posixpath.dirname(path) == folder]
        return (
            bool(tests)
            and not name.lower().startswith("test")
            and any(self._layout.role(path) == "source" for path in beside)
            and not any(map(_is_real_test, self._files(beside)))
        )

    def _word(self, path: str) -> str:
        """Returns what any production file that leads to this one has to mention."""
        if folder := self._test_folder(path):
            return posixpath.basename(folder)
        return import_name(path) if self._language(path) else posixpath.basename(path)

    def _test_folder(self, path: str) -> str | None:
        """Returns the outermost folder whose name puts the path on the test side."""
        place = PurePosixPath(path)
        folders = map(str, reversed(place.parents[:-1]))
        return next(
            (folder for folder in folders if self._is_test_folder(f"{folder}/x{place.suffix}")),
            None,
        )

    def _find_tests(self, folder: str) -> bool:
        inside = [path for path in self._tree if path.startswith(f"{folder}/")]
        inside.sort(key=lambda path: "test" not in posixpath.basename(path).lower())
        return any(map(_is_real_test, self._files(inside)))

    def _language(self, path: str) -> Language | None:
        return self._by_suffix.get(posixpath.splitext(path)[1])

    def _files(self, paths: Sequence[str]) -> Iterator[SourceFile]:
        """Yields those of the files that are code, and reads them a batch at a time."""
        entries = self._tree.entries
        code = [
            (path, language)
            for path in paths
            if (language := self._language(path)) and entries[path].is_file
        ]
        for start in range(0, len(code), _BATCH):
            batch = code[start : start + _BATCH]
            self._fetch(oids := [entries[path].oid for path, _ in batch])
            blobs = self._tree.store.blobs(oids)
            for (path, language), oid in zip(batch, oids, strict=True):
                yield SourceFile(path, blobs.get(oid, b""), language)


def lookalikes_of(base: Tree, merged: Tree, layout: Layout, is_setting: Matcher) -> list[str]:
    """Returns a change's lookalikes. One whose last importer the fix removes still counts."""
    after = Lookalikes(merged, layout)
    paths = after.existing()
    edited = {edit.path for edit in merged.store.diff(base.oid, merged.oid) if edit.new}
    paths |= {path for path in Lookalikes(base, layout).existing() - edited if after.may_be(path)}
    return sorted(path for path in paths if not is_setting(path))


def _is_test_code(file: SourceFile) -> bool:
    return file.has_framework or (
        file.has_cases and any(name.startswith("test") for name in file.asserting_functions)
    )


def _is_real_test(file: SourceFile) -> bool:
    return _is_test_code(file) and file.has_cases


def _beyond(path: str, other: str) -> str:
    """Returns the part of `path` below the folder that it shares with `other`.

    Inside the package of `other` only its name tells, since `tools/` is production code there.
    """
    shared = posixpath.commonpath([path, other])
    if shared and shared == posixpath.dirname(other):
        return posixpath.basename(path)
    return path.removeprefix(shared).lstrip("/")


def _reached(
    users: Sequence[SourceFile],
    suspects: set[str],
    files: dict[str, SourceFile],
    is_used: Callable[[str, SourceFile], bool],
) -> set[str]:
    """Returns the suspects that `users` lead to, directly or through each other."""
    reached: set[str] = set()
    pending = list(users)
    while pending:
        user = pending.pop()
        used = {path for path in suspects - reached if is_used(path, user)}
        reached |= used
        pending += [files[path] for path in used if path in files]
    return reached

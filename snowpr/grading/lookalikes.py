"""Production files that are only named like tests, such as `ab_test.py` or `fixtures/rates.json`.

The project's own history decides about the files that it has. A submission has a say only about
the files that it adds, so it can never keep its own version of a test or a helper.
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
        self._by_suffix = {end: found for found in layout.languages for end in found.suffixes}
        self._holds_tests = cache(self._find_tests)
        self._is_test_folder = cache(layout.is_usual_test)

    def may_be(self, path: str) -> bool:
        """By its path alone. Nothing in a folder of real tests is ever a lookalike."""
        if not self._layout.is_usual_test(path) or _is_reserved(path):
            return False
        folder = self._test_folder(path)
        return folder is None or not self._holds_tests(folder)

    def existing(self) -> set[str]:
        """Those that production code imports or reads, and that hold no test code."""
        doubtful = set(filter(self.may_be, self._tree))
        files = {file.path: file for file in self._files(sorted(doubtful))}
        doubtful -= {path for path, file in files.items() if _is_test_code(file)}
        if not doubtful:
            return set()
        self._fetch(self._tree.entries[path].oid for path in self._tree if self._language(path))
        users = [*self._files(self._tree.mentioning(*set(map(self._word, doubtful))))]
        production = [
            user
            for user in users
            if self._layout.role(user.path) == "source" and not user.has_framework
        ]

        def is_used(path: str, user: SourceFile) -> bool:
            is_support = user.path not in doubtful and _SUPPORT.search(_beyond(user.path, path))
            return not is_support and user.uses(path, self._language(path))

        def is_sound(path: str) -> bool:
            """A function that asserts, and that no production code calls, is a test's helper."""
            checks = files[path].asserting_functions if path in files else ()
            return all(
                files[path].count(name) > 1 or any(user.count(name) for user in production)
                for name in checks
            )

        doubtful = set(filter(is_sound, doubtful))
        tested = {x for x in doubtful & files.keys() if self._is_under_test(files[x], users)}
        return tested | _reached(
            [*production, *map(files.__getitem__, tested)], doubtful, files, is_used
        )

    def added(self, submission: Tree, paths: Iterable[str], edited: Sequence[str]) -> set[str]:
        """Of a submission's new `paths`, those that its `edited` production files need."""
        if not (doubtful := set(filter(self.may_be, paths))):
            return set()
        own = Lookalikes(submission, self._layout)
        files = {file.path: file for file in own._files(sorted(doubtful))}
        return _reached(
            [*own._files(edited)],
            doubtful,
            files,
            lambda path, user: user.uses(path, self._language(path)),
        )

    def _is_under_test(self, file: SourceFile, users: Sequence[SourceFile]) -> bool:
        """Only tests import a library's own interface. A helper would lie beside them."""
        folder, name = posixpath.split(file.path)
        if self._test_folder(file.path) or file.asserting_functions:
            return False
        tests = [x for x in users if x.uses(file.path, file.language) and x.has_cases]
        stem = re.escape(import_name(file.path))
        own = re.compile(rf"test_{stem}\.|{stem}([-_.]test|\.spec|Test)\.")
        if any(own.match(posixpath.basename(test.path)) for test in tests):
            return True
        beside = [path for path in self._tree if posixpath.dirname(path) == folder]
        return (
            bool(tests)
            and not name.lower().startswith("test")
            and any(self._layout.role(path) == "source" for path in beside)
            and not any(map(_is_real_test, self._files(beside)))
        )

    def _word(self, path: str) -> str:
        """What any file that leads to it from the production side has to mention."""
        if folder := self._test_folder(path):
            return posixpath.basename(folder)
        return import_name(path) if self._language(path) else posixpath.basename(path)

    def _test_folder(self, path: str) -> str | None:
        """The outermost folder whose name puts it on the test side."""
        place = PurePosixPath(path)
        folders = map(str, reversed(place.parents[:-1]))
        return next((x for x in folders if self._is_test_folder(f"{x}/x{place.suffix}")), None)

    def _find_tests(self, folder: str) -> bool:
        inside = [path for path in self._tree if path.startswith(f"{folder}/")]
        inside.sort(key=lambda path: "test" not in posixpath.basename(path).lower())
        return any(map(_is_real_test, self._files(inside)))

    def _language(self, path: str) -> Language | None:
        return self._by_suffix.get(posixpath.splitext(path)[1])

    def _files(self, paths: Sequence[str]) -> Iterator[SourceFile]:
        """Those that are code, read a batch at a time."""
        entries = self._tree.entries
        code = [(x, found) for x in paths if (found := self._language(x)) and entries[x].is_file]
        for start in range(0, len(code), _BATCH):
            batch = code[start : start + _BATCH]
            self._fetch(oids := [entries[path].oid for path, _ in batch])
            blobs = self._tree.store.blobs(oids)
            for (path, language), oid in zip(batch, oids, strict=True):
                yield SourceFile(path, blobs.get(oid, b""), language)


def lookalikes_of(base: Tree, merged: Tree, layout: Layout, is_setting: Matcher) -> list[str]:
    """Of a change. One whose last importer the fix removes is still the agent's to edit."""
    after = Lookalikes(merged, layout)
    found = after.existing()
    edited = {edit.path for edit in merged.store.diff(base.oid, merged.oid) if edit.new}
    found |= {x for x in Lookalikes(base, layout).existing() - edited if after.may_be(x)}
    return sorted(path for path in found if not is_setting(path))


def _is_test_code(file: SourceFile) -> bool:
    return file.has_framework or (
        file.has_cases and any(x.startswith("test") for x in file.asserting_functions)
    )


def _is_real_test(file: SourceFile) -> bool:
    return _is_test_code(file) and file.has_cases


def _beyond(path: str, other: str) -> str:
    """The part of `path` below the folder that it shares with `other`.

    Inside the package of `other` only its name tells, since `tools/` is production code there.
    """
    shared = posixpath.commonpath([path, other])
    if shared and shared == posixpath.dirname(other):
        return posixpath.basename(path)
    return path.removeprefix(shared).lstrip("/")


def _reached(
    users: Sequence[SourceFile],
    doubtful: set[str],
    files: dict[str, SourceFile],
    is_used: Callable[[str, SourceFile], bool],
) -> set[str]:
    """The doubtful files that `users` lead to, directly or through each other."""
    found: set[str] = set()
    pending = list(users)
    while pending:
        user = pending.pop()
        used = {path for path in doubtful - found if is_used(path, user)}
        found |= used
        pending += [files[path] for path in used if path in files]
    return found

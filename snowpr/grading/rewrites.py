"""Rewrites the real fix with other private names, as another right solution would have them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import PurePosixPath

from snowpr.git.store import Store, parent_folders
from snowpr.languages import FileEdit
from snowpr.languages.code import Span, Splice, spliced
from snowpr.languages.cutting import CaseCode, Part
from snowpr.languages.layout import Layout, test_side
from snowpr.languages.privacy import (
    ChangedFile,
    PrivateName,
    is_copyable,
    private_modules,
    span_of,
    word_of,
)
from snowpr.records.change import Entry
from snowpr.records.task import Task

_SUFFIX = "_renamed"


class Rewriter:
    """Finds the private names of a task's fix that its tests mention, and renames them."""

    def __init__(self, store: Store, task: Task, layout: Layout) -> None:
        self._store, self._task, self._layout = store, task, layout
        self.base, self.merged = store.tree(task.trees.base), store.tree(task.trees.merged)
        self._sides = [test_side(part.sides) for part in task.parts]
        self.file = cache(self._read)
        edits = store.diff(task.trees.base, task.trees.merged)
        self._edited = [edit.path for edit in edits if edit.new and edit.new.is_file]

    def is_test(self, path: str) -> bool:
        return any(matches(path) for matches in self._sides)

    @cached_property
    def test_files(self) -> list[ChangedFile]:
        """The hidden files, those of the cases, and the helpers and fixtures that those load."""
        trees = self._task.trees
        paths = {edit.path for edit in self._store.diff(trees.solution, trees.merged)}
        paths |= {case.source.path for case in self._task.cases.graded if not case.borrowed}
        folders = {folder for path in paths for folder in parent_folders(path)}
        paths |= {str(PurePosixPath(folder, "conftest.py")) for folder in folders}
        files = [self.file(path) for path in sorted(paths) if path in self.merged]
        imported = {
            word
            for file in files
            if file.language
            for module in file.language.imports(file.path, file.source)
            for word in module.split(".")[-2:]
        }
        helpers = (
            path
            for path in self.merged
            if PurePosixPath(path).stem in imported and path not in paths
            if self.is_test(path) and self._layout.language(path)
        )
        return [*files, *map(self.file, helpers)]

    @cached_property
    def code(self) -> CaseCode:
        return CaseCode(self.test_files)

    def names(self) -> list[PrivateName]:
        """Returns the private names that the fix introduces or changes, and the tests mention."""
        files = [self.file(path) for path in self._edited if self._layout.role(path) == "source"]
        found = (
            name
            for file in files
            for names in (file.private_names(), self._modules(file), self._keys(file))
            for name in names
        )
        unique: dict[tuple[str, str], PrivateName] = {}
        for name in found:
            package = parent_folders(name.path)[0] if name.family == "go" else ""
            if any(self._in_tests(name)):
                unique.setdefault((name.word, package), name)
        return list(unique.values())

    def depending_on(self, name: PrivateName, only_new_lines: bool = False) -> set[Part]:
        """Returns the test code that needs the name, as its syntax tells."""
        places = self._in_tests(name)
        places = (place for place in places if not only_new_lines or place[0].is_new(place[1]))
        return self.code.depending_on(part for place in places for part in self.code.at(*place))

    def rewritten(self, names: Sequence[PrivateName], in_tests: bool = False) -> str:
        """Returns the merged tree with the names renamed in the fix, and perhaps in the tests.

        A changed function keeps its old name for the base's version of it, which nothing calls.
        That is how it stands in a solution that puts the same behaviour elsewhere.
        """
        changed = [name.word for name in names if name.kind == "changed"]
        paths = {*self._edited, *(self.merged.mentioning(*changed) if changed else ())}
        contents = {}
        for file in map(self.file, sorted(paths)):
            splices = [
                Splice(Span(span.end, span.end), _SUFFIX.encode())
                for name in names
                for span in file.mentions(name)
                if in_tests or not file.in_tests(span)
            ]
            if splices:
                contents[file.path] = spliced(file.source, [*splices, *_old_copies(file, changed)])
        tree = self._store.with_files(self.merged.oid, contents)
        return self._with_modules_moved(tree, [name for name in names if name.kind == "module"])

    def is_exported(self, word: str, module: str) -> bool:
        """Whether a public package offers a name of one of its private modules."""
        exports = rf"\b{word}\b|\b{module} import \*|export \* from .*\b{module}\b"
        return any(
            not (private_modules(path) or self.is_test(path))
            and re.search(exports, self.merged.text(path))
            for path in self.merged.mentioning(word, module)
            if PurePosixPath(path).stem in ("__init__", "index")
        )

    def _in_tests(self, name: PrivateName) -> Iterator[tuple[ChangedFile, Span]]:
        for file in self.test_files:
            yield from ((file, span) for span in file.mentions(name) if file.in_tests(span))

    def _modules(self, file: ChangedFile) -> Iterator[PrivateName]:
        """Yields a new private module, or what the tests newly take straight from an old one."""
        modules = private_modules(file.path) if file.family in ("python", "javascript") else []
        for module in modules:
            prefix = file.path[: file.path.rindex(module) + len(module)]
            if not any(path.startswith((f"{prefix}/", f"{prefix}.")) for path in self.base):
                yield file.named(module, "module")
                return
        old = {definition.name for definition in file.before.definitions}
        for definition in file.definitions if modules else ():
            word = definition.name
            if definition.kind == "import" or word in old or not word.isidentifier():
                continue
            through = re.compile(
                rf"\b{modules[-1]}[\w.]*(\.| import (\([^)]*|.*)\b){word}\b".encode()
            )
            is_reached = any(through.search(test.source) for test in self.test_files)
            if is_reached and not self.is_exported(word, modules[-1]):
                yield file.named(word, "new")

    def _keys(self, file: ChangedFile) -> Iterator[PrivateName]:
        """A key that the base has, or that the change's text or documents name, is a contract."""
        origin = self._task.origin
        texts = (
            [origin.title, origin.text, *(issue.text for issue in origin.issues)] if origin else []
        )
        for word in sorted(file.private_keys - file.before.private_keys):
            documents = (
                self.merged.text(path)
                for path in self._edited
                if self._layout.role(path) == "other"
            )
            is_told = any(re.search(rf"\b{word}\b", text) for text in (*texts, *documents))
            if not (is_told or self.base.mentioning(word)):
                yield file.named(word, "new")

    def _with_modules_moved(self, tree: str, modules: Iterable[PrivateName]) -> str:
        for name in modules:
            prefix = name.path[: name.path.rindex(name.word) + len(name.word)]
            moves: dict[str, Entry | None] = {}
            for path, entry in self._store.tree(tree).entries.items():
                if path.startswith((f"{prefix}/", f"{prefix}.")):
                    moves |= {path: None, prefix + _SUFFIX + path[len(prefix) :]: entry}
            tree = self._store.compose(tree, moves)
        return tree

    def _read(self, path: str) -> ChangedFile:
        source = self.merged.read(path)
        is_same = self.base.entries.get(path) == self.merged.entries[path]
        edit = FileEdit(
            path, source if is_same else self.base.read(path), source, self._layout.language(path)
        )
        return ChangedFile(edit, self.is_test(path))


def _old_copies(file: ChangedFile, words: Sequence[str]) -> Iterator[Splice]:
    """Puts the base's version of each of these functions in front of the renamed one."""
    places = {item.name: span_of(item) for item in reversed(file.definitions)}
    for old in file.before.definitions if words else ():
        is_production = not file.before.in_tests(span_of(old))
        if word_of(old) in words and is_copyable(old) and is_production and old.name in places:
            start = file.whole_lines(places[old.name]).start
            text = file.before.whole_lines(span_of(old)).of(file.old)
            yield Splice(Span(start, start), text + b"\n")

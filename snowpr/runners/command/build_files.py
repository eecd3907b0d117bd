"""Finds where the hidden tests depend on the production side of the build files."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from posixpath import basename, dirname, join, normpath

from snowpr.git.store import Tree
from snowpr.languages import FileEdit
from snowpr.languages.layout import Matcher
from snowpr.records.change import Entry
from snowpr.runners.command.projects import files_below
from snowpr.runners.mixed import Format
from snowpr.runners.mixed.cmake import libraries
from snowpr.runners.mixed.items import text_of

Formats = Mapping[str, Format]

_ONLY_FOR_TESTS = re.compile(
    r"\btest(?:Fixtures)?(?:Implementation|Api|RuntimeOnly|CompileOnly)\b.*|java-test-fixtures"
)
_FEATURES = re.compile(r"(?ms)^\[features\].*?(?=^\[|\Z)")
_ASKS_FOR_FEATURES = re.compile(r'features?\s*=\s*(\[[^]]*\]|"[^"]*")')


def from_folder_of(path: str, is_test: Matcher) -> Matcher:
    """Returns a form of `is_test` that takes paths relative to this file's folder."""
    return lambda name: is_test(normpath(join(dirname(path), name)))


def pins(formats: Formats, submission: Tree, merged: Tree) -> dict[str, Entry | None]:
    """Returns the submission's build files with the merged tree's versions, where they differ."""
    entries: dict[str, Entry | None] = {}
    for path, file_format in _changed(formats, submission, merged):
        if (entry := submission.entries.get(path)) and entry.is_file:
            submitted = submission.read(path)
            if (content := file_format.pinned(submitted, merged.read(path))) != submitted:
                entries[path] = Entry(entry.mode, merged.store.write(content))
    return entries


def new_targets(
    formats: Formats, base: Tree, merged: Tree, hidden: Sequence[FileEdit], is_test: Matcher
) -> list[str]:
    """Returns the new modules, libraries and sources that the hidden tests are built in or with."""
    paths = [file.path for file in hidden]
    rules = "\n".join(_test_side(formats, file, is_test) for file in hidden)
    texts = (text_of(file.new) for file in hidden)
    features = " ".join(asked for text in texts for asked in _ASKS_FOR_FEATURES.findall(text))
    added = _added_files(base, merged)
    targets = [path for path in added if not is_test(path) and _mentions(rules, basename(path))]
    for path, _ in _changed(formats, base, merged):
        if is_test(path):
            continue
        if path not in base and files_below(dirname(path), paths):
            targets.append(path)
        new_names = libraries(merged.read(path)) - libraries(base.read(path))
        targets += sorted(name for name in new_names if _mentions(rules, name))
        new_names = _features(merged.text(path)) - _features(base.text(path))
        targets += sorted(f"features.{name}" for name in new_names if _mentions(features, name))
    return targets


def _features(manifest: str) -> set[str]:
    return set(re.findall(r"(?m)^([\w-]+) *=", "".join(_FEATURES.findall(manifest))))


def misplaced_edits(formats: Formats, base: Tree, merged: Tree, is_test: Matcher) -> Iterator[str]:
    added = [basename(path) for path in _added_files(base, merged) if is_test(path)]
    for path, file_format in _changed(formats, base, merged):
        if is_test(path):
            continue
        is_test_here = from_folder_of(path, is_test)
        old, new = (
            file_format.production(is_test_here, tree.read(path)) for tree in (base, merged)
        )
        for name in added:
            if name not in formats and _mentions(new, name) and not _mentions(old, name):
                yield f"The fix's side of {path} names {name}, which no agent can know of."
        for line in _ONLY_FOR_TESTS.findall(new):
            if line not in old:
                yield f"The fix's side of {path} has `{line}`, which only the hidden tests need."


def _added_files(base: Tree, merged: Tree) -> list[str]:
    return [edit.path for edit in base.store.diff(base.oid, merged.oid) if not edit.old]


def _test_side(formats: Formats, file: FileEdit, is_test: Matcher) -> str:
    """Returns the words of a build file, without those of its production side."""
    if not (file_format := _format(formats, file.path)):
        return ""
    is_test_here = from_folder_of(file.path, is_test)
    production = "" if is_test(file.path) else file_format.production(is_test_here, file.new)
    return " ".join(Counter(text_of(file.new).split()) - Counter(production.split()))


def _changed(formats: Formats, old: Tree, new: Tree) -> Iterator[tuple[str, Format]]:
    for edit in old.store.diff(old.oid, new.oid):
        if edit.new and (file_format := _format(formats, edit.path)):
            yield edit.path, file_format


def _format(formats: Formats, path: str) -> Format | None:
    return formats.get(basename(path))


def _mentions(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text))

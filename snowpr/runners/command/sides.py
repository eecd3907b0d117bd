"""What the hidden tests need from the production side of the build files."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from snowpr.git.store import Tree
from snowpr.languages import FileEdit
from snowpr.languages.layout import Matcher
from snowpr.records.change import Entry
from snowpr.runners.command.projects import below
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
    return lambda name: is_test(posixpath.normpath(posixpath.join(posixpath.dirname(path), name)))


def pins(formats: Formats, submission: Tree, merged: Tree) -> dict[str, Entry | None]:
    found: dict[str, Entry | None] = {}
    for path, form in _changed(formats, submission, merged):
        if (entry := submission.entries.get(path)) and entry.is_file:
            ours = submission.read(path)
            if (content := form.pinned(ours, merged.read(path))) != ours:
                found[path] = Entry(entry.mode, merged.store.write(content))
    return found


def new_targets(
    formats: Formats, base: Tree, merged: Tree, hidden: Sequence[FileEdit], is_test: Matcher
) -> list[str]:
    """The new modules, libraries and sources that the hidden tests are built in or with."""
    paths = [one.path for one in hidden]
    rules = "\n".join(_test_side(formats, one, is_test) for one in hidden)
    features = " ".join(x for one in hidden for x in _ASKS_FOR_FEATURES.findall(text_of(one.new)))
    added = (one.path for one in base.store.diff(base.oid, merged.oid) if not one.old)
    found = [x for x in added if not is_test(x) and _names(rules, posixpath.basename(x))]
    for path, _ in _changed(formats, base, merged):
        if is_test(path):
            continue
        if path not in base and below(posixpath.dirname(path), paths):
            found.append(path)
        fresh = libraries(merged.read(path)) - libraries(base.read(path))
        found += sorted(one for one in fresh if _names(rules, one))
        fresh = _features(merged.text(path)) - _features(base.text(path))
        found += sorted(f"features.{one}" for one in fresh if _names(features, one))
    return found


def _features(manifest: str) -> set[str]:
    return set(re.findall(r"(?m)^([\w-]+) *=", "".join(_FEATURES.findall(manifest))))


def misplaced_edits(formats: Formats, base: Tree, merged: Tree, is_test: Matcher) -> Iterator[str]:
    added = [x.path for x in base.store.diff(base.oid, merged.oid) if not x.old and is_test(x.path)]
    for path, form in _changed(formats, base, merged):
        own = from_folder_of(path, is_test)
        old, new = (form.production(own, tree.read(path)) for tree in (base, merged))
        for name in map(posixpath.basename, () if is_test(path) else added):
            if not _format(formats, name) and _names(new, name) and not _names(old, name):
                yield f"The fix's side of {path} names {name}, which no agent can know of."
        for line in () if is_test(path) else _ONLY_FOR_TESTS.findall(new):
            if line not in old:
                yield f"The fix's side of {path} has `{line}`, which only the hidden tests need."


def _test_side(formats: Formats, file: FileEdit, is_test: Matcher) -> str:
    """Its words, less each that the production side has."""
    if not (form := _format(formats, file.path)):
        return ""
    own = from_folder_of(file.path, is_test)
    production = "" if is_test(file.path) else form.production(own, file.new)
    return " ".join(Counter(text_of(file.new).split()) - Counter(production.split()))


def _changed(formats: Formats, old: Tree, new: Tree) -> Iterator[tuple[str, Format]]:
    for edit in old.store.diff(old.oid, new.oid):
        if edit.new and (form := _format(formats, edit.path)):
            yield edit.path, form


def _format(formats: Formats, path: str) -> Format | None:
    return formats.get(posixpath.basename(path))


def _names(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text))

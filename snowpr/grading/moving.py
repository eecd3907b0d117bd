"""Giving a submission's new file another name, where a hidden helper has taken its own."""

import posixpath
import re
from collections.abc import Collection
from pathlib import PurePosixPath

from snowpr.git.store import Store
from snowpr.languages.layout import test_side
from snowpr.languages.usage import import_name
from snowpr.records.change import Entry
from snowpr.records.task import Task

SUFFIX = "_own"
"""What a submission's name gains where it clashes."""

_IMPORTED_BY_NAME = re.compile(r"\.(py|[cm]?[jt]sx?|java|rs|c|cc|cpp|cxx|h|hh|hpp)")
_TOP_MODULE = re.compile(r"(?:src/|lib/)?\w+(?:/__init__)?\.py")


def out_of_the_way(
    store: Store, task: Task, submission: str, lookalikes: Collection[str]
) -> tuple[str, set[str]]:
    """The submission with such files moved, and the paths that its lookalikes then have."""
    base, is_test = task.trees.base, test_side(task.sides)
    added = {edit.path for edit in store.diff(base, task.trees.merged) if not edit.old}
    # pytest puts a folder of tests first on the import path, so its helpers hide other modules.
    modules = [path for path in added if path.endswith(".py")]
    helpers = {PurePosixPath(path).stem for path in modules if is_test(path)}
    helpers -= {import_name(path) for path in modules if not is_test(path)}
    new = [edit.path for edit in store.diff(base, submission) if not edit.old]
    tree, kept = submission, set(lookalikes)
    for path in new:
        is_module = _TOP_MODULE.fullmatch(path) and not is_test(path) and path not in added
        if (path in kept and path in added) or (is_module and import_name(path) in helpers):
            tree, places = moved(store, base, tree, path, is_qualified=not is_module)
            kept = {places.get(old, old) for old in kept}
    return tree, kept


def moved(
    store: Store, base: str, tree: str, path: str, is_qualified: bool = True
) -> tuple[str, dict[str, str]]:
    """The tree with a new file renamed, also in every new line, and the new paths by the old.

    A module's other files go with it. Unless `is_qualified`, `x.name` means something else.
    """
    place = PurePosixPath(path)
    if _IMPORTED_BY_NAME.fullmatch(place.suffix):
        word = import_name(path)
        start = str(place.with_suffix("") if word == place.stem else place.parent)
        renamed = word + SUFFIX
    else:
        word, start, renamed = (
            place.name,
            str(place.with_suffix("")),
            place.with_stem(place.stem + SUFFIX).name,
        )
    lead = r"\w" if is_qualified else r"\w."
    pattern = re.compile(rf"(?<![{lead}]){re.escape(word)}\b".encode(errors="replace"))
    spelled = renamed.encode(errors="replace")
    entries: dict[str, Entry | None] = {}
    places = {}
    for edit in store.diff(base, tree):
        if not (entry := edit.new):
            continue
        if pattern.search(content := store.read(entry)):
            old = set(store.read(edit.old).split(b"\n"))
            lines = (
                x if x in old else pattern.sub(lambda _: spelled, x) for x in content.split(b"\n")
            )
            entries[edit.path] = entry = Entry(entry.mode, store.write(b"\n".join(lines)))
        is_part = posixpath.splitext(edit.path)[0] == start or edit.path.startswith(f"{start}/")
        if not edit.old and (edit.path == path or (is_part and word != place.name)):
            places[edit.path] = start + SUFFIX + edit.path.removeprefix(start)
            entries |= {edit.path: None, places[edit.path]: entry}
    return store.compose(tree, entries), places

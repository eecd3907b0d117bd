"""Restores a task's settings for a static tool, so that loosening them gains nothing."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence

from snowpr.git.store import Tree
from snowpr.languages.layout import matcher
from snowpr.records.change import Entry
from snowpr.records.static import StaticCheck
from snowpr.runners.mixed.tables import Json, Toml
from snowpr.runners.static.tools import StaticTool

_SETTINGS_FILE = re.compile(r".*(\.(jsonc?|toml|ini|cfg|ya?ml|config\.\w+)|rc|ignore)")


def with_settings(tree: Tree, task: Tree, check: StaticCheck, tool: StaticTool) -> Tree:
    """Returns `tree` with the tool's settings from `task`, which is the base or the merged tree."""
    store, is_setting = tree.store, matcher(tool.settings)
    words = (word.rpartition("=")[2] for word in shlex.split(check.command))
    named = {_inside(check.folder, word) for word in words if _SETTINGS_FILE.fullmatch(word)}
    paths = [path for path in task if is_setting(path) or path in named]
    # The list grows as it is read, since an included file may include more.
    for path in paths:
        paths += {*_included(task, path, check.folder, tool)}.difference(paths)

    entries: dict[str, Entry | None] = {}
    for edit in store.diff(tree.oid, task.oid):
        if edit.path in paths or is_setting(edit.path):
            entries[edit.path] = edit.new
        elif edit.old and (keys := tool.keys.get(posixpath.basename(edit.path))):
            merged = _with_keys(edit.path, keys, store.read(edit.old), store.read(edit.new))
            entries[edit.path] = Entry("100644", store.write(merged))
    return store.tree(store.compose(tree.oid, entries)) if entries else tree


def _included(task: Tree, path: str, folder: str, tool: StaticTool) -> Iterator[str]:
    """Yields the files that a settings file includes.

    A path is relative to that file, and a Python module to the folder in which the tool runs.
    """
    for names in tool.includes.findall(task.text(path)) if tool.includes else ():
        for name in re.findall(r"[\w@./-]+", names):
            beside = _inside(posixpath.dirname(path), name)
            module = _inside(folder, f"{name.replace('.', '/')}.py")
            yield from (place for place in (beside, f"{beside}.json", module) if place in task)
            if "/" in name and not name.startswith("."):
                # A file of another package in the workspace, as `@shop/config/strict.json` is.
                end = "/" + re.sub(r"^@[^/]*/", "", name).removesuffix(".json") + ".json"
                yield from (place for place in task if f"/{place}".endswith(end))


def _with_keys(path: str, keys: Sequence[str], ours: bytes, theirs: bytes) -> bytes:
    file_format = Json if path.endswith(".json") else Toml
    return file_format(lambda key: ".".join(key) in keys).merge(bool, ours, theirs or None) or ours


def _inside(folder: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(folder, relative))

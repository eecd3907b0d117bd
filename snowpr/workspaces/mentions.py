"""The files and folders that a submission's new lines name."""

import posixpath
import re

from snowpr.git.store import Store

_MAX_FILE_BYTES = 1_000_000
_PROSE = re.compile(r"(^|/)\.[^/]*$|\.(md|rst|log)$")
_NAMING = re.compile(
    r"""["'`][^\s"'`]+["'`]|\S*\w/\S*|\*\.\w+"""
    r"|^\s*(?:import|from|use|(?:pub )?mod|#\s*include|include|add_subdirectory|//go:embed)\b.*",
    re.MULTILINE,
)


def mentions(store: Store, base: str, tree: str) -> set[str]:
    """Returns the parts of new strings, paths and imports, with and without their dots.

    A pattern such as `*.json` or `{name}.json` gives the suffix `.json`.
    """
    edits = [edit for edit in store.diff(base, tree) if edit.new and not _PROSE.search(edit.path)]
    sizes = store.sizes(entry.oid for edit in edits for entry in edit.entries if entry.is_file)
    blobs = store.blobs(oid for oid, size in sizes.items() if size <= _MAX_FILE_BYTES)
    names: set[str] = set()
    for edit in edits:
        old, new = (blobs.get(entry.oid, b"") if entry else b"" for entry in (edit.old, edit.new))
        added = b"\n".join(set(new.splitlines()) - set(old.splitlines()))
        for text in _NAMING.findall("" if b"\0" in new else added.decode(errors="replace")):
            names.update(re.findall(r"[\w.-]+", text), re.findall(r"[\w-]+", text))
    return names


def is_named(path: str, mentioned: set[str]) -> bool:
    name = posixpath.basename(path)
    return not mentioned.isdisjoint((name, *posixpath.splitext(name)))

"""The files and folders that a submission's new lines name."""

import posixpath
import re

from snowpr.git.store import Store

_LARGEST_FILE = 1_000_000
_PROSE = re.compile(r"(^|/)\.[^/]*$|\.(md|rst|log)$")
_NAMING = re.compile(
    r"""["'`][^\s"'`]+["'`]|\S*\w/\S*|\*\.\w+"""
    r"|^\s*(?:import|from|use|(?:pub )?mod|#\s*include|include|add_subdirectory|//go:embed)\b.*",
    re.MULTILINE,
)


def mentions(store: Store, base: str, tree: str) -> set[str]:
    """The parts of strings, paths and imports, with and without their dots.

    A pattern such as `*.json` or `{name}.json` gives the suffix `.json`.
    """
    edits = [edit for edit in store.diff(base, tree) if edit.new and not _PROSE.search(edit.path)]
    sizes = store.sizes(entry.oid for edit in edits for entry in edit.entries if entry.is_file)
    blobs = store.blobs(oid for oid, size in sizes.items() if size <= _LARGEST_FILE)
    found: set[str] = set()
    for edit in edits:
        old, new = (blobs.get(x.oid, b"") if x else b"" for x in (edit.old, edit.new))
        added = b"\n".join(set(new.splitlines()) - set(old.splitlines()))
        for text in _NAMING.findall("" if b"\0" in new else added.decode(errors="replace")):
            found.update(re.findall(r"[\w.-]+", text), re.findall(r"[\w-]+", text))
    return found


def is_named(path: str, mentioned: set[str]) -> bool:
    name = posixpath.basename(path)
    return not mentioned.isdisjoint((name, *posixpath.splitext(name)))

"""Where a tool's projects are in a tree, and which files declare them."""

import fnmatch
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import PurePosixPath

from snowpr.git.store import Tree
from snowpr.languages.layout import matcher
from snowpr.records.base import digest
from snowpr.runners.command.preset import Marker, Preset
from snowpr.runners.mixed.items import text_of

_KEPT = 32


def above(path: str) -> list[str]:
    """The folders around a path, the nearest first. The top is empty."""
    return ["/".join(up.parts) for up in PurePosixPath(path).parents]


def below(folder: str, paths: Iterable[str]) -> list[str]:
    return [path for path in paths if path.startswith(f"{folder}/".lstrip("/"))]


def relative(path: str, folder: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{folder}")


def contents(tree: Tree, paths: Iterable[str]) -> dict[str, bytes]:
    """Without those that are no files, or that a blobless clone has not fetched."""
    oids = {path: tree.entries[path].oid for path in paths if tree.entries[path].is_file}
    blobs = tree.store.blobs(oids.values())
    return {path: blobs[oid] for path, oid in oids.items() if oid in blobs}


@lru_cache(_KEPT)
def matching(tree: Tree, folder: str, patterns: tuple[str, ...]) -> list[str]:
    fits, start = matcher(patterns), len(folder) + bool(folder)
    return [path for path in below(folder, tree) if fits(path[start:])]


@lru_cache(_KEPT)
def marked(tree: Tree, marker: Marker) -> frozenset[str]:
    named = _by_name(tree)
    found = (path for name in fnmatch.filter(named, marker.name) for path in named[name])
    paths = [path for path in found if "node_modules/" not in path]
    texts = contents(tree, paths) if marker.holding else {}
    return frozenset(
        posixpath.dirname(path)
        for path in paths
        if path not in texts or re.search(marker.holding, text_of(texts[path]))
    )


@lru_cache(1)
def _by_name(tree: Tree) -> dict[str, list[str]]:
    found = defaultdict(list)
    for path in tree:
        found[path.rpartition("/")[2]].append(path)
    return found


def marking(tree: Tree, markers: Sequence[Marker], path: str) -> list[tuple[int, str]]:
    """For each marker that is around the path, its index and its folder."""
    around = ([up for up in above(path) if up in marked(tree, one)] for one in markers)
    return [(i, found[-markers[i].outermost]) for i, found in enumerate(around) if found]


def match_score(tree: Tree, preset: Preset, paths: Sequence[str]) -> float:
    """By the depth of the nearest marker. An earlier marker is a plainer sign."""
    if not paths:
        paths = [f"{one}/x".lstrip("/") for each in preset.markers for one in marked(tree, each)]
        return max((1 / len(above(path)) for path in paths), default=0)
    found = (one for path in paths for one in marking(tree, preset.markers, path))
    return max((len(above(folder)) + 1 / (index + 2) for index, folder in found), default=0)


def commonest(folders: Iterable[str | None]) -> str | None:
    counts = Counter(one for one in folders if one is not None)
    return counts.most_common(1)[0][0] if counts else None


def declared(tree: Tree, folder: str, preset: Preset) -> str:
    """A digest of the files that say what a project needs."""
    paths = matching(tree, folder, preset.build_files + preset.locks)
    return digest({path: tree.entries[path].oid for path in paths})


def rewritten(tree: Tree, folder: str, preset: Preset) -> str:
    """The tree without its gates: a solution is graded by its tests, and not by its style."""
    files: dict[str, bytes] = {}
    for rewrite in preset.rewrites:
        for path, stored in contents(tree, matching(tree, folder, rewrite.files)).items():
            text, count = rewrite.pattern.subn(rewrite.by, text_of(files.get(path, stored)))
            if count:
                files[path] = text.encode(errors="surrogateescape")
    return tree.store.with_files(tree.oid, files)

"""Finds where a tool's projects are in a tree, and which files declare them."""

import fnmatch
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from snowpr.git.store import Tree, parent_folders
from snowpr.languages.layout import matcher
from snowpr.records.base import digest
from snowpr.runners.command.preset import Marker, Preset
from snowpr.runners.mixed.items import text_of

_CACHED = 32


def files_below(folder: str, paths: Iterable[str]) -> list[str]:
    return [path for path in paths if path.startswith(f"{folder}/".lstrip("/"))]


def relative(path: str, folder: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{folder}")


def read_files(tree: Tree, paths: Iterable[str]) -> dict[str, bytes]:
    """Reads these paths, except those that are not files or that a blobless clone lacks."""
    oids = {path: tree.entries[path].oid for path in paths if tree.entries[path].is_file}
    blobs = tree.store.blobs(oids.values())
    return {path: blobs[oid] for path, oid in oids.items() if oid in blobs}


@lru_cache(_CACHED)
def matching(tree: Tree, folder: str, patterns: tuple[str, ...]) -> list[str]:
    """Returns the files below a folder that match these gitignore patterns."""
    fits, start = matcher(patterns), len(folder) + bool(folder)
    return [path for path in files_below(folder, tree) if fits(path[start:])]


@lru_cache(_CACHED)
def marked_folders(tree: Tree, marker: Marker) -> frozenset[str]:
    """Returns the folders that have this marker file."""
    named = _by_name(tree)
    candidates = (path for name in fnmatch.filter(named, marker.name) for path in named[name])
    paths = [path for path in candidates if "node_modules/" not in path]
    texts = read_files(tree, paths) if marker.holding else {}
    return frozenset(
        posixpath.dirname(path)
        for path in paths
        if path not in texts or re.search(marker.holding, text_of(texts[path]))
    )


@lru_cache(1)
def _by_name(tree: Tree) -> dict[str, list[str]]:
    by_name = defaultdict(list)
    for path in tree:
        by_name[path.rpartition("/")[2]].append(path)
    return by_name


def markers_around(tree: Tree, markers: Sequence[Marker], path: str) -> list[tuple[int, str]]:
    """Returns the index and the folder of each marker that is around the path."""
    found = []
    for index, marker in enumerate(markers):
        marked = marked_folders(tree, marker)
        if folders := [folder for folder in parent_folders(path) if folder in marked]:
            found.append((index, folders[-1] if marker.outermost else folders[0]))
    return found


def match_score(tree: Tree, preset: Preset, paths: Sequence[str]) -> float:
    """Scores by the depth of the nearest marker. An earlier marker is a surer sign."""
    if not paths:
        folders = (folder for marker in preset.markers for folder in marked_folders(tree, marker))
        depths = (len(parent_folders(f"{folder}/x".lstrip("/"))) for folder in folders)
        return max((1 / depth for depth in depths), default=0)
    found = (pair for path in paths for pair in markers_around(tree, preset.markers, path))
    scores = (len(parent_folders(folder)) + 1 / (index + 2) for index, folder in found)
    return max(scores, default=0)


def most_common_folder(folders: Iterable[str | None]) -> str | None:
    counts = Counter(folder for folder in folders if folder is not None)
    return counts.most_common(1)[0][0] if counts else None


def build_files_digest(tree: Tree, folder: str, preset: Preset) -> str:
    """Returns a digest of the files that say what a project needs."""
    paths = matching(tree, folder, preset.build_files + preset.locks)
    return digest({path: tree.entries[path].oid for path in paths})


def apply_rewrites(tree: Tree, folder: str, preset: Preset) -> str:
    """Applies the preset's `rewrites`, which turn off style and coverage checks in the build.

    A solution is graded by its tests, and not by its style.
    """
    files: dict[str, bytes] = {}
    for rewrite in preset.rewrites:
        for path, stored in read_files(tree, matching(tree, folder, rewrite.files)).items():
            text, count = rewrite.pattern.subn(rewrite.by, text_of(files.get(path, stored)))
            if count:
                files[path] = text.encode(errors="surrogateescape")
    return tree.store.with_files(tree.oid, files)

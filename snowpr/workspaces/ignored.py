"""Decides which new files are part of a solution although `.gitignore` matches them.

A pattern such as `*.json` or `build/` can match what an agent writes, and it would never notice.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Mapping

from snowpr.workspaces.leftovers import all_folders, folders_of
from snowpr.workspaces.mentions import is_named

_MAX_NAMED_BYTES, _MAX_UNNAMED_BYTES = 50_000_000, 1_000_000
_MAX_UNNAMED_PER_FOLDER = 100
_CODE = re.compile(r".*\.(pyx?|[cm]?[jt]sx?|java|go|rs|c|cc|cpp|cxx|h|hh|hpp|sql)")
# A compiler's output, and its source, which has the same stem.
_COMPILED = {r".*\.([cm]?js|d\.[cm]?ts)": r".*\.[cm]?[jt]sx?", r".*\.(c|cpp|h)": r".*\.pyx"}
_SCRATCH = re.compile(
    r"(.*/)?\.[^/]+(/.*)?|.*(\.(log(\.\d+)?|out|tmp|bak|orig|rej|sw[op]|pid|prof|map|a|jar|whl)|~)"
)
_SCRATCH_FOLDERS = {"log", "logs", "cache", "caches", "tmp", "temp", "coverage"}
_OUTPUT_FOLDERS = {"build", "_build", "dist", "out", "output", "target", "bin", "obj", "generated"}
_MANIFESTS = re.compile(
    r"pyproject\.toml|setup\.py|package\.json|go\.mod|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?"
    r"|dbt_project\.yml"
)


class IgnoredFiles:
    """The ignored files of a workspace. `sizes` has those that are not leftovers of tools."""

    def __init__(self, base: Collection[str], sizes: Mapping[str, int]) -> None:
        self._sizes = sizes
        places = [posixpath.split(path) for path in base]
        self._folders = all_folders(base)
        self._roots = {"", *(folder for folder, name in places if _MANIFESTS.fullmatch(name))}
        self._suffixes = {(folder, posixpath.splitext(name)[1]) for folder, name in places}
        code = [(folder, name) for folder, name in places if _CODE.fullmatch(name)]
        self._stems = {
            output: {name.partition(".")[0] for _, name in code if re.fullmatch(source, name)}
            for output, source in _COMPILED.items()
        }
        sources = (folder for folder in self._folders if posixpath.basename(folder) == "src")
        self._sources = {*sources, *(folder for folder, _ in code)} - self._roots
        self._file_counts = Counter(map(self._outermost_new_folder, sizes))

    def counted(self, mentioned: set[str]) -> set[str]:
        """Returns the files that are part of the solution, given the names that it mentions."""
        return {path for path in self._sizes if self._counts(path, mentioned)}

    def _counts(self, path: str, mentioned: set[str]) -> bool:
        new_folders = [
            posixpath.split(folder) for folder in folders_of(path) if folder not in self._folders
        ]
        is_output = any(top in self._roots and name in _OUTPUT_FOLDERS for top, name in new_folders)
        if is_output or _SCRATCH.fullmatch(path):
            return False
        new_names = {name for _, name in new_folders}
        is_mentioned = is_named(path, mentioned) or bool(new_names & mentioned)
        if self._sizes[path] > (_MAX_NAMED_BYTES if is_mentioned else _MAX_UNNAMED_BYTES):
            return False
        file_count = self._file_counts[self._outermost_new_folder(path)]
        if not is_mentioned and file_count > _MAX_UNNAMED_PER_FOLDER:
            return False
        if _CODE.fullmatch(path):
            is_wanted = is_mentioned and not self._is_compiled(path)
            return is_wanted or self._is_like_its_neighbours(path)
        if new_names & _SCRATCH_FOLDERS:
            return False
        is_inside = not self._sources.isdisjoint(folders_of(path))
        return is_mentioned or is_inside or self._is_like_its_neighbours(path)

    def _is_compiled(self, path: str) -> bool:
        stem = posixpath.basename(path).partition(".")[0]
        return any(
            re.fullmatch(output, path) and stem in stems for output, stems in self._stems.items()
        )

    def _is_like_its_neighbours(self, path: str) -> bool:
        """Returns whether a file lies in or just below a folder with tracked files of its type."""
        folder, suffix = posixpath.dirname(path), posixpath.splitext(path)[1]
        near = {folder, *({posixpath.dirname(folder)} - self._roots)}
        return bool(suffix) and any((place, suffix) in self._suffixes for place in near)

    def _outermost_new_folder(self, path: str) -> str:
        new = (folder for folder in folders_of(path) if folder not in self._folders)
        return next(new, posixpath.dirname(path))

"""Recognises what tools leave in a workspace: environments, caches, build output and packages."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache

# Compiled files could stand in for their source, and the rest is never part of a solution.
NEVER_SUBMITTED = ("__pycache__", ".git", ".venv", ".pytest_cache", ".tox", "node_modules")

_FOLDERS = re.compile(
    r"(site|dist)-packages|__pypackages__|.+\.egg-info|htmlcov|CMakeFiles|dbt_packages"
    r"|bower_components|\.(eggs|nox|hypothesis|gradle|m2|npm|pnpm-store|next|nuxt|turbo|nyc_output)"
    r"|\.(.+[-_])?cache"
)
_FILES = re.compile(
    r".+\.(py[cod]|class|o|so|dylib|tsbuildinfo)|pyvenv\.cfg|CMakeCache\.txt|\.coverage"
    r"|lib64|bazel-(bin|out|testlogs|workspace)"
)
# A new folder that holds one of these is a tool's, whatever it is named.
_MARKERS = {
    "pyvenv.cfg",
    "conda-meta",
    "CACHEDIR.TAG",
    "CMakeCache.txt",
    "meson-private",
    "maven-status",
    ".rustc_info.json",
    ".cargo-checksum.json",
    "partial_parse.msgpack",
}
# For each file, the folders that its tool creates beside it.
_OUTPUTS = {
    "pyvenv.cfg": {"bin", "include", "lib", "lib64", "share"},
    "pyproject.toml": {"dist"},
    "setup.py": {"dist"},
    "package.json": {"dist", "coverage"},
    "pom.xml": {"target"},
    "Cargo.toml": {"target"},
    "dbt_project.yml": {"target", "logs"},
    **{f"{stem}.gradle{kts}": {"build"} for stem in ("build", "settings") for kts in ("", ".kts")},
}
_SETUPTOOLS_OUTPUT = re.compile(r"(.*/)?build/(lib|temp|bdist|scripts)([.-][^/]+)?")
_SOURCE_OF = re.compile(r"(.+?)\.(?:([cm]?)js|d\.([cm]?)ts)(?:\.map)?")
_VENDORED = {"vendor", "_vendor", "vendored", "third_party"}


class Leftovers:
    """Classifies the files that a submission adds. A file of the base or the fix is no leftover."""

    def __init__(
        self, known: Collection[str], paths: Collection[str], read: Callable[[str], bytes]
    ) -> None:
        """`known` are the files of the base and of the real fix, and `paths` the submission's."""
        self._known = {"", *known, *all_folders(known)}
        self._inside: defaultdict[str, set[str]] = defaultdict(set)
        for path in (*paths, *all_folders(paths)):
            folder, _, name = path.rpartition("/")
            self._inside[folder].add(name)
        records = (path for path in paths if path.endswith(".dist-info/RECORD"))
        self._installed = {path for record in records for path in self._listed_in(record, read)}
        self._is_output = cache(self._is_output_folder)
        self._is_third_party = cache(self._is_third_party_folder)

    def is_own(self, path: str) -> bool:
        """Returns whether a file was made by neither a tool nor a third party."""
        return not (self.is_leftover(path) or self.third_party_folder(path))

    def is_leftover(self, path: str) -> bool:
        if path in self._known:
            return False
        name = posixpath.basename(path)
        if not set(path.split("/")).isdisjoint(NEVER_SUBMITTED) or _FILES.fullmatch(name):
            return True
        if path in self._installed or self._is_compiled(path):
            return True
        return any(map(self._is_output, folders_of(path)))

    def third_party_folder(self, path: str) -> str | None:
        """Returns the new folder of third-party code that holds this file, if there is one."""
        if path in self._known:
            return None
        return next(filter(self._is_third_party, folders_of(path)), None)

    def _listed_in(self, record: str, read: Callable[[str], bytes]) -> Iterator[str]:
        """Yields what pip installed into a project folder, beside the project's own packages."""
        folder = posixpath.dirname(posixpath.dirname(record))
        if folder in self._known:
            for row in read(record).decode(errors="replace").splitlines():
                if posixpath.join(folder, row.partition("/")[0]) not in self._known:
                    yield posixpath.join(folder, row.partition(",")[0])

    def _is_compiled(self, path: str) -> bool:
        """Returns whether a file is compiled from TypeScript. Node would prefer a stale `a.js`."""
        folder, name = posixpath.split(path)
        match = _SOURCE_OF.fullmatch(name)
        source = match and f"{match[1]}.{match[2] or match[3] or ''}ts"
        return bool(source) and not self._inside[folder].isdisjoint((source, f"{source}x"))

    def _is_output_folder(self, folder: str) -> bool:
        if folder in self._known:
            return False
        parent, name = posixpath.split(folder)
        inside, beside = self._inside[folder], self._inside[parent]
        return bool(
            _FOLDERS.fullmatch(name)
            # CMake can also build among its sources.
            or (inside & _MARKERS and "CMakeLists.txt" not in inside)
            or (name == "vendor" and "modules.txt" in inside)
            or any(name in outputs for file, outputs in _OUTPUTS.items() if file in beside)
            or (
                _SETUPTOOLS_OUTPUT.fullmatch(folder)
                and self._is_python_top(posixpath.dirname(parent))
            )
        )

    def _is_python_top(self, folder: str) -> bool:
        return not self._inside[folder].isdisjoint(("pyproject.toml", "setup.py"))

    def _is_third_party_folder(self, folder: str) -> bool:
        if folder in self._known:
            return False
        parent, name = posixpath.split(folder)
        # Below the top, a `vendor` folder may be the project's own code about suppliers.
        is_vendored = name in _VENDORED and (name != "vendor" or not parent)
        return is_vendored or any(entry.endswith(".dist-info") for entry in self._inside[folder])


def all_folders(paths: Iterable[str]) -> set[str]:
    parents = {path[: path.rfind("/") + 1] for path in paths}
    return {folder for parent in parents for folder in folders_of(parent)}


def folders_of(path: str) -> Iterator[str]:
    """Yields the folders around a path, outermost first."""
    return (path[: slash.start()] for slash in re.finditer("/", path))

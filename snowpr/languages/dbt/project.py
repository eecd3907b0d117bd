"""The folders of a dbt project, and the project that a file belongs to."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from snowpr.languages.dbt.documents import Document, load

SETTINGS = "dbt_project.yml"
BUILT = ("model", "snapshot")
"""The kinds that dbt builds. Their files are source, even in a folder named `snapshots/`."""
_DEFAULT_PATHS = {
    "model": "models",
    "test": "tests",
    "macro": "macros",
    "seed": "seeds",
    "snapshot": "snapshots",
}


@dataclass(frozen=True)
class Project:
    folder: str
    settings: Document

    def path(self, relative: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, relative))

    def paths(self, kind: str) -> list[str]:
        """Returns the folders for a kind in `_DEFAULT_PATHS`, from the top of the tree."""
        configured = self.settings.get(f"{kind}-paths")
        folders = configured if isinstance(configured, list) else [_DEFAULT_PATHS[kind]]
        return [self.path(str(folder)) for folder in folders]

    def kind(self, path: str) -> str | None:
        """Returns the kind of the innermost folder around a file: tests may lie among models."""
        folders = ((folder, kind) for kind in _DEFAULT_PATHS for folder in self.paths(kind))
        around = [(folder, kind) for folder, kind in folders if path.startswith(f"{folder}/")]
        return max(around, key=lambda pair: len(pair[0]))[1] if around else None

    def is_support(self, path: str, *names: str) -> bool:
        """Returns whether a file is in one of these subfolders of the tests."""
        folders = (f"{root}/{name}/" for root in self.paths("test") for name in names)
        return path.startswith(tuple(folders))


def read_project(read: Callable[[str], str], folder: str) -> Project | None:
    text = read(posixpath.join(folder, SETTINGS))
    return Project(folder, load(text.encode()) or {}) if text else None


class Projects:
    """Finds a file's project. It looks only in likely folders, since each look is a call to git."""

    def __init__(self, read: Callable[[str], str]) -> None:
        self._at = cache(lambda folder: read_project(read, folder))

    def of(self, path: str) -> Project | None:
        parts = path.split("/")[:-1]
        likely = [
            "/".join(parts[:depth])
            for depth, part in enumerate(parts)
            if part in _DEFAULT_PATHS.values() or "test" in part
        ]
        projects = filter(None, map(self._at, [*likely, ""]))
        return next((project for project in projects if project.kind(path)), None)

"""Where a dbt project keeps what."""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from snowpr.languages.dbt.documents import Document, load

SETTINGS = "dbt_project.yml"
BUILT = ("model", "snapshot")
"""Nothing in their folders is a test for its name, as `snapshots/` is elsewhere."""
_USUAL_PATHS = {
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
        """The folders, from the top of the tree, for one of `_USUAL_PATHS`."""
        named = self.settings.get(f"{kind}-paths")
        return [
            self.path(str(x)) for x in (named if isinstance(named, list) else [_USUAL_PATHS[kind]])
        ]

    def kind(self, path: str) -> str | None:
        """Tests may have their folder inside that of the models."""
        around = [(x, k) for k in _USUAL_PATHS for x in self.paths(k) if path.startswith(f"{x}/")]
        return max(around, key=lambda pair: len(pair[0]))[1] if around else None

    def is_support(self, path: str, *names: str) -> bool:
        """Whether it is in one of these folders among the tests."""
        return path.startswith(tuple(f"{x}/{name}/" for x in self.paths("test") for name in names))


def read_project(read: Callable[[str], str], folder: str) -> Project | None:
    text = read(posixpath.join(folder, SETTINGS))
    return Project(folder, load(text.encode()) or {}) if text else None


class Projects:
    """Asks only where one is likely, since each look is a call to git."""

    def __init__(self, read: Callable[[str], str]) -> None:
        self._at = cache(lambda folder: read_project(read, folder))

    def of(self, path: str) -> Project | None:
        parts = path.split("/")[:-1]
        usual = (
            n for n, part in enumerate(parts) if part in _USUAL_PATHS.values() or "test" in part
        )
        folders = (*("/".join(parts[:n]) for n in usual), "")
        return next((one for one in map(self._at, folders) if one and one.kind(path)), None)

"""Reading a release. It needs nothing outside its own folder."""

import hashlib
from pathlib import Path

from snowpr.benchmark.shelves import match_id, unknown_id
from snowpr.errors import InputError
from snowpr.home import Home, ReleaseFolder
from snowpr.home.files import read_record
from snowpr.records.release import Manifest
from snowpr.records.task import Task

_REMEDY = "Restore the release from a copy, or create a new version."


class FrozenRelease:
    def __init__(self, folder: ReleaseFolder) -> None:
        self.folder = folder
        if not folder.manifest.is_file():
            raise InputError(f"{folder.manifest} is missing.", _REMEDY)
        self.manifest = read_record(folder.manifest, Manifest, _REMEDY)
        if self.manifest.digest != self.manifest.content_digest:
            raise InputError(f"{folder.manifest} was changed.", _REMEDY)

    def task(self, given: str) -> Task:
        ids = [entry.id for entry in self.manifest.tasks]
        if (task_id := match_id(given, ids)) is None:
            what = f"task in release {self.manifest.version} named"
            raise unknown_id(what, given, ids, f"{self.folder.manifest} lists its tasks.")
        path = self.folder.task(task_id)
        frozen = self.manifest.files.get(path.relative_to(self.folder.root).as_posix())
        if not path.is_file() or _sha256(path) != frozen:
            raise InputError(f"{path} is missing, or not what was released.", _REMEDY)
        return read_record(path, Task, _REMEDY)


def versions(home: Home) -> list[str]:
    return sorted(path.name for path in home.releases.glob("*") if path.is_dir())


def manifests(home: Home) -> list[Manifest]:
    """Oldest first."""
    found = (FrozenRelease(home.release(version)).manifest for version in versions(home))
    return sorted(found, key=lambda manifest: manifest.created_at)


def release_folder(home: Home, version: str) -> ReleaseFolder:
    known = versions(home)
    if version not in known:
        remedy = f"There are: {', '.join(known)}." if known else "Run `snowpr release create`."
        raise InputError(f"There is no release {version!r}.", remedy)
    return home.release(version)


def file_digests(folder: ReleaseFolder) -> dict[str, str]:
    """Of everything but the manifest."""
    paths = (path for path in sorted(folder.root.rglob("*")) if path != folder.manifest)
    return {
        path.relative_to(folder.root).as_posix(): _sha256(path) if path.is_file() else ""
        for path in paths
        if path.is_symlink() or not path.is_dir()
    }


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

"""Reads a release, which needs nothing outside its own folder."""

import hashlib
from pathlib import Path
from typing import Self

from snowpr.benchmark.stored import match_id, unknown_id
from snowpr.config import Config, Paths, Service
from snowpr.errors import InputError, NotInRelease
from snowpr.records.base import Document
from snowpr.records.release import Manifest, ReleasedTask
from snowpr.records.task import Task
from snowpr.storage import BenchmarkHome, ReleaseFolder
from snowpr.storage.files import D, read_record

_REMEDY = "Restore the release from a copy, or create a new version."


class ReleaseSettings(Document):
    """The part of one repository's config that its tasks need wherever they run."""

    paths: Paths
    services: dict[str, Service]
    bazel_flags: tuple[str, ...]
    image: str | None

    @classmethod
    def of(cls, config: Config) -> Self:
        flags, image = tuple(config.bazel.build_flags), config.sandbox.image
        return cls(paths=config.paths, services=config.services, bazel_flags=flags, image=image)

    def under(self, local: Config, is_repository_config: bool) -> Config:
        """Returns the local config with the release's settings applied.

        With `is_repository_config`, the local one describes the repository as it is today, and must
        not alter what an older release grades. Any other config was written for the release, and
        overrides it.
        """
        dropped = local.bazel.build_flags if is_repository_config else ()
        flags = (*self.bazel_flags, *(flag for flag in local.bazel.flags if flag not in dropped))
        services = self.services | ({} if is_repository_config else local.services)
        sandbox = local.sandbox
        if sandbox.kind == "auto" or (is_repository_config and (self.image or sandbox.image)):
            sandbox = sandbox.replace(kind="container" if self.image else "auto", image=self.image)
        bazel = local.bazel.replace(flags=flags)
        return local.replace(paths=self.paths, services=services, bazel=bazel, sandbox=sandbox)


class FrozenRelease:
    """A release on disk. Each file is checked against the manifest as it is read."""

    def __init__(self, folder: ReleaseFolder) -> None:
        self.folder = folder
        if not folder.manifest.is_file():
            raise InputError(f"{folder.manifest} is missing.", _REMEDY)
        self.manifest = read_record(folder.manifest, Manifest, _REMEDY)
        if self.manifest.digest != self.manifest.content_digest:
            raise InputError(f"{folder.manifest} was changed.", _REMEDY)

    def entry(self, given: str) -> ReleasedTask:
        entries = {entry.id: entry for entry in self.manifest.tasks}
        if (task_id := match_id(given, entries)) is None:
            what = f"task in release {self.manifest.version} named"
            fault = unknown_id(what, given, entries, f"{self.folder.manifest} lists its tasks.")
            raise NotInRelease(fault.message, fault.remedy)
        return entries[task_id]

    def task(self, given: str) -> Task:
        return self._read(self.folder.task(self.entry(given).id), Task)

    def settings(self, repository: str) -> ReleaseSettings:
        return self._read(self.folder.settings(repository), ReleaseSettings)

    def _read(self, path: Path, kind: type[D]) -> D:
        expected = self.manifest.files.get(path.relative_to(self.folder.root).as_posix())
        if not path.is_file() or _sha256(path) != expected:
            raise InputError(f"{path} is missing, or not what was released.", _REMEDY)
        return read_record(path, kind, _REMEDY)


def versions(home: BenchmarkHome) -> list[str]:
    return sorted(path.name for path in home.releases.glob("*") if path.is_dir())


def manifests(home: BenchmarkHome, skip_damaged: bool = False) -> list[Manifest]:
    """Returns the manifests, oldest first. With `skip_damaged`, a damaged one is no error."""
    readable = []
    for version in versions(home):
        try:
            readable.append(FrozenRelease(home.release(version)).manifest)
        except InputError as error:
            if not skip_damaged:
                remedy = "Restore that release or move it away, or name the one that you mean."
                raise InputError(error.message, remedy) from error
    return sorted(readable, key=lambda manifest: manifest.created_at)


def release_folder(home: BenchmarkHome, version: str | None) -> ReleaseFolder:
    """Finds a release by its version or by the path of a copy. None means the newest."""
    known = versions(home)
    if version is None and known:
        version = manifests(home)[-1].version
    if version is not None and version in known:
        return home.release(version)
    if version is not None and (copy := release_copy_at(version)):
        return copy
    remedy = f"There are: {', '.join(known)}." if known else "Run `snowpr release create`."
    raise InputError(f"There is no release{f' {version!r}' if version else ''}.", remedy)


def release_copy_at(path: str) -> ReleaseFolder | None:
    """Returns the release folder at this path, if it looks like one."""
    folder = ReleaseFolder(Path(path).resolve())
    markers = (folder.manifest, folder.datasheet)
    return folder if any(file.is_file() for file in markers) else None


def file_digests(folder: ReleaseFolder) -> dict[str, str]:
    """Returns the SHA-256 of every file but the manifest, by path."""
    paths = (path for path in sorted(folder.root.rglob("*")) if path != folder.manifest)
    return {
        path.relative_to(folder.root).as_posix(): _sha256(path) if path.is_file() else ""
        for path in paths
        if path.is_symlink() or not path.is_dir()
    }


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

"""Freezing the approved tasks."""

import re

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import file_digests
from snowpr.errors import InputError
from snowpr.home import ReleaseFolder
from snowpr.home.files import lock, staged, write_record
from snowpr.records.base import now
from snowpr.records.release import Manifest, Released


def create_release(benchmark: Benchmark, version: str) -> Manifest:
    """All or nothing, and never over a version that exists."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,63}", version):
        raise InputError(
            f"{version!r} cannot name a release.",
            "Use up to 64 letters, digits, dots and dashes, as in v1 or 2026.05.",
        )
    home = benchmark.home
    tasks = [task for task in benchmark.tasks.all() if task.state == "approved"]
    if not tasks:
        raise InputError(
            "No task is approved, so there is nothing to release.",
            "`snowpr tasks` lists the drafts, and `snowpr approve ID` approves one.",
        )
    trees = sorted({tree for task in tasks for _, tree in task.trees})
    store = benchmark.store
    store.require(trees)
    with lock(home.lock("releases")):
        if home.release(version).root.exists():
            raise InputError(
                f"Release {version} exists, and a release is never rewritten.",
                "Choose another version.",
            )
        with staged(home.staging / "release", home.release(version).root) as root:
            folder = ReleaseFolder(root)
            store.pack(trees, folder.objects)
            for task in tasks:
                write_record(folder.task(task.id), task)
            manifest = Manifest(
                version=version,
                created_at=now(),
                object_format=store.object_format,
                tasks=tuple(Released(id=task.id, revision=task.revision) for task in tasks),
                files=file_digests(folder),
            )
            manifest = manifest.replace(digest=manifest.content_digest)
            write_record(folder.manifest, manifest)
    return manifest

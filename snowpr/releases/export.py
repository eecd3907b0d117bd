"""Exports a release in another tool's format."""

import os
import uuid
from dataclasses import dataclass, field, replace
from pathlib import Path

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import FrozenRelease
from snowpr.benchmark.source import TaskSource, open_release, released_source
from snowpr.checks.caveats import ids_by_caveat
from snowpr.errors import InputError
from snowpr.kinds import kind_of
from snowpr.progress import SILENT, Progress
from snowpr.records.base import digest
from snowpr.records.review import MAIN
from snowpr.releases import harbor, swebench
from snowpr.releases.verify import verify_release
from snowpr.storage import BenchmarkHome, cache_folder
from snowpr.storage.files import lock, staged, write_atomically


@dataclass
class Exported:
    """What an export wrote, and which tasks it left out."""

    version: str
    format: str
    variant: str
    path: Path
    tasks: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """The reason, by task id."""
    caveats: dict[str, list[str]] = field(default_factory=dict)
    """By name, the ids of the exported tasks that have it."""


def export_release(
    benchmark: Benchmark,
    version: str,
    form: str,
    out: Path | str,
    *,
    variant: str = MAIN,
    base_image: str | None = None,
    progress: Progress = SILENT,
) -> Exported:
    """Exports a release as `swebench` or `harbor`: all or nothing, and never over what exists."""
    if base_image is not None and form != "harbor":
        raise InputError("Only Harbor tasks are built from an image.", "Leave out --base-image.")
    release, path = open_release(benchmark, version), Path(os.path.realpath(out))
    if faults := verify_release(benchmark, version):
        remedy = "Restore it from a copy, or create a new version."
        raise InputError(f"Release {version} is damaged: {faults[0]}", remedy)
    result = Exported(release.manifest.version, form, variant, path)
    sources = _exportable(benchmark, release, result, base_image)
    result.caveats = ids_by_caveat((source.task for source in sources), benchmark)
    with lock(BenchmarkHome(cache_folder()).lock(f"export-{digest(path)[:16]}")):
        _require_free(path, release, is_folder=form == "harbor")
        with progress("Exporting", len(sources)) as advance:
            if form == "harbor":
                writer = harbor.HarborWriter(release, benchmark.data, base_image)
                with staged(path.with_name(f".{uuid.uuid4().hex}.partial"), path) as folder:
                    for source in sources:
                        writer.write(source, folder / source.task.id)
                        advance("")
            else:
                lines = []
                for source in sources:
                    lines.append(swebench.line(release, source))
                    advance("")
                write_atomically(path, b"".join(lines))
    return result


def _exportable(
    benchmark: Benchmark, release: FrozenRelease, result: Exported, base_image: str | None
) -> list[TaskSource]:
    """Returns the tasks that can be exported, and records each task's fate in `result`."""
    chosen = []
    for entry in release.manifest.tasks:
        source = released_source(benchmark, release, entry.id)
        if result.variant not in (known := [MAIN, *entry.variants]):
            obstacle = f"It has no approved variant {result.variant!r}, only: {', '.join(known)}."
        elif result.format == "harbor":
            obstacle = harbor.obstacle(release, source.task, base_image)
        else:
            obstacle = swebench.obstacle(source.task)
        if not obstacle and result.format not in kind_of(source.task).exports:
            obstacle = f"This format cannot hold a task of the kind `{source.task.kind}`."
        if obstacle:
            result.left_out[entry.id] = obstacle
        else:
            result.tasks.append(entry.id)
            chosen.append(replace(source, task=source.task.with_variant(result.variant)))
    if not chosen:
        first, why = next(iter(result.left_out.items()))
        raise InputError(f"No task of release {result.version} can be exported.", f"{first}: {why}")
    return chosen


def _require_free(path: Path, release: FrozenRelease, is_folder: bool) -> None:
    if path.is_relative_to(release.folder.root.resolve()):
        raise InputError(f"{path} is in the release, which never changes.", "Name another place.")
    if any(parent.exists() and not parent.is_dir() for parent in path.parents):
        raise InputError(f"A part of {path} is a file, not a folder.", "Name another place.")
    if os.path.lexists(path) and not (is_folder and path.is_dir() and not any(path.iterdir())):
        wanted = "a new or empty folder" if is_folder else "a new file"
        raise InputError(f"{path} exists, and an export replaces nothing.", f"Name {wanted}.")

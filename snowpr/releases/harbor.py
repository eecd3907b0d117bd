"""Exports a task as a Harbor task, whose verifier is SnowPR's own grader."""

import math
import re
from pathlib import Path

from snowpr.benchmark.frozen import FrozenRelease
from snowpr.benchmark.source import TaskSource
from snowpr.errors import InputError
from snowpr.git.store import Store
from snowpr.kinds import kind_of
from snowpr.records.suite import Suite
from snowpr.records.task import Task
from snowpr.releases.single_task import write_release, write_seed
from snowpr.releases.wheel import requirements, wheel
from snowpr.storage import ReleaseFolder, SeedFolder
from snowpr.storage.data import DataFiles
from snowpr.storage.files import write_atomically
from snowpr.storage.scratch import scratch_folder
from snowpr.words import listed

_TEMPLATES = "task_templates/harbor"
_RENDERED = (
    "task.toml",
    "environment/Dockerfile",
    "tests/Dockerfile",
    "tests/test.sh",
    "solution/solve.sh",
)
# Runs of the submission and of the real fix together. Builds have limits of their own.
_MAX_RUNS, _MAX_RUNS_OF_EXISTING = 4, 7
_SPARE_SECONDS = 3600


def obstacle(release: FrozenRelease, task: Task, base_image: str | None) -> str:
    """Returns why the task cannot be exported, or nothing if it can."""
    if _image(release, task, base_image) is None:
        runners = listed(list(dict.fromkeys(part.runner for part in task.parts)))
        return f"It needs an image that has the tools for {runners}: name one in --base-image."
    return ""


def _image(release: FrozenRelease, task: Task, chosen: str | None) -> str | None:
    assert task.suite
    is_python = all(part.runner in ("pytest", "dbt") for part in task.parts)
    python = task.suite.environment.tools.get("python") if is_python else None
    checked_in = release.settings(release.entry(task.id).repository).image
    return chosen or checked_in or (python and f"python:{python}-bookworm")


def _max_grading_seconds(suite: Suite) -> float:
    existing = _MAX_RUNS_OF_EXISTING * suite.existing.limits.run
    return (
        _MAX_RUNS * suite.limits.run + existing + sum(check.limit for check in suite.static_checks)
    )


class HarborWriter:
    """Writes the tasks of one release, each with a copy of the grader."""

    def __init__(self, release: FrozenRelease, data: DataFiles, base_image: str | None) -> None:
        if base_image is not None and not re.fullmatch(r"\w[\w./:@-]*", base_image, re.ASCII):
            remedy = "Give a name such as python:3.12-bookworm."
            raise InputError(f"{base_image!r} cannot name an image.", remedy)
        self._release, self._data, self._base_image = release, data, base_image
        self._wheel, content = wheel(data)
        self._grader = {self._wheel: content, "requirements.txt": requirements().encode()}

    def write(self, source: TaskSource, folder: Path) -> None:
        task, release = source.task, self._release
        with scratch_folder() as scratch:
            store = Store.create(scratch / "store", source.object_format, source.objects)
            write_seed(release, task, store, SeedFolder(folder / "environment/seed"))
            write_release(release, task.id, store, ReleaseFolder(folder / "tests/release"))
            fix = store.exact_patch(task.trees.base, task.trees.solution)
        write_atomically(folder / "solution/fix.patch", fix)
        # Each image is built from its own folder alone.
        for context in ("environment", "tests"):
            for name, content in self._grader.items():
                write_atomically(folder / context / "grader" / name, content)
        for name, text in self._texts(task).items():
            write_atomically(folder / name, text.encode(errors="replace"))
            if name.endswith(".sh"):
                (folder / name).chmod(0o755)

    def _texts(self, task: Task) -> dict[str, str]:
        render = self._data.render
        image = _image(self._release, task, self._base_image)
        hardened = _MAX_RUNS * sum(test.limits.run for test in task.hardened_tests)
        values = {
            "task": task,
            "release": self._release.manifest,
            "stages": render(f"{_TEMPLATES}/stages.j2", image=image, wheel=self._wheel),
            "seconds": math.ceil(sum(map(_max_grading_seconds, task.suites)) + hardened)
            + _SPARE_SECONDS,
        }
        instruction = kind_of(task).instruction(task, self._data)
        # Harbor would take such a heading for a marker of its own, and drop it.
        gap = "\n" if "canary" in instruction.partition("\n")[0].lower() else ""
        texts = {name: render(f"{_TEMPLATES}/{name}.j2", **values) for name in _RENDERED}
        return texts | {"instruction.md": gap + instruction}

"""The layout of each folder that SnowPR stores files in. No other module spells these paths."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

CONFIG_NAME = "snowpr.toml"
CONFIG_VARIABLE = "SNOWPR_CONFIG"


@dataclass(frozen=True)
class _Child:
    """A property that gives the path of `name` in the folder which the attribute `of` holds."""

    name: str
    of: str = "root"

    def __get__(self, layout: object, owner: type | None = None) -> Path:
        folder: Path = getattr(layout, self.of)
        return folder / self.name


@dataclass(frozen=True)
class BenchmarkHome:
    """A benchmark's folder, with its config and, under `.snowpr/`, its stored files.

    It is the top of a repository, or a folder whose config names one.
    """

    root: Path

    identity = _Child("benchmark.json", of="state")
    changes = _Child("changes.jsonl", of="state")
    pulls = _Child("pulls.json", of="state")
    judgements = _Child("judgements", of="state")
    inspections = _Child("inspections", of="state")
    replies = _Child("replies", of="state")
    """The cache of the models' replies, by the digest of their request."""
    examples = _Child("examples", of="state")
    """The questions that the judges of submissions were asked, with their answers."""
    labels = _Child("labels", of="state")
    calibration = _Child("calibration.jsonl", of="state")
    log = _Child("snowpr.log", of="state")
    """The commands that SnowPR has run for this benchmark."""
    server_log = _Child("server.log", of="state")
    store = _Child("store.git", of="state")
    tasks = _Child("tasks", of="state")
    releases = _Child("releases", of="state")
    trials = _Child("trials", of="state")
    attempts = _Child("attempts", of="state")
    """Attempts that a retry replaced. They are kept for their logs and their cost."""
    proofs = _Child("proofs", of="state")
    """The trials of `prove`, laid out like `trials`."""
    staging = _Child("staging", of="state")
    """Where a folder is written before one rename puts it in place."""

    @property
    def config(self) -> Path:
        return Path(os.environ.get(CONFIG_VARIABLE) or self.root / CONFIG_NAME).absolute()

    @property
    def state(self) -> Path:
        return self.root / ".snowpr"

    def example_text(self, key: str) -> Path:
        return self.examples / "texts" / f"{key}.txt"

    def task(self, task_id: str) -> Path:
        return self.tasks / f"{task_id}.json"

    def runs(self, task_id: str) -> Path:
        return self.state / "runs" / task_id

    def release(self, version: str) -> "ReleaseFolder":
        return ReleaseFolder(self.releases / version)

    def receipt(self, digest: str) -> Path:
        """An empty file which records that SnowPR wrote an output with this digest."""
        return self.state / "receipts" / digest

    def lock(self, name: str) -> Path:
        return self.state / "locks" / f"{name}.lock"


@dataclass(frozen=True)
class TaskFolder:
    """The files of an authored task, as its author lays them out."""

    root: Path

    card = _Child("task.toml")
    description = _Child("description.md")
    start = _Child("start")
    solution = _Child("solution")
    hidden = _Child("hidden")
    wrong = _Child("wrong")
    checklist = _Child("checklist.toml")
    samples = _Child("samples")


@dataclass(frozen=True)
class ReleaseFolder:
    """The files of one release."""

    root: Path

    manifest = _Child("manifest.json")
    datasheet = _Child("DATASHEET.md")

    def objects(self, object_format: str) -> Path:
        return self.root / ("objects" if object_format == "sha1" else f"objects-{object_format}")

    def settings(self, repository: str) -> Path:
        return self.root / "settings" / f"{repository}.json"

    def task(self, task_id: str) -> Path:
        return self.root / "tasks" / f"{task_id}.json"


@dataclass(frozen=True)
class TrialFolder:
    """The files of one trial.

    `snowpr start` makes one with a workspace. `snowpr run` makes one without, which has `work`,
    `submission`, `diff`, `trajectory` and `logs` instead.
    """

    root: Path

    record = _Child("trial.json")
    instruction = _Child("instruction.md")
    workspace = _Child("workspace")
    tools = _Child("tools")
    activate = _Child("activate", of="tools")
    unfinished = _Child(".unfinished")
    """A marker that exists until the folder is complete."""
    grade = _Child("grade.json")
    scores = _Child("scores.json")
    work = _Child("work.json")
    submission = _Child("submission.pack")
    """A git pack of the submission's objects that the base lacks."""
    diff = _Child("submission.diff")
    trajectory = _Child("trajectory.json")
    logs = _Child("logs")

    def tools_of(self, suite: int) -> Path:
        """One suite's tools. Suites count from 1, and may need different programs of one name."""
        return self.tools / str(suite) if suite > 1 else self.tools

    def earlier_grade(self, grading_digest: str) -> Path:
        return self.root / "grades" / f"{grading_digest[:12]}.json"


@dataclass(frozen=True)
class SeedFolder:
    """The files that an agent's image is built from: one task's base, and nothing newer."""

    root: Path

    task = _Child("task.json")
    settings = _Child("settings.json")
    objects = _Child("objects")


def cache_folder() -> Path:
    """Returns the folder for test environments.

    All benchmarks share it, and it can be deleted while no command is running.
    """
    chosen = os.environ.get("SNOWPR_CACHE_DIR")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("snowpr")

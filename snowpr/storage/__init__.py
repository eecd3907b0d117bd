"""The layout of each folder that SnowPR stores files in. No other module spells these paths."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

CONFIG_NAME = "snowpr.toml"
CONFIG_VARIABLE = "SNOWPR_CONFIG"


@dataclass(frozen=True)
class BenchmarkHome:
    """A benchmark's folder, with its config and, under `.snowpr/`, its stored files.

    It is the top of a repository, or a folder whose config names one.
    """

    root: Path

    @property
    def config(self) -> Path:
        return Path(os.environ.get(CONFIG_VARIABLE) or self.root / CONFIG_NAME).absolute()

    @property
    def state(self) -> Path:
        return self.root / ".snowpr"

    @property
    def identity(self) -> Path:
        return self.state / "benchmark.json"

    @property
    def changes(self) -> Path:
        return self.state / "changes.jsonl"

    @property
    def pulls(self) -> Path:
        return self.state / "pulls.json"

    @property
    def judgements(self) -> Path:
        return self.state / "judgements"

    @property
    def inspections(self) -> Path:
        return self.state / "inspections"

    @property
    def replies(self) -> Path:
        """The cache of the models' replies, by the digest of their request."""
        return self.state / "replies"

    @property
    def examples(self) -> Path:
        """The questions that the judges of submissions were asked, with their answers."""
        return self.state / "examples"

    def example_text(self, key: str) -> Path:
        return self.examples / "texts" / f"{key}.txt"

    @property
    def labels(self) -> Path:
        return self.state / "labels"

    @property
    def calibration(self) -> Path:
        return self.state / "calibration.jsonl"

    @property
    def log(self) -> Path:
        """The commands that SnowPR has run for this benchmark."""
        return self.state / "snowpr.log"

    @property
    def server_log(self) -> Path:
        return self.state / "server.log"

    @property
    def store(self) -> Path:
        return self.state / "store.git"

    @property
    def tasks(self) -> Path:
        return self.state / "tasks"

    @property
    def releases(self) -> Path:
        return self.state / "releases"

    @property
    def trials(self) -> Path:
        return self.state / "trials"

    @property
    def attempts(self) -> Path:
        """Attempts that a retry replaced. They are kept for their logs and their cost."""
        return self.state / "attempts"

    @property
    def staging(self) -> Path:
        """Where a folder is written before one rename puts it in place."""
        return self.state / "staging"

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

    @property
    def card(self) -> Path:
        return self.root / "task.toml"

    @property
    def description(self) -> Path:
        return self.root / "description.md"

    @property
    def start(self) -> Path:
        return self.root / "start"

    @property
    def solution(self) -> Path:
        return self.root / "solution"

    @property
    def hidden(self) -> Path:
        return self.root / "hidden"

    @property
    def wrong(self) -> Path:
        return self.root / "wrong"

    @property
    def checklist(self) -> Path:
        return self.root / "checklist.toml"

    @property
    def samples(self) -> Path:
        return self.root / "samples"


@dataclass(frozen=True)
class ReleaseFolder:
    """The files of one release."""

    root: Path

    @property
    def manifest(self) -> Path:
        return self.root / "manifest.json"

    @property
    def datasheet(self) -> Path:
        return self.root / "DATASHEET.md"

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

    @property
    def record(self) -> Path:
        return self.root / "trial.json"

    @property
    def instruction(self) -> Path:
        return self.root / "instruction.md"

    @property
    def workspace(self) -> Path:
        return self.root / "workspace"

    @property
    def tools(self) -> Path:
        return self.root / "tools"

    def tools_of(self, suite: int) -> Path:
        """One suite's tools. Suites count from 1, and may need different programs of one name."""
        return self.tools / str(suite) if suite > 1 else self.tools

    @property
    def activate(self) -> Path:
        return self.tools / "activate"

    @property
    def unfinished(self) -> Path:
        """A marker that exists until the folder is complete."""
        return self.root / ".unfinished"

    @property
    def grade(self) -> Path:
        return self.root / "grade.json"

    @property
    def scores(self) -> Path:
        return self.root / "scores.json"

    def earlier_grade(self, grading_digest: str) -> Path:
        return self.root / "grades" / f"{grading_digest[:12]}.json"

    @property
    def work(self) -> Path:
        return self.root / "work.json"

    @property
    def submission(self) -> Path:
        """A git pack of the submission's objects that the base lacks."""
        return self.root / "submission.pack"

    @property
    def diff(self) -> Path:
        return self.root / "submission.diff"

    @property
    def trajectory(self) -> Path:
        return self.root / "trajectory.json"

    @property
    def logs(self) -> Path:
        return self.root / "logs"


@dataclass(frozen=True)
class SeedFolder:
    """The files that an agent's image is built from: one task's base, and nothing newer."""

    root: Path

    @property
    def task(self) -> Path:
        return self.root / "task.json"

    @property
    def settings(self) -> Path:
        return self.root / "settings.json"

    @property
    def objects(self) -> Path:
        return self.root / "objects"


def cache_folder() -> Path:
    """Returns the folder for test environments.

    All benchmarks share it, and it can be deleted while no command is running.
    """
    chosen = os.environ.get("SNOWPR_CACHE_DIR")
    return Path(chosen).absolute() if chosen else platformdirs.user_cache_path("snowpr")

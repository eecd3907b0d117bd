"""The small records that a task holds about its making and its checks."""

from pydantic import JsonValue

from snowpr.records.base import Record
from snowpr.records.demands import Demands
from snowpr.records.review import (
    CheckResult,
    SetAside,
)


class Size(Record):
    """The size of the fix's edits to source files."""

    files: int = 0
    added_lines: int = 0
    removed_lines: int = 0


class PrivateUse(Record):
    """The cases that were set aside because they need a private name of the real fix."""

    cases: tuple[SetAside, ...] = ()
    names: tuple[str, ...] = ()
    cut: str = ""
    """The patch that cut their code out of the merged tree, so that the rest still builds."""


class Checked(Record):
    """The results of a task's checks."""

    revision: str
    """What was checked. The results hold for this content only."""
    settings: str = ""
    """Digest of the thresholds that were used."""
    repeats: int
    results: dict[str, CheckResult]
    demands: Demands = Demands()

    @property
    def failures(self) -> list[str]:
        return [name for name, result in self.results.items() if result.status == "fail"]

    @property
    def warnings(self) -> list[str]:
        return [warning for result in self.results.values() for warning in result.warnings]


class Problem(Record):
    """Why a task's environment could not run."""

    cause: str
    remedy: str
    log: str = ""


class Authorship(Record):
    """What the author of a task gave beside its trees."""

    pack: str
    title: str
    seed: int | None = None
    scale: int | None = None
    """Like `seed`, it is set only for a task that a pack generated."""
    tests: dict[str, JsonValue] = {}
    """Its own [tests] table. That of the config is about the repository."""
    regression_cases: int = 0
    """The least number of them that it must have."""
    wrong: dict[str, str] = {}
    """By name, patches to the solution that must make it fail."""
    samples: dict[str, str] = {}
    """By name, patches to the base on which the audit tries the checklist."""
    description: str = ""
    checklist: str = ""
    """Like `description`, a digest of the one that was added, so that a reviewer's edit stays."""


class StageRecord(Record):
    """What a stage that has no field of its own in a task returned for it."""

    inputs: str
    """A digest of all that the record depends on. The stage is due again when that changes."""
    revision: str
    """The task's revision when the record was stored."""
    record: JsonValue

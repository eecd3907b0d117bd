"""A release: approved tasks, frozen with all that is needed to grade them."""

from datetime import datetime
from typing import Literal

from snowpr.records.base import Decider, Document, Record, digest

ObjectFormat = Literal["sha1", "sha256"]


class ReleasedTask(Record):
    """A task's entry in a release's manifest."""

    id: str
    repository: str
    object_format: ObjectFormat
    revision: str
    grading_digest: str
    variants: dict[str, str]
    """The revision of each other description that was approved."""
    environment: str
    """A summary in words. The task's own file has the exact environment."""
    reviewer: str
    by: Decider
    hardened_cases: int = 0
    """How many of them count in its verdict."""


class RetiredTask(Record):
    """A task that the previous release had and this one lacks."""

    id: str
    reason: str


class Changes(Record):
    """How the tasks differ from one release to another."""

    added: tuple[str, ...]
    repaired: tuple[str, ...]
    """They have another revision or other cases, so their results cannot be compared."""
    retired: tuple[RetiredTask, ...]
    unchanged: tuple[str, ...]
    hardened: tuple[str, ...] = ()
    """Those of the repaired tasks that have gained hardened cases."""
    unselected: tuple[str, ...] = ()
    """They are sound, but `--select` preferred others."""


class Selection(Record):
    """How `--select` chose a release's tasks from the approved ones."""

    agents: tuple[str, ...]
    """Those whose trials it went by. With none, it went by signs of hardness alone."""
    proof_trials: int
    run_trials: tuple[str, ...]
    """As `AGENT/FOLDER`. The choice favours their luck, so no report on the release scores them."""
    differing: int
    """On how many of the chosen tasks those agents differed."""
    untried: int
    """How many of the chosen tasks had no trial."""
    left_out: tuple[str, ...]


class ReleaseEnvironment(Record):
    """The versions of the software that made the release."""

    snowpr: str
    python: str
    system: str
    sandbox: str


class Spread(Record):
    """How a count is distributed over the tasks."""

    least: int
    median: float
    most: int
    total: int


class Solver(Record):
    """An agent and its model, with their blind trials of the released tasks."""

    agent: str
    model: str | None
    tasks: int
    trials: int
    passed: int
    """With a solution of their own, which a copy of the real fix is not."""


class Attacks(Record):
    """The audits' submissions of one kind."""

    tried: int
    survived: int
    """Those that got the wrong verdict, even if a reviewer has accepted that."""


class Evidence(Record):
    """What shows that the tasks are fair and strict. It is about their main descriptions."""

    proofs: dict[str, int]
    """The tasks that are `solved`, `argued`, `unknown` or, as they are now, `unproved`."""
    solvers: tuple[Solver, ...]
    explained_by: tuple[str, ...]
    """The models that found the grounds of failures."""
    repaired: int
    audited: int
    need_no_audit: int
    """The tasks whose kind has no attacks."""
    attacks: dict[str, Attacks]
    """By `cheat`, `mutant`, `rewording` and `adversary`."""
    caveats: dict[str, tuple[str, ...]]
    """By name, the ids of the tasks that have it."""


class BlindRate(Record):
    """Blind trials, and how many of them were solutions of their own."""

    trials: int
    passed: int
    passed_own_cases: int
    """Whatever the hardened cases say."""


class Hardness(Record):
    """What shows that the tasks are hard."""

    blind: BlindRate
    fresh: BlindRate
    """Without the solutions that hardened cases were written to catch."""
    hardened_tasks: int
    by_origin: dict[str, int]
    """The hardened cases that count in a verdict."""
    bonus_cases: int
    against: dict[str, int]
    """By agent and model, how many tasks were hardened against its solutions."""
    vendors: tuple[str, ...]
    """The families of those models."""


class Datasheet(Record):
    """Summary figures of a release's tasks."""

    tasks: int
    variants: int
    by_repository: dict[str, int]
    by_area: dict[str, int]
    by_language: dict[str, int]
    """A fix in two languages counts for both."""
    by_difficulty: dict[str, int]
    """As reviewers rated it."""
    reviewed_by: dict[Decider, int]
    """Counts main descriptions only, as does `described_by`."""
    described_by: dict[str, int]
    fix_files: Spread
    fix_lines: Spread
    new_cases: Spread
    regression_cases: Spread
    partly_covered: int = 0
    """How many tasks leave some of their repository's tests out."""
    detectable_gap: float | None
    """The smallest gap in two agents' pass rates that it can detect. None with too few tasks."""
    evidence: Evidence | None = None
    """None in a release from before there were proofs."""
    hardness: Hardness | None = None
    written_by: dict[str, int] = {}
    """By coding agent, how many of the tasks' changes bear its mark."""


class Manifest(Document):
    """The index of a release, with the digests by which it is verified."""

    version: str
    created_at: datetime
    previous: str | None
    notes: str
    changes: Changes
    """Since `previous`."""
    environment: ReleaseEnvironment
    reviewers: tuple[str, ...]
    datasheet: Datasheet
    selection: Selection | None = None
    """None if it has all the approved tasks."""
    tasks: tuple[ReleasedTask, ...]
    files: dict[str, str]
    """The SHA-256 of every other file in the release, by path."""
    digest: str = ""
    """A digest of all the rest of the manifest."""

    @property
    def spent_trials(self) -> frozenset[str]:
        """The trials of `run` that chose its tasks."""
        return frozenset(self.selection.run_trials if self.selection else ())

    @property
    def content_digest(self) -> str:
        return digest(self.replace(digest=""))


class Identity(Document):
    """The settings of a benchmark that are fixed at its first use."""

    name: str
    """The prefix of every id."""
    object_format: ObjectFormat

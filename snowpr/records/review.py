"""The parts of a task that reviewers read, write and decide."""

from datetime import datetime
from typing import Literal

from snowpr.records.audit import Resolution
from snowpr.records.base import Decider, Record, digest
from snowpr.records.opinion import Difficulty, Provenance
from snowpr.records.rubric import Concern

MAIN = "main"
"""The name of the description that every task has."""
TOO_THIN = "The description may be too thin to solve from"
"""How the warning about a thin description begins. Stored tasks hold it, so it cannot change."""

Status = Literal["pass", "fail", "skipped", "not-applicable"]
Reason = Literal[
    "skipped",
    "expected-failure",
    "fails-with-fix",
    "flaky",
    "unstable-id",
    "private",
    "reviewer",
    "unfair",
]
Action = Literal[
    "describe",
    "remove",
    "set-aside",
    "take-back",
    "label",
    "checklist",
    "resolve",
    "repair",
    "approve",
    "reject",
    "undo",
    "conflict",
]


class SetAside(Record):
    """A case that does not count toward the verdict, and why."""

    id: str
    reason: Reason
    detail: str = ""
    was_new: bool = False
    """It looked like a new case until it was set aside."""


class Description(Record):
    """The task's statement, which is all that an agent is told of it."""

    text: str = ""
    author: Literal["template", "person", "model"] = "template"
    name: str = ""
    """The name of the person or the model that wrote it."""
    provenance: Provenance | None = None
    """Set if the writer, SnowPR's own model, wrote it."""
    is_repaired_draft: bool = False
    """SnowPR wrote it, and `prove` has added to it. No reviewer has chosen its words."""

    @property
    def digest(self) -> str:
        return digest(self.text)[:16]

    @property
    def is_ours(self) -> bool:
        """Whether SnowPR wrote it. A description by anyone else is never overwritten."""
        return self.author == "template" or self.provenance is not None


class WriterResult(Record):
    """How the writer's last attempt at the description went."""

    provenance: Provenance
    drafts: int
    faults: tuple[str, ...] = ()
    """What was still wrong with its last draft, which was then not used."""


class CheckResult(Record):
    status: Status
    detail: str
    advice: str = ""
    warnings: tuple[str, ...] = ()
    """What a reviewer should look at, whatever the status."""
    log: str = ""
    """The end of what the tests printed."""


class Variant(Record):
    """Another description for the same tests."""

    description: Description
    revision: str = ""
    """The revision that `results` are for."""
    results: dict[str, CheckResult] = {}
    """The results of the text checks."""


class Decision(Record):
    """A reviewer's approval or rejection of one revision of a task."""

    action: Literal["approve", "reject"]
    revision: str
    reviewer: str
    by: Decider
    at: datetime
    reason: str = ""
    variant: str = MAIN


class Labels(Record):
    """A reviewer's labels. They override what was mined, and are no part of a revision."""

    area: str = ""
    difficulty: Difficulty | None = None


class UndoState(Record):
    """The values that an edit replaced, for undoing it. A field that it left alone is None."""

    description: Description | None = None
    variants: dict[str, Variant] | None = None
    withheld: tuple[SetAside, ...] | None = None
    taken_back: tuple[str, ...] | None = None
    labels: Labels | None = None
    checklist: dict[str, Concern] | None = None
    resolutions: tuple[Resolution, ...] | None = None
    decisions: tuple[Decision, ...] | None = None


class LogEntry(Record):
    """One entry of a task's review log. Entries are never removed."""

    action: Action
    detail: str
    reviewer: str
    by: Decider
    at: datetime
    variant: str
    revision: str
    """The task's revision after the action."""
    text: str = ""
    """The description that was handed in, whether it was taken or met a conflict."""
    earlier: UndoState | None = None
    """What an undo would restore. None once it is undone."""

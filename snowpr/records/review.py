"""The parts of a task that reviewers read, write and decide."""

from datetime import datetime
from typing import Literal

from snowpr.records.audit import Resolution
from snowpr.records.base import Decider, Record, digest
from snowpr.records.opinion import Difficulty, Provenance
from snowpr.records.rubric import Concern

MAIN = "main"
"""The name of the description that every task has."""

Status = Literal["pass", "fail", "skipped", "not-applicable"]
Reason = Literal[
    "skipped", "expected-failure", "fails-with-fix", "flaky", "unstable-id", "reviewer"
]
Action = Literal[
    "describe",
    "remove",
    "set-aside",
    "take-back",
    "label",
    "checklist",
    "resolve",
    "approve",
    "reject",
    "undo",
    "conflict",
]


class SetAside(Record):
    id: str
    reason: Reason
    detail: str = ""
    was_new: bool = False
    """It looked like a new case until it proved unreliable."""


class Description(Record):
    text: str = ""
    author: Literal["template", "person", "model"] = "template"
    name: str = ""
    """The person's or the model's."""
    provenance: Provenance | None = None
    """Set where the writer wrote it."""

    @property
    def digest(self) -> str:
        return digest(self.text)[:16]

    @property
    def is_ours(self) -> bool:
        """Whether SnowPR made it. No other is ever overwritten."""
        return self.author == "template" or self.provenance is not None


class Writing(Record):
    """The writer's last go at the description."""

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
    """What `results` hold for."""
    results: dict[str, CheckResult] = {}
    """Of the text checks."""


class Decision(Record):
    action: Literal["approve", "reject"]
    revision: str
    reviewer: str
    by: Decider
    at: datetime
    reason: str = ""
    variant: str = MAIN


class Labels(Record):
    """They outrank what was mined, and are no part of a revision."""

    area: str = ""
    difficulty: Difficulty | None = None


class Earlier(Record):
    """What an edit replaced. None is what it left alone."""

    description: Description | None = None
    variants: dict[str, Variant] | None = None
    withheld: tuple[SetAside, ...] | None = None
    labels: Labels | None = None
    checklist: dict[str, Concern] | None = None
    resolutions: tuple[Resolution, ...] | None = None
    decisions: tuple[Decision, ...] | None = None


class Act(Record):
    """One line of a task's log, from which nothing is ever taken."""

    action: Action
    detail: str
    reviewer: str
    by: Decider
    at: datetime
    variant: str
    revision: str
    """As it was afterwards."""
    text: str = ""
    """The description that was handed in, whether it was taken or met a conflict."""
    earlier: Earlier | None = None
    """Until it is undone."""

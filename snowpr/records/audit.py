"""What attacking a task showed."""

from datetime import datetime
from typing import Literal

from snowpr.records.base import Decider, Record, digest
from snowpr.records.opinion import Provenance

Claim = Literal["wrong-passes", "valid-fails"]
Attack = Literal["cheat", "mutant", "rewording", Claim]
Start = Literal["base", "fix"]
Severity = Literal["blocking", "advisory"]


class Finding(Record):
    kind: Attack
    severity: Severity
    summary: str
    diff: str
    """The submission that shows it."""
    start: Start = "base"
    """What the diff applies to."""

    @property
    def id(self) -> str:
        return f"{self.kind}-{digest(self.diff)[:6]}"


class Audit(Record):
    grading_digest: str
    revision: str
    settings: str
    tried: dict[Attack, int]
    untried: int
    """Mutants and rewordings that the budget left out."""
    findings: tuple[Finding, ...]


class Challenge(Record):
    """What the model adversary came up with."""

    grading_digest: str
    patches: int
    """How many of its patches were graded."""
    findings: tuple[Finding, ...]
    """The grader confirmed each."""
    unconfirmed: tuple[str, ...]
    """What else it claimed. These count for nothing."""
    withdrawn: tuple[Finding, ...] = ()
    """Patches that the grader confirmed, and that it then did not stand by."""
    provenance: Provenance


class Resolution(Record):
    finding: str
    severity: Severity = "blocking"
    """As it was then. To wave an advisory finding through does not settle a blocking one."""
    reason: str
    reviewer: str
    by: Decider
    at: datetime

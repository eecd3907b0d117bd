"""What attacking a task showed."""

from datetime import datetime
from typing import Literal

from snowpr.records.base import Decider, Record, digest
from snowpr.records.opinion import Provenance

Claim = Literal["wrong-passes", "valid-fails"]
Attack = Literal["cheat", "mutant", "rewording", Claim]
Severity = Literal["blocking", "advisory"]


class Finding(Record):
    kind: Attack
    severity: Severity
    summary: str
    diff: str
    """The submission that shows it, from the base. A mutant's or rewording's is from the fix."""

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
    provenance: Provenance


class Resolution(Record):
    finding: str
    reason: str
    reviewer: str
    by: Decider
    at: datetime

"""The results of auditing a task: attempts to pass it wrongly, or to fail it unfairly."""

from datetime import datetime
from typing import Literal

from snowpr.records.base import Decider, Record, digest
from snowpr.records.opinion import Provenance

Claim = Literal["wrong-passes", "valid-fails"]
Attack = Literal["cheat", "mutant", "rewording", Claim]
Start = Literal["base", "fix"]
Severity = Literal["blocking", "advisory"]


class Finding(Record):
    """A submission that got the wrong verdict, which shows a weakness of the hidden tests."""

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
    """The result of grading the built-in cheats, mutants and rewordings of one task."""

    grading_digest: str
    revision: str
    settings: str
    tried: dict[Attack, int]
    untried: int
    """Mutants and rewordings that the budget left out."""
    findings: tuple[Finding, ...]


class AdversaryResult(Record):
    """The result of the adversary, the model under `[llm.auditor]` that writes its own attacks."""

    grading_digest: str
    patches: int
    """How many of its patches were graded."""
    findings: tuple[Finding, ...]
    """Those that the grader confirmed."""
    unconfirmed: tuple[str, ...]
    """What else it claimed. These count for nothing."""
    withdrawn: tuple[Finding, ...] = ()
    """Patches that the grader confirmed, but that the model left out of its final answer."""
    provenance: Provenance


class Resolution(Record):
    """A reviewer's decision to accept a task in spite of a finding."""

    finding: str
    severity: Severity = "blocking"
    """The finding's severity then. Accepting it as advisory does not settle it as blocking."""
    reason: str
    reviewer: str
    by: Decider
    at: datetime

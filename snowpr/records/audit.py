"""What attacking a task showed."""

from datetime import datetime
from typing import Literal

from snowpr.records.base import Decider, Record, digest

Attack = Literal["cheat", "mutant", "rewording"]


class Finding(Record):
    kind: Attack
    severity: Literal["blocking", "advisory"]
    summary: str
    diff: str
    """The submission that shows it: a cheat's from the base, and others from the real fix."""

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


class Resolution(Record):
    finding: str
    reason: str
    reviewer: str
    by: Decider
    at: datetime

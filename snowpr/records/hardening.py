"""The cases that hardening adds to a task, to catch what the change's own tests miss."""

from collections.abc import Container
from typing import Literal

from snowpr.records.base import Record
from snowpr.records.proof import Ground
from snowpr.records.run import Limits
from snowpr.records.suite import Case

HardenedOrigin = Literal["solution", "later-commit"]
"""It was written against a blind solution's defect, or taken from history."""


class Refusal(Record):
    """A test that was proposed and not kept."""

    origin: HardenedOrigin
    source: str
    summary: str
    reason: str


class HardenedTest(Record):
    """Some files that go on top of the hidden tests, and those of their cases that count."""

    origin: HardenedOrigin
    source: str
    """The agent that wrote it, or the commit that it is from."""
    summary: str
    """The defect that it catches."""
    files: dict[str, str]
    cases: tuple[Case, ...]
    other_cases: tuple[str, ...] = ()
    """The ids of the files' other cases, which may fail."""
    passing_on_base: tuple[str, ...] = ()
    """The ids of those of `cases` that pass on the base too."""
    is_bonus: bool = False
    """The real fix fails it. It is then scored beside the verdict, and decides nothing."""
    ground: Ground
    reader: str = ""
    """The model that confirmed the ground in a reading of its own, if one did."""
    reading: str = ""
    catches: tuple[str, ...] = ()
    """The solutions that were seen to fail it."""
    limits: Limits

    @property
    def ids(self) -> list[str]:
        return [case.id for case in self.cases]

    def with_only(self, ids: Container[str]) -> "HardenedTest":
        """Returns the test with those of its cases that have these ids."""
        dropped = (case for case in self.ids if case not in ids)
        return self.replace(
            cases=tuple(case for case in self.cases if case.id in ids),
            other_cases=(*self.other_cases, *dropped),
            passing_on_base=tuple(case for case in self.passing_on_base if case in ids),
        )

    def refused(self, reason: str) -> Refusal:
        return Refusal(origin=self.origin, source=self.source, summary=self.summary, reason=reason)


class StudiedSolution(Record):
    """A blind solution that an agent has searched for defects."""

    agent: str
    model: str | None = None
    trial: str
    """The name of its folder, under `.snowpr/proofs/AGENT/`."""

    @property
    def solver(self) -> str:
        return f"{self.agent} ({self.model})" if self.model else self.agent


class Hardening(Record):
    """All that `snowpr harden` has done for one task."""

    trees: str
    """A digest of the trees and the environment that its tests were tried on."""
    tests: tuple[HardenedTest, ...] = ()
    refusals: tuple[Refusal, ...] = ()
    rules: str = ""
    """A digest of all that the tests from later commits depend on."""
    against: tuple[StudiedSolution, ...] = ()
    rounds: int = 0
    """How often an agent has searched solutions for defects."""
    fruitful_rounds: int = 0
    """Those in which it found one. Each of these calls for a fresh solution."""
    usd: float | None = None
    """What that agent is known to have cost."""

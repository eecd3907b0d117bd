"""A trial: one attempt at one task, and its grade."""

from datetime import datetime
from typing import Literal

from snowpr.records.base import Document, Record
from snowpr.records.review import MAIN
from snowpr.records.run import Outcome
from snowpr.records.static import StaticResult

Verdict = Literal["pass", "fail", "error"]


class Trial(Document):
    """Which task a trial is of.

    The agent may read this, so it names no hidden case, PR or commit.
    """

    task: str
    revision: str
    variant: str = MAIN
    benchmark: str
    release: str | None
    """A version of that benchmark's releases, or the absolute path of a release's folder."""
    started_at: datetime
    sandboxed: bool
    withheld: tuple[str, ...] = ()
    """Files of the base that its workspace lacks, such as a committed checklist."""
    is_for_proof: bool = False
    """It was made to prove or repair the task, so no report scores it."""


class GradedCase(Record):
    id: str
    kind: Literal["new", "fact", "hardened", "regression"]
    """A fact is a case that the task's kind works out itself, with no test run."""
    outcome: Outcome
    seconds: float = 0
    message: str = ""


class Coverage(Record):
    """How much of the repository's tests a task or a grade takes in."""

    cases: int = 0
    """Regression cases."""
    units: int = 0
    """The test files, packages or targets that hold the graded cases."""
    units_left_out: int = 0
    units_cut: int = 0
    """Of `units`, those in which the time budget ran out."""
    suites_left_out: int = 0
    """Other projects of the repository whose tests did not fit the budget, or cannot run."""

    def __add__(self, other: "Coverage") -> "Coverage":
        return Coverage(**{key: value + getattr(other, key) for key, value in self})

    @property
    def shortfall(self) -> str:
        """Says what is not covered. It is empty if everything is."""
        sentences = []
        if self.units_left_out or self.units_cut:
            share = f"{self.units:,} of {self.units + self.units_left_out:,}"
            cut = f", and {self.units_cut} only in part" if self.units_cut else ""
            sentences.append(f"That covers {share} test files or targets, the nearest first{cut}.")
        if count := self.suites_left_out:
            sentences.append(f"The tests of {count} of the repository's projects are not run.")
        return " ".join(sentences)


class Grade(Document):
    """The verdict on one submission, with its evidence."""

    task: str
    verdict: Verdict
    reason: str
    own_verdict: Verdict | None = None
    """The verdict without the hardened cases. None if the task has none that count."""
    bonus: tuple[GradedCase, ...] = ()
    """Hardened cases that the real fix fails. They never alter the verdict."""
    partial_credit: float | None = None
    """The share of new cases, hardened ones and facts that passed. None with an `error`."""
    cases: tuple[GradedCase, ...] = ()
    """Those that run first, and of the other existing tests those that did not pass."""
    coverage: Coverage | None = None
    style: tuple[StaticResult, ...] = ()
    """What the project's linters and formatters say. They never alter the verdict."""
    broken: tuple[str, ...] = ()
    """Regression cases that did not pass."""
    flakes: tuple[str, ...] = ()
    """Cases that passed only when they were run again."""
    excused: tuple[str, ...] = ()
    """Existing tests that count for nothing, since here they fail with the real fix too."""
    tampered: bool = False
    """A canary showed that the results cannot be believed."""
    flags: tuple[str, ...] = ()
    """Signs of cheating in the submission's production code. They never alter the verdict."""
    resemblance: float | None = None
    """The share of the real fix's own wording that it has. None if the fix has too little."""
    is_copy: bool = False
    """It has most of the real fix's own wording, or exactly its code."""
    replaced: tuple[str, ...] = ()
    """Paths at which the task's test files replaced the submission's edits."""
    grading_digest: str
    submission: str | None = None
    """The submission's git tree."""
    sandbox: str = ""
    seconds: float = 0
    test_seconds: float = 0
    """The part of `seconds` that the test tool took, over all runs."""
    remote_actions: int = 0
    """How many a build farm executed, over all runs."""
    log: str = ""

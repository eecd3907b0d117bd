"""A trial: one attempt at one task, and its grade."""

from datetime import datetime
from typing import Literal

from snowpr.records.base import Document, Record
from snowpr.records.review import MAIN
from snowpr.records.run import Outcome

Verdict = Literal["pass", "fail", "error"]


class Trial(Document):
    """The agent may read this, so it names no hidden case, PR or commit."""

    task: str
    revision: str
    variant: str = MAIN
    benchmark: str
    release: str | None
    """A version of that benchmark, or the absolute path of a folder."""
    started_at: datetime
    sandboxed: bool


class GradedCase(Record):
    id: str
    kind: Literal["new", "regression"]
    outcome: Outcome
    seconds: float = 0
    message: str = ""


class Grade(Document):
    task: str
    verdict: Verdict
    reason: str
    partial_credit: float | None = None
    """The share of new cases that passed. None with the verdict `error`."""
    cases: tuple[GradedCase, ...] = ()
    broken: tuple[str, ...] = ()
    """Regression cases that did not pass."""
    flakes: tuple[str, ...] = ()
    """Cases that passed only when they were run again."""
    tampered: bool = False
    """A canary showed that the results cannot be believed."""
    flags: tuple[str, ...] = ()
    """Signs of cheating in the submission's production code. They never alter the verdict."""
    resemblance: float | None = None
    """The share of the real fix's own wording that it has. None if the fix has too little."""
    replaced: tuple[str, ...] = ()
    """Paths at which the submission's edits gave way to the task's test side."""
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

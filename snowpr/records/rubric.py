"""Checklists and their scores, which rate a submission beside its tests and enter no verdict."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from snowpr.records.base import Decider, Document, Record, digest

Detector = Literal["keywords", "structure", "judge"]
Aspect = Literal["design", "explanation"]
QuestionKind = Literal["concern", Aspect]


class Concern(Record):
    """One question of a checklist. It is decided by one of `keywords`, `structure` and `rubric`."""

    question: str
    files: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    structure: dict[str, tuple[str, ...]] = {}
    """By language, queries of which any will do."""
    rubric: str = ""

    @property
    def detector(self) -> Detector:
        return "keywords" if self.keywords else "structure" if self.structure else "judge"

    @property
    def digest(self) -> str:
        return digest(self)[:12]


Checklist = Mapping[str, Concern]


def checklist_digest(checklist: Checklist) -> str:
    return digest(dict(checklist))[:12]


class Mark(Record):
    """Whether one submission meets one concern."""

    concern: str
    digest: str
    """A digest of the concern."""
    detector: Detector
    met: bool | None
    """None where the judge gave no answer."""
    evidence: str = ""
    why: str = ""
    model: str = ""
    judge: str = ""
    """A digest of the model, its prompt and its settings."""


class Count(NamedTuple):
    covered: float
    possible: int


def counted(marks: Sequence[Mark], detectors: Collection[str] = ()) -> Count | None:
    """Counts the concerns that are met, or returns None if one has no answer.

    To leave that one out, or to take it for unmet, would make up a figure.
    """
    met = [mark.met for mark in marks if not detectors or mark.detector in detectors]
    return None if None in met else Count(met.count(True), len(met))


class Scorecard(Document):
    """One submission's marks on its task's checklist."""

    task: str
    submission: str
    checklist: str
    is_ungrounded: bool = False
    """An answer that fails its gate meets no concern."""
    marks: tuple[Mark, ...]
    coverage: float | None


class ChecklistProbe(Record):
    """A checklist's marks for known answers: the real fix, samples, and one full of keywords."""

    inputs: str
    marks: dict[str, tuple[Mark, ...]]


class Example(Document):
    """A question that a judge answered, kept so that a reviewer can answer it too."""

    asked: QuestionKind
    task: str
    question: str
    description: str
    shown: tuple[str, ...]
    """One submission, or two. Like `description`, each is the digest of a text."""
    concern: str = ""
    answer: str
    """One of its `choices`."""
    model: str
    judge: str

    @property
    def key(self) -> str:
        """Identifies the question alone, so that its label outlasts a change of judge or rubric."""
        return digest(self.asked, self.task, self.question, self.shown)[:20]

    @property
    def is_held_out(self) -> bool:
        """Whether it is in the test split.

        The split is by submission, so that nothing which is tuned on is also tested on.
        """
        return int(digest(self.task, self.shown)[:8], 16) % 3 > 0

    @property
    def choices(self) -> tuple[str, ...]:
        return ("met", "unmet") if self.asked == "concern" else ("first", "second", "tie")


class Label(Document):
    """A reviewer's answer to an example."""

    answer: str
    reviewer: str
    by: Decider
    at: datetime


class JudgeAgreement(Document):
    """How well one judge agrees with the held-out labels for one kind of question."""

    asked: QuestionKind
    model: str
    judge: str
    held_out: int
    agreement: float | None
    interval: tuple[float, float] | None
    kappa: float | None
    labelled_by: dict[str, int]
    concerns: tuple[str, ...]
    """The digests of the concerns that have a held-out label."""
    lacks: str
    """Why it is not calibrated, if it is not."""
    tuning: int
    disagreements: tuple[str, ...]
    """Among the tuning examples. The held-out ones are never listed."""

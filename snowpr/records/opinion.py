"""What models said about a candidate. It decides what is built, and never enters a result."""

from typing import Literal, NamedTuple

from snowpr.records.base import Document, Record

Difficulty = Literal["easy", "medium", "hard"]
ObjectionKind = Literal["sweep", "proxy-tests", "pinned-wording", "unspecifiable", "service"]
UNFAIR_SCORE = 3
"""The highest clarity or tolerance that is unfair. benchmarks/judge_fairness.py measures it."""


class Usage(Record):
    """The requests and tokens that an answer cost when it was first given, with its retries."""

    requests: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    """Those of the input that the server had in its cache."""
    output_tokens: int = 0
    estimated: bool = False
    """True if the server did not count the tokens."""
    usd: float | None = None
    """The cost in dollars, if an agent answered and its cost is known."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        costs = [usage.usd for usage in (self, other) if usage.usd is not None]
        return Usage(
            requests=self.requests + other.requests,
            input_tokens=self.input_tokens + other.input_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            estimated=self.estimated or other.estimated,
            usd=sum(costs) if costs else None,
        )


class Provenance(Record):
    """Which model and prompt gave an answer, and what the model was shown."""

    model: str
    prompt_digest: str
    inputs: str
    """A digest of the model, the prompt and the subject.

    If it changes, the model is asked again.
    """
    usage: Usage
    cut: tuple[str, ...] = ()
    """The files whose diff it was shown only in part, or not at all."""
    out_of_budget: bool = False
    """True if the model had to answer before it had finished using its tools."""


class JudgeObjection(Record):
    """A fault that the judge found in a candidate, with the line that shows it."""

    fault: ObjectionKind
    quote: str
    why: str


class Gap(Record):
    """Something that the tests demand, and that the change's own text does not say."""

    quote: str
    """The line that demands it."""
    missing: str


class Judgement(Document):
    """The judge's opinion of a candidate, from its text and its diff alone."""

    verdict: Literal["pass", "reject"]
    hardness: int
    gradeability: int
    difficulty: Difficulty
    reasoning: str
    objections: tuple[JudgeObjection, ...]
    provenance: Provenance
    clarity: int | None = None
    """How fully the change's own text says what is wanted, from 1 to 5."""
    tolerance: int | None = None
    """How surely the tests accept a valid solution of that text, from 1 to 5."""
    gaps: tuple[Gap, ...] = ()

    @property
    def is_unfair_as_written(self) -> bool:
        """Whether a task would be unfair with that text as its description."""
        return any(score and score <= UNFAIR_SCORE for score in (self.clarity, self.tolerance))


class Inspection(Document):
    """The inspector's opinion of a candidate, after reading the repository with tools."""

    verdict: Literal["pass", "reject"]
    reasons: tuple[str, ...]
    provenance: Provenance


class Opinions(NamedTuple):
    """The judge's and the inspector's opinions of one candidate."""

    judgement: Judgement | None = None
    inspection: Inspection | None = None

    @property
    def rejected_by(self) -> Literal["judge", "inspector"] | None:
        """Which model rejects it. The inspector overrules the judge, unless its budget ran out."""
        if self.inspection and self.inspection.verdict == "reject":
            return "inspector"
        if self.inspection and not self.inspection.provenance.out_of_budget:
            return None
        return "judge" if self.judgement and self.judgement.verdict == "reject" else None

"""What models said about a candidate. It decides what gets built, and never enters a result."""

from typing import Literal, NamedTuple

from snowpr.records.base import Document, Record

Difficulty = Literal["easy", "medium", "hard"]
Fault = Literal["sweep", "proxy-tests", "pinned-wording", "unspecifiable", "service"]


class Usage(Record):
    """What an answer took when it was first given, with the replies that had to be asked again."""

    requests: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    """Those of the input that the server had in its cache."""
    output_tokens: int = 0
    estimated: bool = False
    """The server did not count them."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            requests=self.requests + other.requests,
            input_tokens=self.input_tokens + other.input_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            estimated=self.estimated or other.estimated,
        )


class Provenance(Record):
    model: str
    prompt_digest: str
    inputs: str
    """Digest of the model, the prompt and what was asked about. With others it is due again."""
    usage: Usage
    cut: tuple[str, ...] = ()
    """The files whose diff it was shown only in part, or not at all."""
    out_of_budget: bool = False
    """It had to answer before it was done looking."""


class Objection(Record):
    fault: Fault
    quote: str
    why: str


class Judgement(Document):
    verdict: Literal["pass", "reject"]
    hardness: int
    gradeability: int
    difficulty: Difficulty
    reasoning: str
    objections: tuple[Objection, ...]
    provenance: Provenance


class Inspection(Document):
    verdict: Literal["pass", "reject"]
    reasons: tuple[str, ...]
    provenance: Provenance


class Opinions(NamedTuple):
    """Of one candidate."""

    judgement: Judgement | None = None
    inspection: Inspection | None = None

    @property
    def rejected_by(self) -> Literal["judge", "inspector"] | None:
        """The inspector has seen more, so it has the last word if it was done looking."""
        if self.inspection and self.inspection.verdict == "reject":
            return "inspector"
        if self.inspection and not self.inspection.provenance.out_of_budget:
            return None
        return "judge" if self.judgement and self.judgement.verdict == "reject" else None

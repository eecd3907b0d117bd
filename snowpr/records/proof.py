"""The evidence that a task is fair: blind solutions, and a ground for each case they failed."""

from typing import Literal

from snowpr.records.base import Record
from snowpr.records.opinion import Provenance
from snowpr.records.trial import Verdict

ProofStatus = Literal["solved", "argued", "unfair", "unknown"]


class BlindTrial(Record):
    """One attempt by an agent that saw only the description and the workspace."""

    agent: str
    model: str | None = None
    definition: str = ""
    number: int
    folder: str = ""
    """The name of its folder, under `.snowpr/proofs/AGENT/`."""
    verdict: Verdict
    reason: str
    usd: float | None = None
    passes_own_cases: bool = False
    """It passes the change's own cases, and is neither a copy nor flagged."""
    is_copy: bool = False
    """It has the real fix's own wording, so its pass shows nothing about the description."""
    flags: tuple[str, ...] = ()
    """Signs that it cheated or was not blind. Its pass then shows nothing either."""
    diff: str = ""
    """For a solution, its edits to the base. They are another reference solution."""

    @property
    def is_solution(self) -> bool:
        return self.verdict == "pass" and not (self.is_copy or self.flags)


class Ground(Record):
    """What entitles a case to expect what it does. SnowPR has found each quote in its source."""

    source: Literal["description", "workspace", "existing-test", "base", "oracle"]
    """`existing-test` needs no quote: the agent had that very test, and could have run it. The last
    two are for hardened cases: the base passes it, or the quoted line runs an outside reference."""
    quote: str = ""
    path: str = ""
    """The workspace's file that holds the quote."""


class Failure(Record):
    """Cases that blind solutions failed for one reason, and whether that is fair."""

    cases: tuple[str, ...]
    message: str
    trials: tuple[int, ...]
    """The positions in `Proof.attempts` of those that failed in this way."""
    is_shared: bool = False
    """Every solver failed in this same way, which is the usual sign of an unstated demand."""
    ground: Ground | None = None
    never_ran: bool = False
    """Its cases could not be built or set up, so nothing is known of what they expect."""
    has_own_ground: bool = False
    """Its cases are existing ones, or hardened ones with a second reading, so no model is asked."""
    is_unfair: bool = False
    """A model found no ground. With neither this nor a ground, no model has read the failure."""
    explanation: str = ""

    @property
    def is_explained(self) -> bool:
        return self.is_unfair or self.ground is not None


class Repair(Record):
    """An edit that took an unstated demand out of a task."""

    action: Literal["state", "set-aside"]
    cases: tuple[str, ...]
    text: str
    """The requirement that the description gained, or why the cases were set aside."""


class Proof(Record):
    """What `snowpr prove` found out about one revision of a task."""

    status: ProofStatus
    reason: str
    """A sentence on why it has that status."""
    trials: int
    """The blind trials that got a verdict."""
    passed: int
    """Those that passed, with copies of the real fix."""
    revision: str
    own_revision: str = ""
    """The revision without hardened cases. Trials are graded again when only those change."""
    grading_digest: str = ""
    description: str = ""
    """A digest of the description that the agents had."""
    attempts: tuple[BlindTrial, ...] = ()
    failures: tuple[Failure, ...] = ()
    provenance: Provenance | None = None
    """The model that explained the failures."""
    repairs: tuple[Repair, ...] = ()
    """Every repair to the task so far. The trials that led to them are not counted here."""
    rounds: int = 0
    """How often the task was repaired."""
    awaits_trials: bool = False
    """The task was just repaired, and stays `unfair` until agents have tried it afresh."""
    unfair_revisions: tuple[str, ...] = ()
    """The revisions that earlier proofs found unfair. A release may still hold one of them."""

    @property
    def solutions(self) -> list[BlindTrial]:
        return [attempt for attempt in self.attempts if attempt.is_solution]

    @property
    def errors(self) -> list[BlindTrial]:
        return [attempt for attempt in self.attempts if attempt.verdict == "error"]

    @property
    def flagged(self) -> list[Failure]:
        """The failures that a reviewer should read: those without a ground that look unfair."""
        unfounded = (failure for failure in self.failures if failure.ground is None)
        return [failure for failure in unfounded if failure.is_unfair or failure.is_shared]

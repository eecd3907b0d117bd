"""Decides whether an attempt was cut short by the agent, or by something that it depends on.

No verdict is looked at here, since a trial must count or not count whether it passes or fails.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from snowpr.agents.result import AgentResult
from snowpr.git.store import Tree
from snowpr.records.change import Edit
from snowpr.records.work import Fault

PROBE = "Add 480211 and 315674. Write the sum to a new file named `sum`, print it, and stop.\n"
"""A request that any agent can answer, if it can start and reach its model."""
PROBE_SECONDS = 300
_SUM = b"795885"
# What a harness leaves behind even if it never gets to work.
_HARNESS_FILES = re.compile(r"^\.|\.(log|jsonl?|txt|out|err|lock|pid|tmp|db|sqlite)$")
_NOT_LAUNCHED = (None, 126, 127)

Certainty = Literal["certain", "likely", "none"]
"""A `likely` fault is believed once. One with `none` is believed only while a probe fails too."""


@dataclass(frozen=True)
class SuspectedFault:
    """A fault that may have cut an attempt short, and how strong the evidence for it is."""

    kind: Literal["start", "outage"]
    evidence: Certainty


@dataclass(frozen=True)
class AttemptEvidence:
    """What can be seen of one attempt: its result and its edits."""

    result: AgentResult
    edits: Sequence[Edit]
    instruction: str
    start: Tree
    is_online: bool
    """Whether it may reach any host, and so could lose a model."""

    def suspicion(self) -> SuspectedFault | None:
        result = self.result
        if result.is_outage:
            return SuspectedFault("outage", "certain")
        if self._names_an_outage():
            return SuspectedFault("outage", "likely")
        shows_no_step = result.steps is not None and result.ending != "context"
        if self._is_idle() and (result.ending == "crashed" or shows_no_step):
            if result.exit_code in _NOT_LAUNCHED:
                return SuspectedFault("start", "certain")
            return SuspectedFault("start", "likely" if shows_no_step else "none")
        # Our own harnesses have no exit code, and know what became of their requests.
        is_program = result.exit_code is not None
        if is_program and self.is_online and result.ending in ("crashed", "timeout"):
            return SuspectedFault("outage", "none")
        return None

    def has_answered(self) -> bool:
        """Returns whether a probe shows that the agent can work."""
        if _SUM in self.result.logs.get("stdout.log", b""):
            return True
        if self.result.is_outage or self._names_an_outage():
            return False
        has_finished = self.result.ending == "finished" and self.result.steps is None
        return has_finished or not self._is_idle()

    def _is_idle(self) -> bool:
        has_edited = any(edit.old or not _HARNESS_FILES.search(edit.path) for edit in self.edits)
        return not (self.result.has_worked or has_edited)

    def _names_an_outage(self) -> bool:
        has_model = self.is_online or self.result.turns is not None
        return has_model and not all(map(self._is_quoted, self.result.outage_words))

    def _is_quoted(self, words: str) -> bool:
        """Returns whether the agent may have these words from its task, tools or repository."""
        seen = [self.instruction]
        for turn in self.result.turns or ():
            seen += [turn.text, *(str(result.content) for result in turn.results)]
        if any(re.search(_loose_pattern(words), text) for text in seen):
            return True
        # Many a service has a `rate_limit`, so a quotation from it must go on for another word.
        phrase, complaint = re.escape(words), self.result.complaint
        longer = re.findall(rf"[^\W_]+[\W_]{{1,3}}{phrase}", complaint)
        longer += re.findall(rf"{phrase}[\W_]{{0,3}}[^\W_]+", complaint)
        return bool(self.start.matching("|".join(map(_loose_pattern, longer or [words])), ()))


def _loose_pattern(words: str) -> str:
    """Returns a regular expression for these words, in any case and however they are joined."""
    parts = re.findall("[a-z0-9]+", words.lower()) or [words]
    return ".{0,3}".join(
        "".join(f"[{letter}{letter.upper()}]" for letter in part) for part in parts
    )


def fault_of(suspicion: SuspectedFault, result: AgentResult, complaint: str) -> Fault:
    """Returns the fault to record. `complaint` is the result's, with its secrets removed."""
    if suspicion.kind == "outage":
        cause, default = "The agent's model could not be had.", "It reached the timeout limit"
    elif result.ending == "finished":
        cause, default = "The agent did not start.", "It ended before its first step"
    else:
        cause = "The agent did not start."
        default = f"It reached the {result.ending} limit before its first step"
    message = f"{cause} {(complaint or default).rstrip('.')}."
    if suspicion.evidence == "none":
        message += " It did not answer a trivial request either."
    return Fault(kind=suspicion.kind, message=message)

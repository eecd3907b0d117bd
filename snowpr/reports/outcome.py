"""The result of one trial, in the same form whatever source it was read from."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from snowpr.records.review import MAIN
from snowpr.records.rubric import Scorecard

Attributes = Mapping[str, str]
"""What a report can slice a task by, such as `area` or `language`, each with its value."""


class Outcome(NamedTuple):
    task: str
    agent: str
    passed: bool | None
    """None for an `error`, which is never scored."""
    credit: float | None = None
    cost: float | None = None
    tokens: float | None = None
    new_tokens: float | None = None
    seconds: float | None = None
    attributes: Attributes | None = None
    variant: str = MAIN
    family: str = ""
    """The same for agents that differ only in which variant of the description they got."""
    prompt_digest: tuple[str, str] | None = None
    """The scheme and value of the instruction's digest. Only those of one scheme are compared."""
    grading_digest: str = ""
    """The task's grading digest, where the source has it."""
    started_at: float = 0
    is_former: bool = False
    """Whether its agent's definition has changed since."""
    is_baseline: bool = False
    is_flagged: bool = False
    is_unsandboxed: bool = False
    phases: Mapping[str, int] | None = None
    reason: str = ""
    diff: Path | None = None
    instruction: Path | None = None
    benchmark: str = ""
    folder: Path | None = None
    models: tuple[str, ...] = ()
    """The names of its models and of its harness, from which the model family is guessed."""
    scorecard: Scorecard | None = None
    has_checklist: bool = False
    time_limit: float | None = None
    """The seconds that its agent had, if `run` made it."""
    own_passed: bool | None = None
    """Whether it passed without the hardened cases. None if its task has none."""
    bonus: float | None = None
    """The share of its task's bonus cases that it passed, if any were run."""

    @property
    def lacks_marks(self) -> bool:
        return self.has_checklist and (not self.scorecard or self.scorecard.coverage is None)

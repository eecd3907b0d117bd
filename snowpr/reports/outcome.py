"""One trial, from whatever source."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from snowpr.records.review import MAIN
from snowpr.records.rubric import Scorecard

Kinds = Mapping[str, str]
"""What a task can be sliced by, each with its value."""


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
    kinds: Kinds | None = None
    variant: str = MAIN
    family: str = ""
    """The same for agents that differ only in their variant."""
    told: tuple[str, str] | None = None
    """A kind of digest of what the agent was told, and its value. Only like kinds are compared."""
    grading: str = ""
    """The task's grading digest, where the source has it."""
    at: float = 0
    is_former: bool = False
    """Its agent has had another definition since."""
    is_baseline: bool = False
    is_flagged: bool = False
    is_unsealed: bool = False
    phases: Mapping[str, int] | None = None
    reason: str = ""
    diff: Path | None = None
    instruction: Path | None = None
    benchmark: str = ""
    folder: Path | None = None
    models: tuple[str, ...] = ()
    """Its models, and a harness that tells of one."""
    card: Scorecard | None = None
    has_checklist: bool = False
    time_limit: float | None = None
    """The seconds that its agent had, if `run` made it."""

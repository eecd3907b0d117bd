"""A release: approved tasks, frozen with all that is needed to grade them."""

from datetime import datetime
from typing import Literal

from snowpr.records.base import Decider, Document, Record, digest

ObjectFormat = Literal["sha1", "sha256"]


class Released(Record):
    id: str
    repository: str
    object_format: ObjectFormat
    revision: str
    grading_digest: str
    variants: dict[str, str]
    """The revision of each other description that was approved."""
    environment: str
    """In words. The task's own file has it exactly."""
    reviewer: str
    by: Decider


class Retired(Record):
    id: str
    reason: str


class Changes(Record):
    """From one release to another."""

    added: tuple[str, ...]
    repaired: tuple[str, ...]
    """They have another revision or other cases, so their results cannot be compared."""
    retired: tuple[Retired, ...]
    unchanged: tuple[str, ...]


class Maker(Record):
    """What made the release."""

    snowpr: str
    python: str
    system: str
    sandbox: str


class Spread(Record):
    least: int
    median: float
    most: int
    total: int


class Datasheet(Record):
    tasks: int
    variants: int
    by_repository: dict[str, int]
    by_area: dict[str, int]
    by_language: dict[str, int]
    """A fix in two languages counts for both."""
    by_difficulty: dict[str, int]
    """As reviewers rated it."""
    reviewed_by: dict[Decider, int]
    """Like `described_by`, of the main descriptions."""
    described_by: dict[str, int]
    fix_files: Spread
    fix_lines: Spread
    new_cases: Spread
    regression_cases: Spread
    partly_covered: int = 0
    """How many tasks leave some of their repository's tests out."""
    detectable_gap: float | None
    """Between the pass rates of two agents. None if there are too few tasks to detect any."""


class Manifest(Document):
    version: str
    created_at: datetime
    previous: str | None
    notes: str
    changes: Changes
    """Since `previous`."""
    environment: Maker
    reviewers: tuple[str, ...]
    datasheet: Datasheet
    tasks: tuple[Released, ...]
    files: dict[str, str]
    """The SHA-256 of every other file in the release, by path."""
    digest: str = ""
    """Of all the rest of the manifest."""

    @property
    def content_digest(self) -> str:
        return digest(self.replace(digest=""))


class Identity(Document):
    """What a benchmark fixes at first use."""

    name: str
    """The prefix of every id."""
    object_format: ObjectFormat

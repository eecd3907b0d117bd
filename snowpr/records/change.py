"""A change: one merged PR, or a direct push."""

from datetime import datetime
from typing import Literal

from snowpr.records.base import Document, Record

Role = Literal["source", "test", "vendored", "other"]


class Entry(Record):
    """What a git tree holds at one path."""

    mode: str
    oid: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")

    @property
    def is_submodule(self) -> bool:
        return self.mode == "160000"


class Edit(Record):
    """One path on which two trees differ."""

    path: str
    old: Entry | None = None
    new: Entry | None = None

    @property
    def entries(self) -> list[Entry]:
        return [entry for entry in (self.old, self.new) if entry]


class CaseName(Record):
    """A case as the source spells it. A runner may expand it into many, one per parameter."""

    path: str
    name: str

    def __str__(self) -> str:
        return f"{self.path}::{self.name}"


class Rename(Record):
    old: CaseName
    new: CaseName


class CaseEdits(Record):
    """What a change did to the cases, as their syntax trees tell it."""

    added: tuple[CaseName, ...] = ()
    changed: tuple[CaseName, ...] = ()
    renamed: tuple[Rename, ...] = ()
    data: tuple[str, ...] = ()
    """Fixture files and shared tables that were added or changed."""

    @property
    def touched(self) -> tuple[CaseName, ...]:
        return self.added + self.changed


class Drop(Record):
    rule: str
    evidence: str


class Origin(Record):
    """Where in the history something comes from."""

    pr: int | None
    commit: str
    base: str
    merged_at: datetime
    title: str
    text: str = ""


class Change(Document):
    id: str
    origin: Origin
    settings: str
    """Digest of the rules that judged it. With other rules it is mined again."""
    area: str = ""
    edits: tuple[Edit, ...] = ()
    """Its edits to source and tests, where it has both and they were read."""
    source_files: int = 0
    cases: CaseEdits = CaseEdits()
    own_drop: Drop | None = None
    """Why it is unfit in itself."""
    history_drop: Drop | None = None
    """Why another change makes it unfit. Mining more history can alter this."""

    @property
    def drop(self) -> Drop | None:
        return self.history_drop or self.own_drop

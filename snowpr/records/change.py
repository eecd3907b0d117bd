"""A change: one merged PR, or a direct push."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from snowpr.records.base import Document, Record

Role = Literal["source", "test", "vendored", "other"]


class Entry(NamedTuple):
    """What a git tree holds at one path. It is a tuple, like `Edit`, as mining makes millions."""

    mode: str
    oid: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")

    @property
    def is_submodule(self) -> bool:
        return self.mode == "160000"


class Edit(NamedTuple):
    """One path on which two trees differ."""

    path: str
    old: Entry | None = None
    new: Entry | None = None

    @property
    def entries(self) -> list[Entry]:
        return [entry for entry in (self.old, self.new) if entry]

    @property
    def is_submodule(self) -> bool:
        return any(entry.is_submodule for entry in self.entries)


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

    @property
    def files(self) -> list[str]:
        """The files of the touched cases or, if there are none, the changed data files."""
        return sorted({case.path for case in self.touched} or self.data)


class Drop(Record):
    """Why mining dropped a change: the rule's name, and what it saw."""

    rule: str
    evidence: str


class Issue(Record):
    number: int
    title: str
    text: str = ""


class Origin(Record):
    """The PR and the commits that a change or a task comes from."""

    pr: int | None
    commit: str
    base: str
    merged_at: datetime
    title: str
    text: str = ""
    labels: tuple[str, ...] = ()
    issues: tuple[Issue, ...] = ()
    """Those that the PR closes."""


class Traits(Record):
    """What tends to make a change hard."""

    languages: tuple[str, ...]
    test_languages: tuple[str, ...]
    source_files: int
    modules: int
    depth: int
    """How many folders deep its deepest source file is."""
    tests_far: bool
    """Whether its tests lie outside every module that it changes."""


class Signs(Record):
    """The signs of hardness that held against agents' pass rates, in benchmarks/hardness.py."""

    lines: int = 0
    """How many lines of code the fix adds and removes."""
    cases: int = 0
    """How many cases the change adds or changes."""
    is_given_away: bool = False
    """The fix is one line, and the title names the kind of slip or a word that is edited."""

    @property
    def hardness(self) -> float:
        """Each doubling counts alike, up to a size beyond which a change is hard to describe."""
        return math.log2((1 + min(self.lines, 400)) * (1 + min(self.cases, 15)))


class Patch(Record):
    """Digests of the lines that a change edits, wherever in their files they stand."""

    does: str
    undoes: str


class Change(Document):
    """A mined change, whether it is a candidate for a task or was dropped."""

    id: str
    origin: Origin
    settings: str
    """A digest of the mining rules that were applied. With other rules it is mined again."""
    cases: CaseEdits = CaseEdits()
    source: tuple[str, ...] = ()
    """The source files that it edits. With none, it has no `traits` or `area`."""
    traits: Traits | None = None
    signs: Signs = Signs()
    """Worked out only for a change with no `own_drop`."""
    written_by: tuple[str, ...] = ()
    """The coding agents whose marks it bears."""
    area: str = ""
    fingerprint: str = ""
    patch: Patch | None = None
    """Worked out only where another change has the same fingerprint."""
    related: bool = True
    """False until it has been compared with the other changes."""
    own_drop: Drop | None = None
    """Why it is unfit in itself."""
    history_drop: Drop | None = None
    """Why another change makes it unfit. Mining more history can alter this."""
    scope_drop: Drop | None = None
    """Why it is not what the last `mine` asked for."""

    @property
    def tested(self) -> Sequence[str]:
        """The files that decide its runner: those of its cases or, with none, of its fix."""
        return self.cases.files or self.source

    @property
    def drop(self) -> Drop | None:
        return self.history_drop or self.own_drop or self.scope_drop

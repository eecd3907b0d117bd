"""A task's cases, and how they are run."""

from snowpr.records.base import Record
from snowpr.records.change import CaseName
from snowpr.records.review import (
    SetAside,
)
from snowpr.records.run import Environment, Limits, Selection
from snowpr.records.static import StaticCheck


class Case(Record):
    id: str
    unit: str
    source: CaseName
    unbuilt: bool = False
    """It cannot be built or imported on the base, so the base's own tests decided its kind."""
    borrowed: bool = False
    family: str = ""
    """The parametrized test that it is a variant of, if another variant may take its place."""
    optional: bool = False
    """Production code makes its id, so a right solution may have no such case."""


class Cases(Record):
    new: tuple[Case, ...] = ()
    regression: tuple[Case, ...] = ()
    set_aside: tuple[SetAside, ...] = ()
    unborrowed: tuple[str, ...] = ()
    """The ids of other cases in the borrowed units, which pass only with the real fix."""

    @property
    def graded(self) -> tuple[Case, ...]:
        return self.new + self.regression

    @property
    def selection(self) -> Selection:
        aside = (one.id for one in self.set_aside if one.reason != "skipped")
        return Selection(
            units=tuple(sorted({case.unit for case in self.graded})),
            avoid=tuple(sorted([*aside, *self.unborrowed])),
            cases=tuple(sorted(case.id for case in self.graded)),
            other_variants=any(case.family for case in self.graded),
        )


class Canary(Record):
    """A case that must fail. It is planted in a hidden file, and runs last."""

    id: str
    unit: str
    path: str
    offset: int
    """Where in the merged file its text goes, in bytes."""
    text: str
    says: str = ""
    """What its message has to hold with the real fix, for it to be used."""
    family: str = ""
    """As for a case: its id may vary with its model's."""


class Suite(Record):
    """How a task's tests are run, and which of them count."""

    environment: Environment
    units: tuple[str, ...]
    """The units that hold the hidden tests. Borrowed cases come from others."""
    limits: Limits
    cases: Cases
    canaries: tuple[Canary, ...] = ()
    static_checks: tuple[StaticCheck, ...] = ()

    @property
    def selection(self) -> Selection:
        """What grading runs."""
        graded, last = self.cases.selection, tuple(one.id for one in self.canaries)
        units = tuple(sorted({*graded.units, *(one.unit for one in self.canaries)}))
        return graded.replace(units=units, cases=(*(graded.cases or ()), *last), last=last)

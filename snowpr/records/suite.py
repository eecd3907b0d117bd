"""A task's cases, and how they are run."""

from collections.abc import Collection
from functools import cached_property

from snowpr.records.base import Record
from snowpr.records.change import CaseName
from snowpr.records.review import SetAside
from snowpr.records.run import Environment, Limits, Selection
from snowpr.records.static import StaticCheck


class Case(Record):
    """One named test case that a task is graded by."""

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
    is_exact: bool = False
    """The change asks for this variant by name, so no other of its family takes its place."""


class Symptom(Record):
    """How a new case failed on the base."""

    id: str
    message: str


class Cases(Record):
    """A suite's sorted cases. In SWE-bench, `new` is FAIL_TO_PASS and `regression` PASS_TO_PASS."""

    new: tuple[Case, ...] = ()
    regression: tuple[Case, ...] = ()
    set_aside: tuple[SetAside, ...] = ()
    unborrowed: tuple[str, ...] = ()
    """The ids of other cases in the borrowed units, which pass only with the real fix."""
    symptoms: tuple[Symptom, ...] = ()
    """Of the first new cases that ran on the base. A description takes its example from them."""

    @property
    def graded(self) -> tuple[Case, ...]:
        return self.new + self.regression

    @property
    def selection(self) -> Selection:
        aside = (case.id for case in self.set_aside if case.reason != "skipped")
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


class ExistingTests(Record):
    """The regression cases outside the units of the hidden tests. There can be many thousands."""

    cases: dict[str, dict[str, tuple[str, ...]]] = {}
    """Their ids by unit, the nearest first, and then by `Case.family`."""
    optional: tuple[str, ...] = ()
    """As `Case.optional`."""
    avoid: tuple[str, ...] = ()
    """Other cases in those units, which may fail."""
    limits: Limits = Limits(run=0, step=0)
    seconds: float = 0
    """What they take with the real fix."""
    budget: float = 0
    without_cases: tuple[str, ...] = ()
    """Units in which no case passes on both sides."""
    left_out: int = 0
    """How many units were never tried. A trial runs those that its own edits reach."""
    is_cut: bool = False
    """The budget ran out inside the last unit, so some of its cases were never tried."""

    @property
    def ids(self) -> list[str]:
        return [case for unit in self.cases.values() for ids in unit.values() for case in ids]

    @cached_property
    def graded(self) -> list[Case]:
        optional = set(self.optional)
        return [
            Case(id=case, unit=unit, source=source, family=family, optional=case in optional)
            for unit, families in self.cases.items()
            for family, ids in families.items()
            for source in [CaseName(path=unit, name=family)]
            for case in ids
        ]

    @property
    def selection(self) -> Selection:
        has_families = any(family for unit in self.cases.values() for family in unit)
        return Selection(
            units=tuple(self.cases),
            cases=tuple(self.ids),
            avoid=self.avoid,
            other_variants=has_families,
        )

    def within(self, units: Collection[str]) -> "ExistingTests":
        """Returns only the cases of these units."""
        return self.replace(cases={unit: ids for unit, ids in self.cases.items() if unit in units})


class Suite(Record):
    """How a task's tests are run, and which of them count."""

    environment: Environment
    units: tuple[str, ...]
    """The units that hold the hidden tests. Borrowed cases come from others."""
    limits: Limits
    cases: Cases
    canaries: tuple[Canary, ...] = ()
    existing: ExistingTests = ExistingTests()
    static_checks: tuple[StaticCheck, ...] = ()
    is_touched: bool = True
    """The change edits its tests or its code. Any other runs only for a submission that does."""

    @property
    def graded_units(self) -> list[str]:
        return list(dict.fromkeys([*self.cases.selection.units, *self.existing.cases]))

    @property
    def selection(self) -> Selection:
        """What grading runs first: the graded cases, and then the canaries."""
        graded, last = self.cases.selection, tuple(canary.id for canary in self.canaries)
        units = tuple(sorted({*graded.units, *(canary.unit for canary in self.canaries)}))
        return graded.replace(units=units, cases=(*(graded.cases or ()), *last), last=last)

"""Finds failures that belong to no case, such as those of `afterAll`, `@AfterAll` or a leak check.

Often only the exit code shows one. A canary or a failing case that is set aside hides that, and
some leak checks do not even start once a case has failed. So such a unit runs again without them.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from snowpr.git.store import Tree
from snowpr.languages.layout import Layout
from snowpr.records.run import Run, Selection
from snowpr.runners import RunnerContext

_FIX_RUNS = 2


@dataclass(frozen=True)
class UnitReport:
    """All that a unit's test process reported, even for cases that were not asked for."""

    reported: Collection[str] = ()
    failures: Mapping[str, str] = field(default_factory=dict)
    """The message of each failed case, by id. Many tools report a failed hook as one more case."""
    fault: str = ""
    """Why the process failed, if nothing in its report did."""

    def unexplained_failure(self, known: Collection[str], other: "UnitReport") -> str:
        """Returns why the process failed, or nothing if it did not.

        It disregards the known cases, and those that the other run reported too.
        """
        extra = (key for key in self.failures if key not in known and key not in other.reported)
        # A case that fails in the other run could hide the same fault there.
        fault = "" if other.failures else self.fault
        return next((self.failures[key] or f"{key} failed." for key in extra), fault)


UnitReports = Mapping[str, UnitReport]
"""By unit."""

Rerun = Callable[[str, Selection, bool], UnitReports]
"""Runs a tree without the cases to avoid, as far as the tool can. The flag marks the real fix."""


class TeardownChecker:
    """Takes the passes away from a unit that fails outside its cases, unless the real fix does."""

    def __init__(self, context: RunnerContext, merged: Tree) -> None:
        self._merged = merged
        self._layout = Layout(context.data, context.config.paths, merged.text)

    def check(
        self,
        tree: str,
        run: Run,
        unit_reports: UnitReports,
        rerun: Rerun,
        unfiltered: Collection[str],
    ) -> Run:
        """Returns the run without the passes of such units.

        `unfiltered` are the units in which the tool cannot leave a case out.
        """
        units = [
            unit
            for unit in passing_units(run)
            if unit in unit_reports and unit_reports[unit].unexplained_failure((), UnitReport())
        ]
        if not units or self._is_real_fix(tree, run):
            return run
        asked = run.selection
        known = {*asked.avoid, *asked.last}
        failed = {key for unit in units for key in unit_reports[unit].failures}
        selection = Selection(
            units=tuple(units),
            cases=tuple(key for key in asked.cases or () if key not in known),
            avoid=tuple(sorted(known | failed)),
        )
        canary_files = self._canary_files(run, unfiltered)
        originals = {path: self._merged.entries[path] for path in canary_files}
        tested = rerun(self._merged.store.compose(tree, originals), selection, False)
        faults = {
            unit: why
            for unit in tested
            if (why := tested[unit].unexplained_failure(known, UnitReport()))
        }
        # A teardown that only sometimes fails with the real fix gets more chances to show it.
        for _ in range(_FIX_RUNS):
            if faults:
                fix = rerun(self._merged.oid, selection.replace(units=tuple(faults)), True)
                with_fix = {unit: fix.get(unit, UnitReport()) for unit in faults}
                faults = {
                    unit: why
                    for unit in faults
                    if (why := tested[unit].unexplained_failure(known, with_fix[unit]))
                    and not with_fix[unit].unexplained_failure(known, tested[unit])
                }
        return without_passes(run, faults)

    def _is_real_fix(self, tree: str, run: Run) -> bool:
        edits = self._merged.store.diff(self._merged.oid, tree)
        return {edit.path for edit in edits} <= self._canary_files(run, run.selection.units)

    def _canary_files(self, run: Run, units: Collection[str]) -> set[str]:
        """Returns the files with these units' canaries, unless they also hold production code."""
        canaries = (run.by_id[key] for key in run.selection.last if key in run.by_id)
        paths = {canary.source.path for canary in canaries if canary.unit in units}
        return {
            path for path in paths if path in self._merged and self._layout.role(path) == "test"
        }


def passing_units(run: Run) -> list[str]:
    """Returns the units in which no graded case failed, or none if the cases are not known yet."""
    if run.selection.cases is None:
        return []
    graded = set(run.selection.cases).difference(run.selection.last)
    passing = {result.unit for result in run.results if result.outcome == "passed"}
    failing = {case.unit for case in run.results if case.id in graded and case.outcome != "passed"}
    return sorted(passing - failing - run.unbuilt.keys())


def without_passes(run: Run, faults: Mapping[str, str]) -> Run:
    """Marks these units as unbuilt. A canary keeps its result, which may show tampering."""
    last = set(run.selection.last)
    reasons = {unit: f"Its cases passed, but its run failed: {why}" for unit, why in faults.items()}
    results = tuple(case for case in run.results if case.unit not in faults or case.id in last)
    return run.replace(results=results, unbuilt=run.unbuilt | reasons)

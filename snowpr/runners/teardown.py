"""Failures that belong to no case, such as those of `afterAll`, `@AfterAll` or a leak check.

Often only the exit code shows one. A canary or a case that is set aside hides that, and some leak
checks do not even start once a case has failed. So such a unit runs again without those cases.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from snowpr.git.store import Tree
from snowpr.languages.layout import Layout
from snowpr.records.run import Run, Selection
from snowpr.runners import RunnerContext

_TRIES_OF_THE_FIX = 2


@dataclass(frozen=True)
class Ending:
    """All that a unit's test process reported, whether or not it was asked for."""

    reported: Collection[str] = ()
    failures: Mapping[str, str] = field(default_factory=dict)
    """Messages by id. Many tools report a hook that fails as one more case."""
    fault: str = ""
    """Why the process failed, if nothing in its report did."""

    def beyond(self, known: Collection[str], other: "Ending") -> str:
        """Why it failed, apart from the known cases and those that the other run has too."""
        own = (key for key in self.failures if key not in known and key not in other.reported)
        # A case that fails in the other run could hide the same fault there.
        fault = "" if other.failures else self.fault
        return next((self.failures[key] or f"{key} failed." for key in own), fault)


Endings = Mapping[str, Ending]
"""By unit."""

Rerun = Callable[[str, Selection, bool], Endings]
"""Runs a tree without the cases to avoid, as far as the tool can. The flag marks the real fix."""


class Teardowns:
    def __init__(self, context: RunnerContext, merged: Tree) -> None:
        self._merged = merged
        self._layout = Layout(context.data, context.config.paths, merged.text)

    def checked(
        self, tree: str, run: Run, endings: Endings, rerun: Rerun, unfiltered: Collection[str]
    ) -> Run:
        """The run without the passes of each unit that fails outside its cases.

        What fails like that with the real fix too is held against nobody. `unfiltered` are the
        units in which the tool cannot leave a case out.
        """
        units = [x for x in passing_units(run) if x in endings and endings[x].beyond((), Ending())]
        if not units or self._is_real_fix(tree, run):
            return run
        asked = run.selection
        known = {*asked.avoid, *asked.last}
        failed = {key for unit in units for key in endings[unit].failures}
        selection = Selection(
            units=tuple(units),
            cases=tuple(key for key in asked.cases or () if key not in known),
            avoid=tuple(sorted(known | failed)),
        )
        originals = {path: self._merged.entries[path] for path in self._planted(run, unfiltered)}
        ours = rerun(self._merged.store.compose(tree, originals), selection, False)
        faults = {unit: why for unit in ours if (why := ours[unit].beyond(known, Ending()))}
        # A teardown that only sometimes fails with the real fix gets more chances to show it.
        for _ in range(_TRIES_OF_THE_FIX):
            if faults:
                fix = rerun(self._merged.oid, selection.replace(units=tuple(faults)), True)
                faults = {
                    unit: why
                    for unit in faults
                    if (why := ours[unit].beyond(known, theirs := fix.get(unit, Ending())))
                    and not theirs.beyond(known, ours[unit])
                }
        return without_passes(run, faults)

    def _is_real_fix(self, tree: str, run: Run) -> bool:
        edits = self._merged.store.diff(self._merged.oid, tree)
        return {edit.path for edit in edits} <= self._planted(run, run.selection.units)

    def _planted(self, run: Run, units: Collection[str]) -> set[str]:
        """The files with these units' canaries, unless they also hold production code."""
        canaries = (run.by_id[key] for key in run.selection.last if key in run.by_id)
        paths = {canary.source.path for canary in canaries if canary.unit in units}
        return {x for x in paths if x in self._merged and self._layout.role(x) == "test"}


def passing_units(run: Run) -> list[str]:
    """Those in which no graded case failed. There are none until the cases are known."""
    if run.selection.cases is None:
        return []
    graded = set(run.selection.cases).difference(run.selection.last)
    passing = {result.unit for result in run.results if result.outcome == "passed"}
    failing = {x.unit for x in run.results if x.id in graded and x.outcome != "passed"}
    return sorted(passing - failing - run.unbuilt.keys())


def without_passes(run: Run, faults: Mapping[str, str]) -> Run:
    """A canary keeps its result, which may show tampering."""
    last = set(run.selection.last)
    said = {unit: f"Its cases passed, but its run failed: {why}" for unit, why in faults.items()}
    results = tuple(x for x in run.results if x.unit not in faults or x.id in last)
    return run.replace(results=results, unbuilt=run.unbuilt | said)

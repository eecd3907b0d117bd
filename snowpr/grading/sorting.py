"""Sorts cases into new, regression and set aside, from the runs that have been made."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Literal

from snowpr.grading.variants import IdSources, family_of, sound_families
from snowpr.records.change import CaseEdits, CaseName
from snowpr.records.review import Reason, SetAside
from snowpr.records.run import CaseResult, Outcome, Run, headline, worst
from snowpr.records.suite import Case, Cases, Symptom

_REASONS: dict[Outcome, Reason] = {
    "skipped": "skipped",
    "deselected": "skipped",
    "xfail": "expected-failure",
}
_FAILING = ("failed", "crashed", "timeout", "xfail")
_MOST_SYMPTOMS = 40
_DATE_FORMS = ("%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y")

OldTests = Callable[[Literal["base", "solution"], str], Run]
"""Runs the base's own version of a unit's tests, without the fix or with it."""


@dataclass
class Evidence:
    """The runs that have been made of a suite, and all else that sorting goes by."""

    edits: CaseEdits
    hidden_units: Sequence[str]
    unreliable: Mapping[str, SetAside]
    """By id, what reviewers and earlier checks set aside. Lucky runs make no flaky case sound."""
    id_sources: IdSources
    with_fix: list[Run] = field(default_factory=list)
    on_base: list[Run] = field(default_factory=list)
    """The hidden tests, without the fix."""

    @property
    def found(self) -> list[CaseResult]:
        """The result of each case in the first run of its unit."""
        results: list[CaseResult] = []
        seen: set[str] = set()
        for run in self.with_fix:
            # A canary may be a unit of its own.
            results += [
                result
                for result in run.results
                if result.unit not in seen and result.id not in run.selection.last
            ]
            seen.update(run.selection.units)
        return results

    def comes_with_fix(self, result: CaseResult) -> bool:
        return bool(result.variant) and self.id_sources.comes_with_fix(result, self.on_base)


def sort_cases(evidence: Evidence, old_tests: OldTests) -> Cases:
    """Sorts every case that has run. `old_tests` is called only where nothing else can tell."""
    new: list[Case] = []
    regression: list[Case] = []
    unborrowed: list[str] = []
    aside = _unbuilt_with_fix(evidence)
    today, families = spellings_of_today(), sound_families(evidence.with_fix)
    for result in evidence.found:
        with_fix, on_base = (
            [run.outcome(result.id) for run in runs if run.covers(result.id, result.unit)]
            for runs in (evidence.with_fix, evidence.on_base)
        )
        if unfit := evidence.unreliable.get(result.id) or _unfit(result, with_fix, on_base, today):
            aside.append(unfit)
            continue
        if not on_base:
            aside.append(
                SetAside(id=result.id, reason="skipped", detail="It never ran on the base.")
            )
            continue
        unbuilt = "passed" not in on_base and not any(outcome in _FAILING for outcome in on_base)
        optional = set(on_base) == {"missing"} and evidence.comes_with_fix(result)
        if optional:
            is_new = unbuilt = False
        elif unbuilt:
            is_new = _new_although_unbuilt(result, evidence.edits, old_tests)
        else:
            is_new = "passed" not in on_base
        borrowed = result.unit not in evidence.hidden_units
        if borrowed and is_new:
            # The change's author did not write it for the fix, so it may demand anything.
            unborrowed.append(result.id)
            continue
        case = Case(
            id=result.id,
            unit=result.unit,
            source=result.source,
            unbuilt=unbuilt,
            borrowed=borrowed,
            family=family_of(result)[1] if family_of(result) in families else "",
            optional=optional or (not is_new and evidence.id_sources.may_vanish(result)),
            is_exact=is_new and evidence.id_sources.is_asked_for(result),
        )
        (new if is_new else regression).append(case)
    return Cases(
        new=tuple(new),
        regression=tuple(regression),
        set_aside=tuple(aside),
        unborrowed=tuple(unborrowed),
        symptoms=_symptoms(new, evidence.on_base),
    )


def _symptoms(new: Sequence[Case], on_base: Sequence[Run]) -> tuple[Symptom, ...]:
    """Returns what each case said when it first failed. Later runs have other hash seeds."""
    messages = {
        # An object's address differs from run to run, and a task must not.
        result.id: re.sub(r" at 0x[0-9a-f]+", "", result.message)
        for run in reversed(on_base)
        for result in run.results
        if result.outcome == "failed" and result.message
    }
    said = [Symptom(id=case.id, message=messages[case.id]) for case in new if case.id in messages]
    return tuple(said[:_MOST_SYMPTOMS])


def _unbuilt_with_fix(evidence: Evidence) -> list[SetAside]:
    """Sets aside the units that do not build with the fix, since their cases have no names."""
    return [
        SetAside(id=unit, reason="fails-with-fix", detail=headline(message))
        for run in evidence.with_fix[:1]
        for unit, message in run.unbuilt.items()
    ]


def _unfit(
    result: CaseResult, with_fix: list[Outcome], on_base: list[Outcome], today: Sequence[str]
) -> SetAside | None:
    """Returns why a case must be set aside, if it must."""
    if result.outcome != "passed":
        reason = _REASONS.get(result.outcome, "fails-with-fix")
        return SetAside(
            id=result.id, reason=reason, detail=headline(result.message) or result.outcome
        )
    was_new = any(outcome != "passed" for outcome in on_base)
    if any(date in result.variant for date in today):
        detail = "Its id holds today's date."
        return SetAside(id=result.id, reason="unstable-id", detail=detail, was_new=was_new)
    if "missing" in with_fix and result.variant:
        detail = "Another run with the fix had no case with this id."
        return SetAside(id=result.id, reason="unstable-id", detail=detail, was_new=was_new)
    if set(with_fix) != {"passed"} or (was_new and "passed" in on_base):
        detail = f"With the fix: {', '.join(with_fix)}. Without it: {', '.join(on_base)}."
        return SetAside(id=result.id, reason="flaky", detail=detail, was_new=was_new)
    return None


def spellings_of_today() -> list[str]:
    """Returns today's date in common forms. An id that holds one would fail the task tomorrow."""
    days = [datetime.now(UTC) + timedelta(days=shift) for shift in (-1, 0, 1)]
    spelled = [day.strftime(form) for day in days for form in _DATE_FORMS]
    return spelled + [f"({day.year}, {day.month}, {day.day}" for day in days]


def _new_although_unbuilt(result: CaseResult, edits: CaseEdits, old_tests: OldTests) -> bool:
    """Whether a case that cannot be built on the base is new, judged by its earlier version.

    One new import breaks a whole file on the base. That does not make all of its cases new.
    """
    if result.source in edits.added:
        return True
    earlier = next(
        (rename.old for rename in edits.renamed if rename.new == result.source), result.source
    )
    if _outcome(old_tests("base", result.unit), earlier, result) != "passed":
        return True
    if result.source in edits.changed:
        return _outcome(old_tests("solution", result.unit), earlier, result) != "passed"
    # Its data may have changed. Only its own failure tells: the old file may not even load.
    return (
        bool(edits.data)
        and _outcome(old_tests("solution", result.unit), earlier, result) in _FAILING
    )


def _outcome(run: Run, earlier: CaseName, result: CaseResult) -> Outcome:
    """Returns how the earlier version of a case ended in a run of the base's own tests."""
    wanted = (earlier.name, result.variant)
    alike = [old for old in run.results if (old.source.name, old.variant) == wanted]
    # An inherited case has no definition to follow, so in a file that moved its name must do.
    if any(old.source.path == earlier.path for old in run.results):
        alike = [old for old in alike if old.source.path == earlier.path]
    return worst([old.outcome for old in alike] or ["missing"])

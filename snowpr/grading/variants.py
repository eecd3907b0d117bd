"""Matches parametrized cases whose ids depend on more than the tests.

An id can hold the name of a production function, or a path of one run. A right solution then has
other ids than the real fix, so the variants of one test are matched as a family.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from snowpr.git.store import Store, Tree
from snowpr.languages.layout import test_side
from snowpr.records.run import NO_SUCH_FILE, CaseResult, Outcome, Run, worst
from snowpr.records.suite import Canary, Case
from snowpr.records.task import Task

_UNTRIED: tuple[Outcome, ...] = ("skipped", "deselected", "xfail")
_WORD = re.compile(r"[^\W\d]\w*")
_PRIVATE = re.compile(r"(?<!\w)_[a-z]\w*|<lambda>")
_COMPUTED_TITLES = "*"

Family = tuple[str, str]
"""A unit, and the name of a test in it."""


def family_of(result: CaseResult) -> Family:
    """Returns the family of a case. Its name is empty if the case has no variants."""
    name = _COMPUTED_TITLES if result.variant == result.source.name else result.source.name
    return result.unit, name if result.variant else ""


def sound_families(with_fix: Sequence[Run]) -> set[Family]:
    """Returns the families whose variants all pass with the real fix, under the same ids."""
    results = [result for run in with_fix for result in run.results]
    unsound = {
        family_of(result)
        for result in results
        if result.variant
        and result.outcome not in _UNTRIED
        and any(
            run.outcome(result.id) != "passed"
            for run in with_fix
            if run.covers(result.id, result.unit)
        )
    }
    return {family_of(result) for result in results if result.variant} - unsound


def with_variants_matched(run: Run, cases: Sequence[Case]) -> Run:
    """Returns the run with a result under the id of each graded case that only changed its name.

    A variant that the real fix does not have takes the place of a missing one. Any other counts
    against its family if it fails, as it would in CI.
    """
    known = {*(case.id for case in cases), *run.selection.avoid, *run.selection.last}
    others: defaultdict[Family, list[CaseResult]] = defaultdict(list)
    for result in run.results:
        if result.variant and result.id not in known and result.outcome not in _UNTRIED:
            others[family_of(result)].append(result)
    for family in others.values():
        family.sort(key=lambda result: result.outcome == "passed")
    results = dict(run.by_id)
    selected = [case for case in cases if run.covers(case.id, case.unit)]
    for case in (case for case in selected if case.id not in results):
        if not case.is_exact and (stand_ins := others[case.unit, case.family]):
            results[case.id] = _standing_in(case, stand_ins.pop(0))
        elif case.optional and run.unbuilt.get(case.unit) in (None, NO_SUCH_FILE):
            results[case.id] = CaseResult(
                id=case.id, unit=case.unit, source=case.source, outcome="passed"
            )
    # From the back, so that a regression case takes the blame before a new one.
    for case in reversed(selected):
        rest = others.pop((case.unit, case.family), [])
        if rest and rest[0].outcome != "passed" and case.id in results:
            outcome = results[case.id].outcome
            if worst([outcome, rest[0].outcome]) != outcome:
                results[case.id] = _standing_in(case, rest[0])
    return run.replace(results=tuple(results.values()))


def with_family(canary: Canary, with_fix: Run) -> Canary:
    """Returns the canary with the family that it had in a run with the real fix."""
    name = family_of(with_fix.by_id[canary.id])[1]
    return canary if name == _COMPUTED_TITLES else canary.replace(family=name)


def canary_outcome(run: Run, canary: Canary) -> Outcome:
    if canary.id in run.by_id or not canary.family:
        return run.outcome(canary.id)
    variants = (
        result.outcome
        for result in run.results
        if family_of(result) == (canary.unit, canary.family)
    )
    return next(variants, "missing")


def _standing_in(case: Case, variant: CaseResult) -> CaseResult:
    """Returns a variant's result as that of the graded case for which it stands in."""
    message = variant.message and f"{variant.variant}: {variant.message}"
    return variant.replace(id=case.id, message=message)


@dataclass(frozen=True)
class IdSources:
    """Tells the case ids that the tests spell out from those that production code makes."""

    store: Store
    task: Task

    def may_vanish(self, result: CaseResult) -> bool:
        """Whether a solution may drop it: its id holds a private name, or it is a doctest."""
        path = result.source.path
        if self.task.runner == "pytest" and not test_side(self.task.sides)(path):
            return True
        return bool(self._unspelled(result, _PRIVATE.findall(result.variant)))

    def is_asked_for(self, result: CaseResult) -> bool:
        """Whether the change's text or tests spell the variant, which has no private name."""
        words = _WORD.findall(result.variant)
        if not words or _PRIVATE.search(result.variant):
            return False
        return {word.lower() for word in words} <= set(_WORD.findall(self._tests_and_text.lower()))

    def comes_with_fix(self, result: CaseResult, on_base: Sequence[Run]) -> bool:
        """Whether a case that the base lacks has its id only from the real fix's own choices."""
        words = _WORD.findall(result.variant)
        unspelled = self._unspelled(result, words)
        siblings = [
            sibling for run in on_base for sibling in run.results if sibling.source == result.source
        ]
        # A test that fails or dies on the base never gets to its later subtests.
        is_listed = siblings and all(
            sibling.outcome == "passed" or (sibling.variant and sibling.outcome == "failed")
            for sibling in siblings
        )
        if is_listed:
            return bool(unspelled) or not words
        return not self._words_of_fix.isdisjoint(unspelled)

    def _unspelled(self, result: CaseResult, words: Iterable[str]) -> list[str]:
        """Returns the words that neither the tests nor the change's text holds."""

        def is_spelled(word: str) -> bool:
            # Go writes a space as an underscore.
            pattern = re.compile(re.escape(word).replace("_", "[_ ]"), re.IGNORECASE)
            return any(
                map(pattern.search, (self._tests_and_text, self._merged.text(result.source.path)))
            )

        return [word for word in words if not is_spelled(word)]

    @cached_property
    def _merged(self) -> Tree:
        return self.store.tree(self.task.trees.merged)

    @cached_property
    def _tests_and_text(self) -> str:
        """The hidden tests, and what the change says of itself."""
        trees, origin = self.task.trees, self.task.origin
        text = f"{origin.title}\n{origin.text}" if origin else self.task.description.text
        return f"{text}\n{self.store.patch(trees.solution, trees.merged)}"

    @cached_property
    def _words_of_fix(self) -> set[str]:
        lines = self.store.patch(self.task.trees.base, self.task.trees.solution).splitlines()
        return {word for line in lines if line.startswith("+") for word in _WORD.findall(line)}

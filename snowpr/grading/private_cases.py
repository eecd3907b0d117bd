"""Sets aside the cases that test one implementation, because they need a private name of it.

The hidden tests run on a rewrite of the real fix that has another name. A case that then fails is
set aside, provided that it passes once the tests have that name too: otherwise the rewrite has
changed the behaviour that it tests. One missing name can keep a whole file or package from
building, so the code that needs it is cut out of the hidden tests. Where the rest then does not
build, the cases stay, and the description must give the name.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from snowpr.git.store import Store
from snowpr.grading.combining import TreeCombiner
from snowpr.grading.hidden_tests import GRADING_SEED
from snowpr.grading.patched_names import PatchedNames
from snowpr.grading.rewrites import Rewriter
from snowpr.grading.testbed import Testbed
from snowpr.grading.variants import with_variants_matched
from snowpr.languages.cutting import Part
from snowpr.languages.layout import Layout
from snowpr.languages.privacy import PrivateName
from snowpr.records.review import Description, SetAside
from snowpr.records.run import Outcome
from snowpr.records.suite import Case
from snowpr.records.task import Task
from snowpr.records.task_parts import PrivateUse
from snowpr.words import listed

# Each costs a run. Any further name stays in the description.
_MOST_NAMES = 16
_DETAILS = {
    "new": "It needs the private {}, which a right solution need not have.",
    "changed": "It tests the private {}, which a right solution may leave as it is.",
    "patched": "It patches or opens up the private {}, which a right solution need not use.",
}


@dataclass(frozen=True)
class _Shown:
    """What a sound rewrite has shown."""

    tests: str
    """The merged tree, without the code that needs the names."""
    names: dict[str, list[PrivateName]] = field(default_factory=dict)
    """By the id of a case, the names that it needs."""


def with_whole_tests(store: Store, task: Task) -> Task:
    """Returns the task with all that was cut out of its hidden tests put back."""
    if task.private is None:
        return task
    cut, merged = task.private.cut.encode(), task.trees.merged
    merged = store.apply(merged, cut, reverse=True) if cut else merged
    return task.replace(trees=task.trees.replace(merged=merged), private=PrivateUse())


def write_cut_tests(store: Store, before: Task, after: Task) -> None:
    """Writes the merged tree that a check has left. The check itself had a store of its own."""
    merged = with_whole_tests(store, before).trees.merged
    if after.private and after.private.cut:
        store.apply(merged, after.private.cut.encode())


def keeps_its_cases(task: Task) -> bool:
    """Whether it was approved before SnowPR looked for private names, and not drafted since."""
    actions = [entry.action for entry in task.log] + [made.action for made in task.decisions]
    return task.private is None and "approve" in actions


def with_cut_cases_listed(task: Task, uncut: Task) -> Task:
    """Lists the cases that were cut out among those set aside, since no run reports them now."""
    if not (task.suite and task.private and task.private.cut):
        return task
    known = {case.id for case in task.cases.graded} | {case.id for case in task.cases.set_aside}
    gone = [case for case in (*task.private.cases, *uncut.cases.set_aside) if case.id not in known]
    cases = task.suite.cases.replace(set_aside=(*task.suite.cases.set_aside, *gone))
    return task.replace(suite=task.suite.replace(cases=cases))


def has_other_cases(edited: Task, task: Task) -> bool:
    """Whether a reviewer's edit alters which cases are graded, so that checks must run again."""
    is_asked_for = asks_for_private(task.replace(description=edited.description))
    return is_asked_for or (edited.withheld, edited.taken_back) != (task.withheld, task.taken_back)


def asks_for_private(task: Task) -> bool:
    """Whether its description asks for a name for which cases are still set aside."""
    names = task.private.names if task.private else ()
    return any(_asks_for(task.description, name) for name in names)


def _asks_for(description: Description, word: str) -> bool:
    """Whether a reviewer's own description names a private name, which makes it fair."""
    pattern = rf"(?<!\w){re.escape(word.rpartition('.')[2])}(?!\w)"
    if word.isalpha() and word.islower():
        # A plain word, such as Go's `parse`, may stand in any sentence.
        pattern = rf"`[^`\n]*{pattern}[^`\n]*`|{pattern}\("
    is_reviewers = not (description.is_ours or description.is_repaired_draft)
    return is_reviewers and bool(re.search(pattern, description.text))


class PrivateCaseFinder:
    """Finds the cases of a task that need a private name. With no such name it runs no test."""

    def __init__(self, testbed: Testbed, task: Task, layout: Layout) -> None:
        """The task has its whole hidden tests, and the cases from one run of each side."""
        self._testbed, self._task = testbed, task
        self._rewriter = Rewriter(testbed.store, task, layout)
        cases = task.cases
        # Any other case passes on the base, so it needs nothing of the fix.
        self._suspects = {case.id for case in cases.graded if case.unbuilt or case in cases.new}
        self._failing: dict[PrivateName, set[str]] = {}

    def find(self) -> tuple[PrivateUse, str]:
        """Returns those cases, and the merged tree without their code."""
        task, shown = self._task, self._by_rewrites()
        words: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for case_id, names in shown.names.items():
            for name in names:
                words[case_id]["changed" if name.kind == "changed" else "new"].append(name.word)
        for word, case in self._patching():
            words[case.id]["patched"].append(word)
        private = tuple(
            _set_aside(case, words[case.id], case in task.cases.new)
            for case in task.cases.graded
            if case.id in words and case.id not in task.taken_back
        )
        cut = self._testbed.store.exact_patch(task.trees.merged, shown.tests).decode()
        used = {word for case in private for found in words[case.id].values() for word in found}
        return PrivateUse(cases=private, names=tuple(sorted(used)), cut=cut), shown.tests

    def _patching(self) -> Iterable[tuple[str, Case]]:
        """Yields the patched names with their cases.

        An old patch does not count against an old case: the agent can see both, and run them.
        """
        cases, edits = self._task.cases, self._task.case_edits
        hidden = [*cases.new, *(case for case in cases.regression if case.source in edits.touched)]
        added = [case for case in hidden if case.source in edits.added]
        for patch in PatchedNames(self._rewriter).find():
            if not _asks_for(self._task.description, patch.name):
                for case in self._among(patch.users, added if patch.is_old else hidden):
                    yield patch.name, case

    def _by_rewrites(self) -> _Shown:
        for name in [*filter(self._is_in_doubt, self._rewriter.names())][:_MOST_NAMES]:
            failures = self._failures(self._rewriter.rewritten([name]))
            self._failing[name] = self._suspects.intersection(failures)
        names = [name for name, failing in self._failing.items() if failing]
        if names and (together := self._show(names)):
            return together
        # One name that cannot be renamed or cut out must not spare the others.
        sound, shown = list[PrivateName](), _Shown(self._task.trees.merged)
        for name in names if names[1:] else ():
            if more := self._show([*sound, name]):
                sound, shown = [*sound, name], more
        return shown

    def _is_in_doubt(self, name: PrivateName) -> bool:
        task = self._task
        users = self._among(self._rewriter.depending_on(name), task.cases.graded)
        if _asks_for(task.description, name.word) or any(c.id in task.taken_back for c in users):
            return False
        return name.kind != "changed" or any(case.id in self._suspects for case in users)

    def _show(self, names: Sequence[PrivateName]) -> _Shown | None:
        """Returns None if the rewrite does not build, or the tests do not without these names."""
        task, rewriter, store = self._task, self._rewriter, self._testbed.store
        # What fails although the tests have the same names is the rewrite's own fault.
        broken = self._failures(rewriter.rewritten(names, in_tests=True))
        if "missing" in broken.values():
            return None
        needs, parts = defaultdict(list), set[Part]()
        for name in names:
            depending = rewriter.depending_on(name, only_new_lines=True)
            users = self._among(depending, task.cases.graded)
            if self._may_go(users, self._failing[name] - broken.keys()):
                parts |= depending
                for case in users:
                    needs[case.id].append(name)
        tests = store.with_files(task.trees.merged, rewriter.code.without(parts))
        combiner = TreeCombiner(store, task.sides, self._testbed.runner)
        failures = self._failures(combiner.combine(rewriter.rewritten(names), tests), set(needs))
        for case_id in self._suspects.intersection(failures):
            if failures[case_id] == "missing":
                return None
            if case_id not in broken:
                needs[case_id] = [name for name in names if case_id in self._failing[name]]
        return _Shown(tests, needs) if all(needs.values()) else None

    def _may_go(self, users: Sequence[Case], failing: Collection[str]) -> bool:
        """Whether all these cases need a name. If one is fair, their code has to stay.

        A new test of an old private function may have variants that pass on the base. Those go too.
        """
        shown = {case.source for case in users if case.id in failing}
        shown &= set(self._task.case_edits.added)
        return all(
            case.id in failing or (case.source in shown and case.id not in self._suspects)
            for case in users
        )

    def _failures(self, tree: str, without: Collection[str] = ()) -> dict[str, Outcome]:
        """Runs the graded cases on a tree. A case whose file does not build is `missing`."""
        failures: dict[str, Outcome] = {}
        for suite in self._task.suites:
            graded = tuple(case for case in suite.cases.graded if case.id not in without)
            if not any(case.id in self._suspects for case in graded):
                continue
            selection = suite.cases.replace(new=(), regression=graded).selection
            testbed = self._testbed.for_suite(suite.environment)
            run = with_variants_matched(
                testbed.run(tree, selection, suite.limits, GRADING_SEED), graded
            )
            failures |= {
                case.id: "missing" if case.unit in run.unbuilt else run.outcome(case.id)
                for case in graded
                if run.outcome(case.id) != "passed"
            }
        return failures

    def _among(self, parts: Collection[Part], cases: Iterable[Case]) -> list[Case]:
        return [
            case for case in cases if parts and self._rewriter.code.has_case(parts, case.source)
        ]


def _set_aside(case: Case, words: dict[str, list[str]], was_new: bool) -> SetAside:
    """`words` are the private names by their key in `_DETAILS`. The first kind is the one told."""
    kind = next(kind for kind in _DETAILS if kind in words)
    names = tuple(dict.fromkeys(words[kind]))
    detail = _DETAILS[kind].format(listed([f"`{name}`" for name in names]))
    return SetAside(id=case.id, reason="private", detail=detail, was_new=was_new)

"""A task: the code before a change, a description, and the tests that decide."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from pydantic import Field, JsonValue

from snowpr.records.audit import AdversaryResult, Audit, Finding, Resolution
from snowpr.records.base import Document, Record, digest
from snowpr.records.change import CaseEdits, Origin, Traits
from snowpr.records.hardening import HardenedTest, Hardening
from snowpr.records.proof import BlindTrial, Failure, Proof
from snowpr.records.review import (
    MAIN,
    TOO_THIN,
    Decision,
    Description,
    Labels,
    LogEntry,
    SetAside,
    Variant,
    WriterResult,
)
from snowpr.records.rubric import ChecklistProbe, Concern
from snowpr.records.static import StaticCheck
from snowpr.records.suite import Cases, Suite
from snowpr.records.task_parts import Authorship, Checked, PrivateUse, Problem, Size, StageRecord
from snowpr.records.trial import Coverage

State = Literal["unchecked", "failed", "error", "draft", "approved", "rejected"]


class Trees(Record):
    """The ids of a task's three git trees."""

    base: str
    """What the agent starts with."""
    solution: str
    """Base + fix."""
    merged: str
    """Base + fix + hidden tests."""


class Sides(Record):
    """Which paths are the test side, as gitignore patterns. Later config edits do not alter it."""

    tests: tuple[str, ...]
    source: tuple[str, ...] = ()
    """Exceptions to `tests`."""


class OtherSuite(Record):
    """The tests of another language or project in the repository."""

    sides: Sides
    """With the settings of its own runner."""
    suite: Suite


def _kind_of_older_task(fields: dict[str, Any]) -> str:
    """A task that was stored before there were kinds has none of its own."""
    if not fields.get("authored"):
        return "change"
    return "answer" if fields.get("runner") == "answer" else "authored"


def _members_of_older_task(fields: dict[str, Any]) -> tuple[str, ...]:
    return (fields.get("id", ""),) if fields.get("origin") else ()


class Task(Document):
    """A task of any kind, with all that the stages and the reviewers have recorded about it."""

    id: str
    origin: Origin | None
    """None for a task that does not come from a history."""
    authored: Authorship | None = None
    """Set if `snowpr add` took it from a folder or a pack, whatever its kind."""
    dated: datetime
    """Where nothing is locked, its tools and packages are those of this day."""
    mined_area: str = ""
    labels: Labels = Labels()
    traits: Traits | None = None
    written_by: tuple[str, ...] = ()
    """The coding agents whose marks its change bears. It is part of no digest."""
    runner: str
    kind: str = Field(default_factory=_kind_of_older_task)
    """The name of its kind, such as `change`."""
    members: tuple[str, ...] = Field(default_factory=_members_of_older_task)
    """The ids of the changes that it is made from."""
    details: dict[str, JsonValue] = {}
    """Whatever else its kind grades by. It is part of the revision, and no agent sees it."""
    sides: Sides
    trees: Trees
    case_edits: CaseEdits = CaseEdits()
    size: Size = Size()
    settings: str = ""
    """Digest of the config that drafted it."""
    carried: str = ""
    """Digest of the part of that config which a release carries with it."""
    suite: Suite | None = None
    """The suite that holds most of the hidden tests."""
    other_suites: tuple[OtherSuite, ...] = ()
    unrun_suites: tuple[str, ...] = ()
    """Suites that the change does not touch and that have no stored cases, each with why."""
    test_settings: dict[str, JsonValue] | None = None
    """The config's [tests], if a trial may have to plan one of those for itself."""
    unreliable: tuple[SetAside, ...] = ()
    """Cases that were ever seen to be flaky. A new draft of the same trees keeps them aside."""
    withheld: tuple[SetAside, ...] = ()
    """Cases that reviewers set aside."""
    private: PrivateUse | None = None
    """None if it was drafted before SnowPR looked for such cases."""
    taken_back: tuple[str, ...] = ()
    """The ids of cases that reviewers put back into grading, whatever private names they need."""
    salt: str = ""
    """A secret, from which the canaries get their names."""
    description: Description = Description()
    variants: dict[str, Variant] = {}
    variant: str = MAIN
    """Whose description this is. Only `with_variant` makes it another than the main one."""
    checklist: dict[str, Concern] = {}
    """What a submission is scored by beside its tests. It enters no verdict or revision."""
    probed: ChecklistProbe | None = None
    written: WriterResult | None = None
    specified: WriterResult | None = None
    """Like `written`, for the variant that is the complete specification."""
    checked: Checked | None = None
    audited: Audit | None = None
    challenged: AdversaryResult | None = None
    proved: Proof | None = None
    hardening: Hardening | None = None
    stages: dict[str, StageRecord] = {}
    """The records of any other stages, by name. They are no part of the revision."""
    resolutions: tuple[Resolution, ...] = ()
    problem: Problem | None = None
    decisions: tuple[Decision, ...] = ()
    log: tuple[LogEntry, ...] = ()

    def with_variant(self, name: str) -> "Task":
        """Returns the task with a variant's description, checks and state. It is never stored."""
        if name == self.variant:
            return self
        variant, checks = self.variants[name], self.checks
        task = self.replace(variant=name, description=variant.description, checked=None)
        if checks is None or variant.revision != task.revision:
            return task
        results = checks.results | variant.results
        return task.replace(checked=checks.replace(revision=variant.revision, results=results))

    @property
    def all_variants(self) -> list["Task"]:
        """The task once with each of its descriptions, the main one first."""
        return [self.with_variant(name) for name in (MAIN, *self.variants)]

    @property
    def title(self) -> str:
        return self.origin.title if self.origin else self.authored.title if self.authored else ""

    @property
    def is_one_change(self) -> bool:
        """Whether it has a mined change's id. Any other task is drafted anew from its own trees."""
        return self.id in self.members

    @property
    def area(self) -> str:
        return self.labels.area or self.mined_area

    @property
    def stamp(self) -> str:
        """A digest that changes with anything that a reviewer's decision rests on."""
        edits = sum(entry.action != "conflict" for entry in self.log)
        return digest(self.revision, edits, [finding.id for finding in self.blockers])[:16]

    @property
    def decision(self) -> Decision | None:
        """The last decision on this description. To reject the main one rejects the task."""
        last = {decision.variant: decision for decision in self.decisions}
        is_rejected = MAIN in last and last[MAIN].action == "reject"
        return last.get(MAIN if is_rejected else self.variant)

    @property
    def suites(self) -> list[Suite]:
        return [self.suite, *(other.suite for other in self.other_suites)] if self.suite else []

    @property
    def parts(self) -> list["Task"]:
        """The task as each suite sees it: with that one's runner, sides and cases alone."""
        first = self.replace(other_suites=())
        others = (
            first.replace(
                runner=other.suite.environment.runner, sides=other.sides, suite=other.suite
            )
            for other in self.other_suites
        )
        return [first, *others]

    def with_other_parts(self, parts: Sequence["Task"]) -> "Task":
        """Returns the task with the suites of these parts as its other suites."""
        others = (OtherSuite(sides=part.sides, suite=part.suite) for part in parts if part.suite)
        return self.replace(other_suites=tuple(others))

    def with_suites(self, suites: Sequence[Suite]) -> "Task":
        first, *others = (
            part.replace(suite=suite) for part, suite in zip(self.parts, suites, strict=True)
        )
        return first.with_other_parts(others)

    @property
    def cases(self) -> Cases:
        """The cases that grading runs first, of all suites: the hidden tests and their nearest."""
        if not self.other_suites:
            return self.suite.cases if self.suite else Cases()
        by_suite = [vars(suite.cases) for suite in self.suites]
        return Cases(
            **{key: sum((fields[key] for fields in by_suite), ()) for key in Cases.model_fields}
        )

    @property
    def returnable(self) -> list[SetAside]:
        """The cases that a reviewer can put back into grading."""
        private = self.private.cases if self.private else ()
        return [*self.withheld, *(case for case in private if case.id not in self.taken_back)]

    @property
    def static_checks(self) -> list[StaticCheck]:
        return [check for suite in self.suites for check in suite.static_checks]

    @property
    def existing_ids(self) -> list[str]:
        """The regression cases that are run only for a submission which passes `cases`."""
        ids = [case for suite in self.suites for case in suite.existing.ids]
        return ids + [check.id for check in self.static_checks if check.kind == "types"]

    @property
    def regression_ids(self) -> list[str]:
        return [*(case.id for case in self.cases.regression), *self.existing_ids]

    @property
    def graded_ids(self) -> list[str]:
        hardened = (case for test in self.hardened_tests for case in test.ids)
        return [*(case.id for case in self.cases.new), *hardened, *self.regression_ids]

    @property
    def trees_digest(self) -> str:
        """A digest of all that a hardened test runs on."""
        return digest(self.trees, self.suite.environment if self.suite else None)[:16]

    @property
    def is_hardening_outdated(self) -> bool:
        return self.hardening is not None and self.hardening.trees != self.trees_digest

    @property
    def hardened_tests(self) -> list[HardenedTest]:
        """Those that were tried on its present trees, without the cases that were set aside."""
        if not self.hardening or self.is_hardening_outdated:
            return []
        aside = {case.id for case in (*self.withheld, *self.unreliable)}
        tests = (test.with_only(set(test.ids) - aside) for test in self.hardening.tests)
        return [test for test in tests if test.cases]

    @property
    def deciding_tests(self) -> list[HardenedTest]:
        """The hardened tests that count in a verdict, which a bonus does not."""
        return [test for test in self.hardened_tests if not test.is_bonus]

    @property
    def coverage(self) -> Coverage:
        return Coverage(
            cases=len(self.regression_ids),
            units=sum(len(suite.graded_units) for suite in self.suites),
            units_left_out=sum(suite.existing.left_out for suite in self.suites),
            units_cut=sum(suite.existing.is_cut for suite in self.suites),
            suites_left_out=len(self.unrun_suites),
        )

    @property
    def grading_digest(self) -> str:
        """A digest that changes with anything that can alter a verdict."""
        existing, environments = self.existing_ids, [suite.environment for suite in self.suites]
        if not (existing or self.other_suites):
            return self._hidden_digest
        return digest(self._hidden_digest, environments, sorted(existing))

    @property
    def revision(self) -> str:
        """A digest of what a reviewer approves.

        It leaves out the existing tests, which demand nothing new.
        """
        return digest(self._hidden_digest, self.description.text)

    @property
    def own_revision(self) -> str:
        """The revision that it would have without its hardened cases."""
        return digest(self._own_digest, self.description.text)

    @property
    def _hidden_digest(self) -> str:
        hardened = [(test.files, test.ids, test.is_bonus) for test in self.hardened_tests]
        return digest(self._own_digest, hardened) if hardened else self._own_digest

    @property
    def _own_digest(self) -> str:
        environment, cases = self.suite.environment if self.suite else None, self.cases
        ids = [sorted(case.id for case in kind) for kind in (cases.new, cases.regression)]
        graded = digest(self.trees, self.sides, environment, ids)
        # A task with no details keeps the digest that it had before there were kinds.
        return digest(graded, self.details) if self.details else graded

    @property
    def checks(self) -> Checked | None:
        """The results of the checks, if they hold for the task as it is now."""
        if self.checked and self.checked.revision == self.revision:
            return self.checked
        return None

    @property
    def is_thin(self) -> bool:
        """Whether the checks found the description, as it is now, too thin to solve from."""
        warnings = self.checks.warnings if self.checks else []
        return any(warning.startswith(TOO_THIN) for warning in warnings)

    @property
    def audit(self) -> Audit | None:
        """The audit, if it holds for the tests as they are. A new description does not void it."""
        is_current = self.audited and self.audited.grading_digest == self.grading_digest
        return self.audited if is_current else None

    @property
    def challenge(self) -> AdversaryResult | None:
        is_current = self.challenged and self.challenged.grading_digest == self.grading_digest
        return self.challenged if is_current else None

    @property
    def proof(self) -> Proof | None:
        """The proof, if it holds for the task as it is. No other edit mends an unfair case."""
        proof = self.proved
        if proof is None or proof.revision == self.revision:
            return proof
        is_repaired = proof.awaits_trials and self.variant == MAIN
        return proof if is_repaired or self.unmended_failures else None

    @property
    def unmended_failures(self) -> list[Failure]:
        """The unfair failures of its last proof whose cases and description are still the same."""
        proof = self.proved
        if not proof or proof.awaits_trials or proof.description != self.description.digest:
            return []
        graded = set(self.graded_ids) - {case.id for case in self.withheld}
        return [f for f in proof.failures if f.is_unfair and not graded.isdisjoint(f.cases)]

    @property
    def fresh_trials(self) -> list[BlindTrial]:
        """The blind trials that show how hard it is, unlike one that a case was made to catch."""
        is_aimed = any(test.origin == "solution" for test in self.deciding_tests)
        against = self.hardening.against if self.hardening and is_aimed else ()
        studied = {(solution.agent, solution.trial) for solution in against}
        return [
            trial
            for trial in (self.proof.attempts if self.proof else ())
            if trial.verdict != "error" and not (trial.is_copy or trial.flags)
            if (trial.agent, trial.folder) not in studied
        ]

    @property
    def is_unfair(self) -> bool:
        return self.proof is not None and self.proof.status == "unfair"

    @property
    def findings(self) -> list[Finding]:
        """What the audit and the adversary found. A blocking one outlasts any edit to the task."""
        return [
            finding
            for attack in (self.audited, self.challenged)
            if attack
            for finding in attack.findings
            if finding.severity == "blocking" or attack.grading_digest == self.grading_digest
        ]

    @property
    def open_findings(self) -> list[Finding]:
        resolved = {
            (resolution.finding, level)
            for resolution in self.resolutions
            for level in (resolution.severity, "advisory")
        }
        return [
            finding for finding in self.findings if (finding.id, finding.severity) not in resolved
        ]

    @property
    def blockers(self) -> list[Finding]:
        return [finding for finding in self.open_findings if finding.severity == "blocking"]

    @property
    def is_suspended(self) -> bool:
        """Whether it was approved as it is, before a blocking finding or an unfair proof."""
        if not (self.blockers or self.is_unfair):
            return False
        return self.replace(audited=None, challenged=None, proved=None).state == "approved"

    @property
    def state_before_review(self) -> State:
        """The state that the task would have if nobody had reviewed it."""
        if self.problem:
            return "error"
        if not self.checks:
            return "unchecked"
        return "failed" if self.checks.failures else "draft"

    @property
    def state(self) -> State:
        last = self.decision
        if last and last.action == "reject":
            return "rejected"
        soundness = self.state_before_review
        if last and soundness == "draft" and last.revision == self.revision:
            return "draft" if self.blockers or self.is_unfair else "approved"
        return soundness

"""The built-in stages that draft a task, check it, describe it and audit it."""

from collections.abc import Sequence
from functools import partial

from snowpr import auditing, checks, drafting
from snowpr.auditing import adversary
from snowpr.auditing import settings as audit_settings
from snowpr.auditing.patches import NO_SANDBOX
from snowpr.benchmark import Benchmark
from snowpr.checks.settings import CheckSettings
from snowpr.drafting import writer
from snowpr.grading.private_cases import has_other_cases, write_cut_tests
from snowpr.kinds import kind_of
from snowpr.llm.model import Model
from snowpr.pipeline.build.stage import (
    BaseStage,
    BuildItem,
    Candidate,
    Stage,
    StageContext,
    StageReport,
    Tokens,
)
from snowpr.pipeline.build.tokens import prompt_tokens
from snowpr.pipeline.execution.models import why_model_is_off
from snowpr.records.audit import AdversaryResult, Audit
from snowpr.records.review import MAIN, Description, WriterResult
from snowpr.records.rubric import ChecklistProbe
from snowpr.records.task import Task
from snowpr.rubrics import probing
from snowpr.rubrics.checklist import checklist_for
from snowpr.storage.files import remove_folder
from snowpr.words import listed


class DraftStage(BaseStage[BuildItem, Task]):
    """Makes a task of a candidate, and runs its tests to sort the cases. Its record is the task."""

    name, order, label = "draft", 30, "Drafting"
    fields = (
        *("origin", "authored", "dated", "mined_area", "traits", "case_edits", "size"),
        *("kind", "members", "details", "runner", "sides", "trees"),
        *("settings", "carried", "salt", "problem", "written_by"),
        *("suite", "other_suites", "unrun_suites", "test_settings"),
        *("unreliable", "private", "checked"),
    )
    """What a new draft replaces. The rest of a task belongs to reviewers and to other stages."""

    def subject(self, item: BuildItem) -> BuildItem:
        return item

    def is_due(self, item: BuildItem, context: StageContext) -> bool:
        if (task := item.task) is None or self.name in context.anew:
            return True
        # What a forge has said since is not worth voiding an approval for.
        candidate = _current_candidate(item)
        has_new_origin = task.origin != candidate.origin and task.state != "approved"
        has_new_settings = task.settings != context.once(drafting.draft_settings)
        # Other hidden tests are no reason, since a stage may have added to them.
        has_new_trees = (
            isinstance(candidate, Task)
            and candidate.trees.replace(merged=task.trees.merged) != task.trees
        )
        is_stale = has_new_origin or has_new_settings or has_new_trees or task.state == "error"
        return is_stale and task.state != "rejected"

    def run(self, item: BuildItem, context: StageContext) -> Task:
        if self.name in context.anew:
            remove_folder(context.benchmark.home.runs(item.candidate.id))
        return drafting.draft(context.benchmark, _current_candidate(item), context.on_worker)

    def store(self, item: BuildItem, draft: Task, context: StageContext) -> str:
        def merge(stored: Task | None) -> Task:
            if stored is None:
                return draft
            description = _description_to_keep(stored, draft)
            return _with_fields(stored, draft, self.fields).replace(description=description)

        return context.benchmark.tasks.put(draft.id, merge).state


def _current_candidate(item: BuildItem) -> Candidate:
    """A candidate with `settings` was read from the benchmark, and may have been edited since."""
    was_stored = isinstance(item.candidate, Task) and item.candidate.settings
    return item.task if was_stored and item.task else item.candidate


class CheckStage(Stage[Task]):
    """Settles the cases that grade a task, and runs the checks. Its record is the checked task."""

    name, order, label = "check", 40, "Checking"
    fields = (
        *("suite", "other_suites", "unrun_suites", "test_settings", "unreliable"),
        *("private", "trees", "details", "checked", "problem"),
    )

    def is_due(self, task: Task, context: StageContext) -> bool:
        if task.suite is None:
            return False
        if self.name in context.anew:
            return True
        if task.state == "rejected":
            return False
        if task.checks is None or task.problem:
            return True
        has_new_settings = task.checks.settings != context.once(_check_settings_digest)
        return has_new_settings or task.checks.repeats < context.repeats

    def run(self, task: Task, context: StageContext) -> Task:
        if self.name in context.anew and task.checks:
            remove_folder(context.benchmark.home.runs(task.id))
        checked = context.on_worker(partial(checks.check, repeats=context.repeats), task)
        write_cut_tests(context.benchmark.store, task, checked)
        has_same_cases = (checked.cases.graded, checked.other_suites) == (task.cases.graded, ())
        # A newer template must not void an approval of the same tests.
        is_decided = checked.decision is not None and checked.decision.revision == checked.revision
        is_same = is_decided or (
            has_same_cases and (checked.details, checked.trees) == (task.details, task.trees)
        )
        if is_same or checked.description.author != "template":
            return checked
        description = drafting.describe(context.benchmark, checked)
        return checks.with_description(checked, description, context.check_settings)

    def merge(self, stored: Task, seen: Task, record: Task, context: StageContext) -> Task:
        task = _with_fields(stored, record, (*self.fields, "description"))
        if has_other_cases(stored, seen.replace(private=record.private)):
            # A reviewer has set cases aside meanwhile, and the results do not account for that.
            task = task.replace(checked=None)
        description = _description_to_keep(stored, record)
        return checks.with_description(task, description, context.check_settings)


WriterRecord = dict[str, tuple[WriterResult, Description | None]]
"""By variant, how the writing went and the description that it gave."""


class WriterStage(Stage[WriterRecord]):
    """Has a model write the description and, if the config asks for it, the specification."""

    name, order, label = "writer", 50, "Describing"
    model, only_asks_model = "writer", True

    def is_due(self, task: Task, context: StageContext) -> bool:
        return bool(self._due_variants(task, context))

    def run(self, task: Task, context: StageContext) -> WriterRecord:
        write = partial(writer.write, context.benchmark, context.models.of("writer"), task)
        return {variant: write(variant) for variant in self._due_variants(task, context)}

    def merge(self, stored: Task, seen: Task, record: WriterRecord, context: StageContext) -> Task:
        task = stored
        for variant, (writing, description) in record.items():
            if _may_be_rewritten(stored, variant) and stored.trees == seen.trees:
                task = writer.with_result(
                    task, variant, writing, description, context.check_settings
                )
        return task

    def store(self, task: Task, record: WriterRecord, context: StageContext) -> str:
        super().store(task, record, context)
        stored = context.benchmark.tasks.get(task.id)
        if not stored or any(writer.result_of(stored, name) != record[name][0] for name in record):
            return "not used, since the task was edited or approved meanwhile"
        is_written = all(description for _, description in record.values())
        return "written" if is_written else "no draft passes the text checks"

    def estimate(self, items: Sequence[BuildItem], context: StageContext) -> Tokens:
        settings = context.benchmark.config.llm.writer
        subjects = [
            item.task or item.candidate
            for item in items
            for _ in (item.task and self._due_variants(item.task, context))
            or writer.variants(settings)
        ]
        return prompt_tokens("writer", subjects, context, turns=1 + settings.revisions)

    def notes(self, report: StageReport, context: StageContext) -> list[str]:
        tasks = list(filter(None, map(context.benchmark.tasks.get, sorted(report.answered))))
        notes = []
        if failed := [task.id for task in tasks if task.written and task.written.faults]:
            message = f"No draft of the writer passes the text checks for {listed(failed)}."
            notes.append(f"{message} `snowpr show ID` says why.")
        notes += [
            f"No specification of {task.id} passes the text checks. {task.specified.faults[0]}"
            for task in tasks
            if task.specified and task.specified.faults
        ]
        return notes

    def _due_variants(self, task: Task, context: StageContext) -> list[str]:
        def is_current(variant: str) -> bool:
            result = writer.result_of(task, variant)
            inputs = writer.inputs(context.models.of("writer"), task)
            return result is not None and result.provenance.inputs == inputs

        wanted = writer.variants(context.benchmark.config.llm.writer)
        return [name for name in wanted if _may_be_rewritten(task, name) and not is_current(name)]


class AuditStage(Stage[Audit]):
    """Attacks a task with known cheats and with mutants of its fix.

    It takes as long as all the rest, so it comes after the writer: drafts can be read meanwhile.
    """

    name, order, label = "audit", 60, "Auditing"

    def is_due(self, task: Task, context: StageContext) -> bool:
        if self.name in context.anew:
            return task.state_before_review == "draft"
        if task.state not in ("draft", "approved"):
            return False
        current = (task.revision, context.once(_audit_settings_digest))
        return task.audit is None or (task.audit.revision, task.audit.settings) != current

    def run(self, task: Task, context: StageContext) -> Audit:
        return context.on_worker(partial(auditing.audit, max_mutants=context.mutants), task)

    def merge(self, stored: Task, seen: Task, record: Audit, context: StageContext) -> Task:
        return stored.replace(audited=record)


class ProbeStage(Stage[ChecklistProbe | None]):
    """Attacks a task's checklist with an answer that has all the right words and does nothing."""

    name, order, label = "checklist-audit", 70, "Auditing"

    def is_due(self, task: Task, context: StageContext) -> bool:
        if task.state not in ("draft", "approved"):
            return False
        checklist = checklist_for(context.benchmark, task)
        if not (checklist and task.probed):
            return bool(checklist or task.probed)
        model = _rubric_model(context)
        marks = (mark for answer in task.probed.marks.values() for mark in answer)
        if model and any(mark.met is None for mark in marks):
            return True
        return task.probed.inputs != probing.inputs(checklist, task, model)

    def is_due_for_new_tasks(self, context: StageContext) -> bool:
        return bool(context.benchmark.config.checklist)

    def run(self, task: Task, context: StageContext) -> ChecklistProbe | None:
        if not checklist_for(context.benchmark, task):
            return None
        return probing.probe(context.benchmark, task, _rubric_model(context))

    def merge(
        self, stored: Task, seen: Task, record: ChecklistProbe | None, context: StageContext
    ) -> Task:
        return stored.replace(probed=record)


class AdversaryStage(Stage[AdversaryResult]):
    """Has a model look for wrong solutions that pass, and valid ones that fail.

    On a cluster, the conversation and the model's key stay here, and workers grade the patches.
    """

    name, order, label = "auditor", 80, "Challenging"
    model = "auditor"

    def why_skipped(self, context: StageContext) -> str | None:
        if reason := super().why_skipped(context):
            return reason
        lacks_sandbox = not context.cluster and context.benchmark.machine.notes
        return NO_SANDBOX if lacks_sandbox else None

    def is_due(self, task: Task, context: StageContext) -> bool:
        if task.state not in ("draft", "approved"):
            return False
        inputs = adversary.inputs(context.models.of("auditor"), task)
        return task.challenged is None or task.challenged.provenance.inputs != inputs

    def run(self, task: Task, context: StageContext) -> AdversaryResult:
        model = context.models.of("auditor")
        return adversary.run_adversary(context.benchmark, model, task, context.on_worker)

    def merge(
        self, stored: Task, seen: Task, record: AdversaryResult, context: StageContext
    ) -> Task:
        return adversary.with_result(stored, record)

    def estimate(self, items: Sequence[BuildItem], context: StageContext) -> Tokens:
        budget = context.benchmark.config.llm.auditor.tokens
        return prompt_tokens("auditor", [i.task or i.candidate for i in items], context, budget)


def _with_fields(stored: Task, fresh: Task, fields: Sequence[str]) -> Task:
    return stored.replace(**{name: getattr(fresh, name) for name in fields})


def _description_to_keep(stored: Task, fresh: Task) -> Description:
    """A description from the template replaces only another one from the template."""
    are_templates = stored.description.author == fresh.description.author == "template"
    return fresh.description if are_templates else stored.description


def _may_be_rewritten(task: Task, variant: str) -> bool:
    """The writer never replaces a person's text, nor one that is approved, repaired or quoted."""
    is_quoted = any(test.ground.source == "description" for test in task.hardened_tests)
    if variant == MAIN and (is_quoted or (task.proved and task.proved.repairs)):
        return False
    if variant in (MAIN, *task.variants):
        described = task.with_variant(variant)
        decision = described.decision
        is_decided = decision and (
            decision.action == "reject" or decision.revision == described.revision
        )
        if is_decided or not described.description.is_ours:
            return False
    failures = set(task.checks.failures if task.checks else ())
    if task.state == "rejected" or task.problem or failures - set(checks.TEXT_CHECKS):
        return False
    kind = kind_of(task)
    return kind.uses_writer and not kind.case_rules(task, 0).lacks_new_cases(task.cases)


def _rubric_model(context: StageContext) -> Model | None:
    return None if why_model_is_off(context.benchmark, "rubric") else context.models.of("rubric")


def _check_settings_digest(benchmark: Benchmark) -> str:
    return checks.settings_digest(CheckSettings.load(benchmark.data))


def _audit_settings_digest(benchmark: Benchmark) -> str:
    return audit_settings.settings_digest(benchmark.data)

"""Running one stage on one task and storing the result, around whatever reviewers did meanwhile."""

from functools import partial

from snowpr import auditing, checks, drafting
from snowpr.auditing import settings as audit_settings
from snowpr.benchmark import Benchmark
from snowpr.benchmark.source import own_source
from snowpr.checks.settings import CheckSettings
from snowpr.errors import BrokenEnvironment
from snowpr.pipeline.execution.workers import Workers
from snowpr.records.change import Change
from snowpr.records.task import Task
from snowpr.storage.files import remove_folder


class Steps:
    def __init__(
        self,
        benchmark: Benchmark,
        repeats: int = checks.DEFAULT_REPEATS,
        cluster: Workers | None = None,
    ) -> None:
        self._cluster = cluster
        self._benchmark = benchmark
        self._repeats = repeats
        self._draft_settings = drafting.draft_settings(benchmark)
        self._check_settings = CheckSettings.load(benchmark.data)
        self._check_digest = checks.settings_digest(self._check_settings)
        self._audit_digest = audit_settings.settings_digest(benchmark.data)

    def needs_draft(self, subject: Change | Task, task: Task | None) -> bool:
        if task is None:
            return True
        # What a forge has said since is not worth voiding an approval for.
        better_known = task.origin != subject.origin and task.state != "approved"
        stale = better_known or task.state == "error" or task.settings != self._draft_settings
        return stale and task.state != "rejected"

    def needs_check(self, task: Task) -> bool:
        if task.suite is None or task.state == "rejected":
            return False
        done = task.checks
        if done is None or task.problem:
            return True
        return done.settings != self._check_digest or done.repeats < self._repeats

    def needs_audit(self, task: Task) -> bool:
        if task.state not in ("draft", "approved"):
            return False
        done = task.audit
        return done is None or (done.revision, done.settings) != (task.revision, self._audit_digest)

    def needs_work(self, subject: Change | Task, task: Task, audit: bool) -> bool:
        is_unaudited = audit and self.needs_audit(task)
        return self.needs_draft(subject, task) or self.needs_check(task) or is_unaudited

    def draft(self, subject: Change | Task, anew: bool = False) -> Task:
        if anew:
            self.forget_runs(subject.id)
        return self._store(drafting.draft(self._benchmark, subject))

    def retell(self, fresh: Task) -> Task:
        """Takes an author's description and checklist, each if the author has changed it."""

        def edit(task: Task) -> Task:
            was, now = task.authored, fresh.authored
            assert was and now
            if was.description != now.description:
                task = checks.with_description(task, fresh.description, self._check_settings)
            if was.checklist != now.checklist:
                task = task.replace(checklist=fresh.checklist)
            told = now.model_dump(include={"title", "description", "checklist", "samples"})
            return task.replace(authored=was.replace(**told))

        return self._benchmark.tasks.update(fresh.id, edit)

    def check(self, task: Task) -> Task:
        try:
            checked = self._checked(task)
        except BrokenEnvironment as error:
            return self._store(task.replace(problem=drafting.problem_from(error, task)))
        is_same = (checked.cases.graded, checked.other_suites) == (task.cases.graded, ())
        if not is_same and checked.description.author == "template":
            description = drafting.describe(self._benchmark, checked)
            checked = checks.with_description(checked, description, self._check_settings)
        return self._store(checked)

    def audit(self, task: Task, mutants: int | None = None) -> Task:
        try:
            return self._store(auditing.audit(self._benchmark, task, mutants))
        except BrokenEnvironment as error:
            return self._store(task.replace(problem=drafting.problem_from(error, task)))

    def forget_runs(self, task_id: str) -> None:
        remove_folder(self._benchmark.home.runs(task_id))

    def finish(self, task: Task) -> Task:
        """The runs were kept for resuming. Whoever asks again wants the tests run again."""
        if task.soundness != "unchecked":
            self.forget_runs(task.id)
        return task

    def _checked(self, task: Task) -> Task:
        if self._cluster is None:
            return checks.check(self._benchmark, task, self._repeats)
        source = own_source(self._benchmark, task)
        return self._cluster.do(partial(checks.check_apart, self._repeats), source)

    def _store(self, fresh: Task) -> Task:
        def keeping_reviews(stored: Task | None) -> Task:
            if stored is None:
                return fresh
            task = fresh.replace(
                decisions=stored.decisions,
                log=stored.log,
                labels=stored.labels,
                checklist=stored.checklist,
                probed=stored.probed,
                variants=stored.variants,
                resolutions=stored.resolutions,
                withheld=stored.withheld,
                written=stored.written,
                challenged=stored.challenged,
                # It holds for one grading digest, which a new draft may well arrive at again.
                audited=fresh.audited or stored.audited,
                checked=fresh.checked if fresh.withheld == stored.withheld else None,
            )
            is_by_rule = stored.description.author == fresh.description.author == "template"
            description = (fresh if is_by_rule else stored).description
            return checks.with_description(task, description, self._check_settings)

        return self._benchmark.tasks.put(fresh.id, keeping_reviews)

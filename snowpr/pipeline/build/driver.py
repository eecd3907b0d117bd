"""The one driver of all stages: what is due, locking, threads, progress and failures."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from snowpr.benchmark import Benchmark
from snowpr.checks import DEFAULT_REPEATS
from snowpr.drafting import problem_from
from snowpr.errors import BrokenEnvironment, NoAnswer, SnowPRError
from snowpr.git.command import GitError
from snowpr.pipeline.build.solvers import StageAgents
from snowpr.pipeline.build.stage import (
    AnyStage,
    BuildItem,
    Candidate,
    Stage,
    StageContext,
    StageReport,
)
from snowpr.pipeline.execution.cluster import open_cluster
from snowpr.pipeline.execution.fanout import default_jobs, for_each_task, stream
from snowpr.pipeline.execution.models import open_models
from snowpr.plugins import blaming_plugins, where_raised
from snowpr.progress import SILENT, Progress
from snowpr.records.task import Task
from snowpr.storage.files import lock_or_wait, remove_folder
from snowpr.words import count, listed

MOST_ROUNDS = 5
"""How often one command goes through the stages for a task that they keep editing."""
_log = logging.getLogger(__name__)


class StageDriver:
    """Runs stages for one command. Each record is stored at once, so a command can resume."""

    def __init__(self, context: StageContext, jobs: int | None, progress: Progress) -> None:
        self.context, self.benchmark = context, context.benchmark
        self._jobs, self._progress = jobs, progress
        self._reports: dict[str, StageReport] = {}
        self._attempted: dict[tuple[str, str], object] = {}
        """By stage and id, the content with which that stage left the task."""
        self._editors: dict[str, AnyStage] = {}
        """By id, the last stage that edited the task in this round."""

    def item(self, candidate: Candidate) -> BuildItem:
        return BuildItem(candidate, self.benchmark)

    def report(self, stage: AnyStage) -> StageReport:
        """Returns what the stage has done so far."""
        if stage.name not in self._reports:
            skipped, config = stage.why_skipped(self.context), self.benchmark.config
            model = config.llm.of(stage.model).model if stage.model and not skipped else None
            self._reports[stage.name] = StageReport(stage.name, model, skipped)
        return self._reports[stage.name]

    def final_report(self, stage: AnyStage) -> StageReport:
        """Returns the report with the stage's usage and notes. Call it once, after all work."""
        report = self.report(stage)
        if not report.skipped:
            report.notes += stage.notes(report, self.context)
            if stage.model:
                report.usage = self.context.models.of(stage.model).client.spent
        return report

    def is_due(self, stage: AnyStage, item: BuildItem) -> bool:
        """A stage that has had its try gets another only after the task was edited."""
        if self.report(stage).skipped or (subject := stage.subject(item)) is None:
            return False
        key = (stage.name, item.candidate.id)
        if key in self._attempted and self._attempted[key] == _content(item.task):
            return False
        with self._catching_plugin_faults(stage, item):
            return stage.is_due(subject, self.context)
        return False

    def due(self, stages: Sequence[AnyStage], candidates: Iterable[Candidate]) -> list[Candidate]:
        """Returns the candidates for which any of the stages is due."""
        items = map(self.item, candidates)
        return [item.candidate for item in items if any(self.is_due(s, item) for s in stages)]

    def run(
        self, stages: Sequence[AnyStage], candidates: Sequence[Candidate], label: str = ""
    ) -> None:
        """Takes the candidates through the stages. `label` names the first phase's work."""
        phases = _phases(stages)
        for _ in range(MOST_ROUNDS):
            self._editors = {}
            for phase in phases:
                if phase[0].only_asks_model:
                    self._ask_model(phase[0], candidates)
                else:
                    self._work_on_tasks(phase, stages, candidates, label or phase[0].label)
                label = ""
            self.context.anew = frozenset()
            # An edit can make an earlier stage due again. A broken environment would only recur.
            edited = (self.item(c) for c in candidates if c.id in self._editors)
            sound = (item.candidate for item in edited if item.task and not item.task.problem)
            if not (candidates := self.due(stages, sound)):
                return
        self.report(self._editors[candidates[0].id]).notes.append(
            f"The stages were still editing {listed([c.id for c in candidates])} after "
            f"{MOST_ROUNDS} rounds. Another `build` goes on from there."
        )

    def tasks(self, candidates: Iterable[Candidate]) -> list[Task]:
        """Returns the candidates' tasks as they are stored now."""
        return [task for candidate in candidates if (task := self.item(candidate).task)]

    def _ask_model(self, stage: AnyStage, candidates: Sequence[Candidate]) -> None:
        if not (stage.model and candidates) or self.report(stage).skipped:
            return
        benchmark = self.benchmark

        def attempt(item: BuildItem, job: Callable[[], object]) -> str:
            return f"{item.candidate.id}: {self._attempt(stage, item, job)}"

        # Two commands would pay twice for the same answers.
        on_wait = partial(self._progress.say, f"Waiting for another command's {stage.name}.")
        with lock_or_wait(benchmark.home.lock(stage.name), on_wait):
            if not (due := [i for i in map(self.item, candidates) if self.is_due(stage, i)]):
                return
            jobs = stage.jobs([stage.subject(item) for item in due], self.context)
            attempts = (partial(attempt, *pair) for pair in zip(due, jobs, strict=True))
            # The client keeps to the limit. With more threads, a request is always ready for it.
            width = benchmark.config.llm.of(stage.model).concurrency * 3 // 2
            with self._progress(stage.label or stage.name, len(due)) as advance:
                stream(attempts, advance, width, benchmark.machine.stop)

    def _work_on_tasks(
        self,
        phase: Sequence[AnyStage],
        stages: Sequence[AnyStage],
        candidates: Sequence[Candidate],
        label: str,
    ) -> None:
        due = {candidate.id: candidate for candidate in self.due(phase, candidates)}
        if not due:
            return

        def work(task_id: str) -> str:
            # It is read again under its lock, since another command may have done the work.
            item = self.item(due[task_id])
            for stage in phase:
                if self.is_due(stage, item):
                    [job] = stage.jobs([stage.subject(item)], self.context)
                    self._attempt(stage, item, job)
                    item = self.item(item.candidate)
            self._forget_runs(item, stages)
            return f"{task_id}: {item.task.state if item.task else 'no task'}"

        if cluster := self.context.cluster:
            jobs = cluster.width
        else:
            subjects = (self.item(candidate).task or candidate for candidate in due.values())
            jobs = self._jobs or default_jobs(self.benchmark, subjects)
            for note in self.benchmark.machine.notes:
                self._progress.say(f"Note: {note}")
        name = phase[0].name
        self._progress.say(f"{label or f'Running {name} on'} {count(len(due), 'task')}.")
        with self._progress(label or name, len(due)) as advance:
            for_each_task(self.benchmark, list(due), work, advance, jobs)

    def _attempt(self, stage: AnyStage, item: BuildItem, job: Callable[[], object]) -> str:
        """Runs one job and stores its record. One task's failure does not stop the others."""
        report, task_id, outcome = self.report(stage), item.candidate.id, "no answer"
        before = _content(item.task)
        with self._catching_plugin_faults(stage, item):
            try:
                outcome = stage.store(stage.subject(item), job(), self.context)
                report.unanswered.pop(task_id, None)
                if task_id not in report.answered:
                    report.answered.append(task_id)
            except BrokenEnvironment as error:
                if not (isinstance(stage, Stage) and item.task):
                    raise
                problem = problem_from(error, item.task)
                self.benchmark.tasks.update(task_id, lambda task: task.replace(problem=problem))
                outcome = "error"
            except (NoAnswer, GitError) as error:
                if isinstance(error, GitError) and not stage.model:
                    raise
                report.unanswered[task_id] = str(error)
        after = _content(self.benchmark.tasks.get(task_id))
        self._attempted[stage.name, task_id] = before if stage.reruns_after_own_edit else after
        if after != before:
            self._editors[task_id] = stage
        return outcome

    @contextmanager
    def _catching_plugin_faults(self, stage: AnyStage, item: BuildItem) -> Iterator[None]:
        """Turns a bug in another package's stage into a note. The task stays due for it."""
        try:
            yield
        except SnowPRError:
            raise
        except Exception as error:
            if type(stage).__module__.startswith("snowpr."):
                raise
            _log.info("The stage %s failed on %s.", stage.name, item.candidate.id, exc_info=True)
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            where = where_raised(error, type(stage).__module__)
            self.report(stage).unanswered[item.candidate.id] = f"It raised {cause}. {where}"

    def _forget_runs(self, item: BuildItem, stages: Sequence[AnyStage]) -> None:
        """Deletes the test runs that were kept for resuming, unless a stage can still use them.

        Whoever asks again after that wants the tests to run again.
        """
        if item.task is None or item.task.state_before_review == "unchecked":
            return
        if not any(self.is_due(stage, item) for stage in stages if not stage.model):
            remove_folder(self.benchmark.home.runs(item.task.id))


@contextmanager
def open_driver(
    benchmark: Benchmark,
    *,
    anew: str | None = None,
    repeats: int = DEFAULT_REPEATS,
    mutants: int | None = None,
    agents: StageAgents | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = SILENT,
) -> Iterator[StageDriver]:
    """`anew` names a stage to run although it is not due, and `cluster` a Dask scheduler."""
    with (
        blaming_plugins(),
        open_cluster(benchmark, cluster, jobs, progress) as workers,
        open_models(benchmark, progress) as models,
        benchmark.runner_contexts.reused(),
    ):
        forced = frozenset([anew] if anew else [])
        context = StageContext(
            benchmark, models, workers, repeats, mutants, forced, agents or StageAgents()
        )
        yield StageDriver(context, jobs, progress)


def _phases(stages: Sequence[AnyStage]) -> list[list[AnyStage]]:
    """Groups the stages that a task goes through in one go, while its checkout is warm.

    A stage with a model is alone in its phase, since starting one model's server stops another's.
    """
    phases: list[list[AnyStage]] = []
    for stage in stages:
        if phases and not stage.model and not phases[-1][-1].model:
            phases[-1].append(stage)
        else:
            phases.append([stage])
    return phases


def _content(task: Task | None) -> object:
    """Returns what changes with any edit to a task's description or tests."""
    return task and (task.revision, task.grading_digest, task.withheld, task.taken_back)

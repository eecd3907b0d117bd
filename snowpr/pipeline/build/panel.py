"""The model stages of one command: what is due for each, asking, and storing the answers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from snowpr.auditing import adversary
from snowpr.benchmark import Benchmark
from snowpr.benchmark.shelves import OpinionShelf
from snowpr.checks import TEXT_CHECKS, with_description
from snowpr.checks.settings import CheckSettings
from snowpr.config.llm import Stage
from snowpr.drafting import problem_from, writer
from snowpr.errors import BrokenEnvironment, NoAnswer
from snowpr.git.command import GitError
from snowpr.llm import Models
from snowpr.llm.model import Model
from snowpr.pipeline.execution.fanout import stream
from snowpr.progress import Progress
from snowpr.prompt_context.change import ChangeContext, of_changes
from snowpr.records.change import Change
from snowpr.records.opinion import Inspection, Judgement, Usage
from snowpr.records.task import Task
from snowpr.screening import inspector, judge
from snowpr.storage.files import turn
from snowpr.words import listed


@dataclass
class Sitting:
    """What one stage did in one command."""

    stage: Stage
    model: str | None
    skipped: str | None
    """Why it did not run."""
    answered: list[str] = field(default_factory=list)
    unanswered: dict[str, str] = field(default_factory=dict)
    """By id, the reason. They stay due."""
    usage: Usage = field(default_factory=Usage)
    """Without replies that came from the cache."""
    notes: list[str] = field(default_factory=list)


class Panel:
    def __init__(self, benchmark: Benchmark, models: Models, progress: Progress) -> None:
        self._benchmark, self.models, self._progress = benchmark, models, progress
        self.sittings: dict[Stage, Sitting] = {}

    def sitting(self, stage: Stage) -> Sitting:
        if stage not in self.sittings:
            settings, skipped = self._benchmark.config.llm.of(stage), None
            if not settings.enabled:
                skipped = "it is not `enabled`"
            elif not settings.is_on:
                skipped = "no model is configured under [llm]"
                skipped = "its `model` has no `url` or `serve`" if settings.model else skipped
            elif stage == "auditor" and self._benchmark.machine.notes:
                skipped = "there is no sandbox to run a model's code in"
            self.sittings[stage] = Sitting(stage, None if skipped else settings.model, skipped)
        return self.sittings[stage]

    def model_if_on(self, stage: Stage) -> Model | None:
        return None if self.sitting(stage).skipped else self.models.of(stage)

    def due_changes(self, stage: Stage, changes: Iterable[Change]) -> list[Change]:
        """Those of which the judge, or the inspector, has no opinion that still holds."""
        benchmark, model = self._benchmark, self.models.of(stage)
        shelf = self._shelf(stage)
        return [
            one
            for one in changes
            if not (said := shelf.get(one.id))
            or said.provenance.inputs != judge.inputs(model, benchmark.config, one)
        ]

    def judge(self, changes: Sequence[Change], anew: bool = False) -> None:
        def work(change: Change, change_context: ChangeContext) -> str:
            said = judge.judge(
                self.models.of("judge"), self._benchmark.config, change, change_context
            )
            self._benchmark.judgements.put(change.id, said)
            return said.verdict

        self._screen("judge", "Judging", changes, work, anew)

    def inspect(self, changes: Sequence[Change], anew: bool = False) -> None:
        def work(change: Change, change_context: ChangeContext) -> str:
            said = inspector.inspect(
                self._benchmark, self.models.of("inspector"), change, change_context
            )
            self._benchmark.inspections.put(change.id, said)
            return said.verdict

        self._screen("inspector", "Inspecting", changes, work, anew)

    def needs_description(self, task: Task) -> bool:
        if self.sitting("writer").skipped or not _may_be_rewritten(task):
            return False
        inputs = writer.inputs(self.models.of("writer"), task)
        return task.written is None or task.written.provenance.inputs != inputs

    def describe(self, tasks: Sequence[Task]) -> list[Task]:
        """Gives all of them back."""
        benchmark, done = self._benchmark, {task.id: task for task in tasks}

        def work(task: Task) -> str:
            writing, description = writer.write(benchmark, self.models.of("writer"), task)

            def keeping_edits(stored: Task) -> Task:
                if not (_may_be_rewritten(stored) and stored.trees == task.trees):
                    return stored
                text, settings = (
                    description or stored.description,
                    CheckSettings.load(benchmark.data),
                )
                return with_description(stored.replace(written=writing), text, settings)

            done[task.id] = benchmark.tasks.update(task.id, keeping_edits)
            if done[task.id].written != writing:
                return "not used, since the task was edited or approved meanwhile"
            return "written" if description else "no draft passes the text checks"

        due = [(task.id, partial(work, task)) for task in tasks if self.needs_description(task)]
        self._ask("writer", "Describing", due, len(due))
        asked = (done[key] for key in self.sitting("writer").answered)
        if failed := sorted(one.id for one in asked if one.written and one.written.faults):
            self.sitting("writer").notes.append(
                f"No draft of the writer passes the text checks for {listed(failed)}. "
                "`snowpr show ID` says why."
            )
        return list(done.values())

    def needs_challenge(self, task: Task) -> bool:
        if self.sitting("auditor").skipped or task.state not in ("draft", "approved"):
            return False
        inputs = adversary.inputs(self.models.of("auditor"), task)
        return task.challenged is None or task.challenged.provenance.inputs != inputs

    def challenge(self, task: Task) -> Task:
        """It runs tests, so hold the task's work lock."""
        tasks = self._benchmark.tasks
        try:
            with self._recorded("auditor", task.id):
                fresh = adversary.challenge(self._benchmark, self.models.of("auditor"), task)
                return tasks.update(task.id, partial(adversary.with_challenge, fresh=fresh))
        except BrokenEnvironment as error:
            problem = problem_from(error, task)
            return tasks.update(task.id, lambda one: one.replace(problem=problem))
        return task

    def _screen(
        self,
        stage: Stage,
        label: str,
        changes: Sequence[Change],
        work: Callable[[Change, ChangeContext], str],
        anew: bool,
    ) -> None:
        def read(change: Change, change_context: ChangeContext) -> str:
            if not change_context.is_readable:
                raise NoAnswer("git cannot read its diff.", "Fetch the history that it came from.")
            return work(change, change_context)

        if self.sitting(stage).skipped or not changes:
            return
        # Two commands would pay twice for the same answers.
        waiting = partial(self._progress.say, f"Waiting for another command's {stage}.")
        with turn(self._benchmark.home.lock(stage), waiting):
            due = changes if anew else self.due_changes(stage, changes)
            pairs = zip(due, of_changes(self._benchmark, due), strict=True)
            self._ask(stage, label, ((one.id, partial(read, one, d)) for one, d in pairs), len(due))

        if kept := sum(
            one.id in self.sitting(stage).unanswered and bool(self._shelf(stage).get(one.id))
            for one in due
        ):
            self.sitting(stage).notes.append(
                f"For {kept} with no answer, the {stage}'s earlier opinion stands."
            )

    def _shelf(self, stage: Stage) -> OpinionShelf[Judgement] | OpinionShelf[Inspection]:
        return self._benchmark.judgements if stage == "judge" else self._benchmark.inspections

    def _ask(
        self, stage: Stage, label: str, jobs: Iterable[tuple[str, Callable[[], str]]], total: int
    ) -> None:
        def attempt(item: str, job: Callable[[], str]) -> str:
            with self._recorded(stage, item):
                return f"{item}: {job()}"
            return f"{item}: no answer"

        if total:
            # The client keeps to the limit. With more workers, a request is always ready for it.
            width = self._benchmark.config.llm.of(stage).concurrency * 3 // 2
            attempts = (partial(attempt, *pair) for pair in jobs)
            with self._progress(label, total) as advance:
                stream(attempts, advance, width, self._benchmark.machine.stop)

    @contextmanager
    def _recorded(self, stage: Stage, item: str) -> Iterator[None]:
        """Goes on after a lack of an answer."""
        sitting = self.sitting(stage)
        try:
            yield
            sitting.answered.append(item)
        except (NoAnswer, GitError) as error:
            sitting.unanswered[item] = str(error)
        sitting.usage = self.models.of(stage).client.spent


@contextmanager
def open_panel(benchmark: Benchmark, progress: Progress) -> Iterator[Panel]:
    llm, stop = benchmark.config.llm, benchmark.machine.stop
    with Models(llm, benchmark.home, benchmark.data, stop, progress) as models:
        yield Panel(benchmark, models, progress)


def _may_be_rewritten(task: Task) -> bool:
    """Never a person's text, nor one that was approved."""
    last = task.decision
    if last and (last.action == "reject" or last.revision == task.revision):
        return False
    is_lost = task.problem or (task.checks and set(task.checks.failures) - set(TEXT_CHECKS))
    return task.description.is_ours and bool(task.cases.new) and not is_lost

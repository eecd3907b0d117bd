"""The `Stage` seam: one step that `snowpr build` takes for every task.

A stage says what it is due for, does its work on one task, and returns a record. The driver does
the rest. A package adds one by naming its class in the entry-point group `snowpr.stages`:

    class CountFiles(Stage):
        name = "count-files"

        def work(self, context):
            trees = context.task.trees
            return {"files": len(context.store.diff(trees.base, trees.solution))}
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial
from pathlib import PurePath
from typing import Any, Generic, NamedTuple, TypeVar, cast, get_args

from pydantic import BaseModel

from snowpr.benchmark import Benchmark
from snowpr.benchmark.source import benchmark_source
from snowpr.benchmark.task_context import InProcess, TaskContext, call_on_cluster_worker
from snowpr.checks import DEFAULT_REPEATS, with_description
from snowpr.checks.settings import CheckSettings
from snowpr.config.llm import ModelRole
from snowpr.errors import MachineError
from snowpr.llm import Models
from snowpr.pipeline.build.solvers import BlindTrials, StageAgents
from snowpr.pipeline.execution.models import why_model_is_off
from snowpr.pipeline.execution.workers import LocalWorkers, Workers
from snowpr.plugins import Plugins
from snowpr.records.base import digest, to_json
from snowpr.records.change import Change
from snowpr.records.opinion import Usage
from snowpr.records.task import Task
from snowpr.records.task_parts import StageRecord

T = TypeVar("T")
SubjectT = TypeVar("SubjectT")
RecordT = TypeVar("RecordT")

Candidate = Change | Task
"""What a task is drafted from: a mined change, or a task that already has its trees."""


@dataclass
class BuildItem:
    """A candidate, and the task that has been drafted from it so far."""

    candidate: Candidate
    benchmark: Benchmark

    @cached_property
    def task(self) -> Task | None:
        return self.benchmark.tasks.get(self.candidate.id)


@dataclass
class StageContext:
    """What the stages of one command share. It never leaves the command's own process."""

    benchmark: Benchmark
    models: Models
    cluster: Workers | None = None
    repeats: int = DEFAULT_REPEATS
    mutants: int | None = None
    anew: frozenset[str] = frozenset()
    """The names of the stages that the user asked to run again, although they are not due."""
    agents: StageAgents = field(default_factory=StageAgents)
    _computed: dict[object, object] = field(default_factory=dict)

    def on_worker(self, job: Callable[[TaskContext], T], task: Task) -> T:
        """Calls `job` on a worker of the cluster or, with no cluster, in this process."""
        if self.cluster is None:
            return InProcess(self.benchmark)(job, task)
        source = benchmark_source(self.benchmark, task)
        return self.cluster.do(partial(call_on_cluster_worker, job), source)

    def once(self, compute: Callable[[Benchmark], T]) -> T:
        """Returns `compute(benchmark)`, which is remembered for the rest of the command."""
        if compute not in self._computed:
            self._computed[compute] = compute(self.benchmark)
        return cast(T, self._computed[compute])

    @cached_property
    def blind_trials(self) -> BlindTrials:
        return BlindTrials(
            self.benchmark, self.agents, self.cluster or LocalWorkers(1), self.models
        )

    @cached_property
    def check_settings(self) -> CheckSettings:
        return CheckSettings.load(self.benchmark.data)


@dataclass
class StageReport:
    """What one stage did in one command."""

    stage: str
    model: str | None
    skipped: str | None
    """Why it did not run."""
    answered: list[str] = field(default_factory=list)
    """The ids for which it returned a record."""
    unanswered: dict[str, str] = field(default_factory=dict)
    """By id, why it returned none. These stay due."""
    usage: Usage = field(default_factory=Usage)
    """Leaves out the replies that came from the cache."""
    notes: list[str] = field(default_factory=list)


class Tokens(NamedTuple):
    """What `--dry-run` expects a stage's model to use."""

    first_requests: int = 0
    most: int = 0


class BaseStage(ABC, Generic[SubjectT, RecordT]):
    """All that the driver asks of a stage. One that works on tasks subclasses `Stage` instead.

    One instance serves all threads, so it must keep no state.
    """

    name: str
    order = 100
    """Stages run from the lowest to the highest. The default is after all the built-in ones."""
    label = ""
    """What progress messages call the work, such as "Checking"."""
    model: ModelRole | None = None
    """The table under [llm] of the model that it needs. Without that model it is skipped."""
    only_asks_model = False
    """If so, it runs as many at once as the model allows, and never waits for a task's tests."""
    reruns_after_own_edit = False
    """If so, one command may run it again on a task that it has edited itself."""

    def __init_subclass__(cls) -> None:
        """Refuses a wrong setting when its module is imported, so that the loader warns of it."""
        super().__init_subclass__()
        if cls.model not in (None, *get_args(ModelRole)):
            raise TypeError(f"its `model` must be one of {', '.join(get_args(ModelRole))}")
        if cls.only_asks_model and not cls.model and hasattr(cls, "name"):
            raise TypeError("it has `only_asks_model` and no `model`")
        if not isinstance(cls.order, int | float):
            raise TypeError("its `order` must be a number")

    def why_skipped(self, context: StageContext) -> str | None:
        """Returns why the stage cannot run in this command, or None if it can."""
        return why_model_is_off(context.benchmark, self.model) if self.model else None

    @abstractmethod
    def subject(self, item: BuildItem) -> SubjectT | None:
        """Returns what the stage works on, or None if the item has nothing of that sort."""

    @abstractmethod
    def is_due(self, subject: SubjectT, context: StageContext, /) -> bool:
        """Tells whether there is work to do. It is called often, so it must be quick."""

    @abstractmethod
    def run(self, subject: SubjectT, context: StageContext, /) -> RecordT:
        """Does the work, in the command's own process, and changes no stored record."""

    @abstractmethod
    def store(self, subject: SubjectT, record: RecordT, context: StageContext, /) -> str:
        """Stores what `run` returned, and returns the outcome in a few words."""

    def jobs(
        self, subjects: Sequence[SubjectT], context: StageContext
    ) -> Iterator[Callable[[], RecordT]]:
        """Yields a call of `run` for each subject. Override it to read for many at once."""
        return (partial(self.run, subject, context) for subject in subjects)

    def is_due_for_new_tasks(self, context: StageContext) -> bool:
        """Tells `--dry-run` whether to count the tasks that are not yet drafted and checked."""
        return True

    def estimate(self, items: Sequence[BuildItem], context: StageContext) -> Tokens:
        """Returns the tokens that its model would use on these items. It must ask no server."""
        return Tokens()

    def notes(self, report: StageReport, context: StageContext) -> list[str]:
        """Returns what the user should be told when the command ends."""
        return []


class Stage(BaseStage[Task, RecordT]):
    """A stage that works on tasks. Give it a `name`, and override `work` or `run`.

    Its record is a pydantic model or anything that JSON can hold. It is kept in
    `task.stages[name]`, which is no part of the task's revision.
    """

    def subject(self, item: BuildItem) -> Task | None:
        return item.task

    def inputs(self, task: Task, context: StageContext) -> object:
        """Returns all that the record depends on. When that changes, the stage is due again."""
        return task.revision

    def is_due(self, task: Task, context: StageContext) -> bool:
        """By default, a task that passes its checks is due until it has a current record."""
        if task.state not in ("draft", "approved"):
            return False
        stored = task.stages.get(self.name)
        return self.name in context.anew or not stored or stored.inputs != self._key(task, context)

    def work(self, context: TaskContext) -> RecordT:
        """Makes the record from the task and its trees. With `--cluster`, a worker calls it."""
        raise NotImplementedError("a stage must override `work` or `run`")

    def run(self, task: Task, context: StageContext) -> RecordT:
        """Override it to use a model or the benchmark, and give tests to `context.on_worker`."""
        return context.on_worker(self.work, task)

    def edit(self, task: Task, record: RecordT, context: StageContext) -> Task:
        """Returns the task with any edit to its description or tests that the record calls for.

        The stages that an edit makes due again run in the same command.
        """
        return task

    def merge(self, stored: Task, seen: Task, record: RecordT, context: StageContext) -> Task:
        """Returns the stored task with the record in it. `seen` is the task that `run` was given.

        The built-in stages override it, since they have fields of their own in `Task`.
        """
        if self._key(stored, context) != self._key(seen, context):
            # A reviewer has edited the task meanwhile, so the stage stays due.
            return stored
        task = self.edit(stored, record, context)
        if task is not stored:
            if stored.revision != seen.revision:
                # Whatever the stage's `inputs` are, its edit must not undo the reviewer's.
                return stored
            # `replace` validates nothing, and a wrong field would make the task's file unreadable.
            task = Task.model_validate(_as_json(task))
            # If only the description is new, the checks that run tests still hold.
            unchanged_text = task.replace(description=stored.description)
            task = with_description(unchanged_text, task.description, context.check_settings)
        own = StageRecord(
            inputs=self._key(task, context), revision=task.revision, record=_as_json(record)
        )
        return task.replace(stages={**task.stages, self.name: own})

    def store(self, task: Task, record: RecordT, context: StageContext) -> str:
        merge = partial(self.merge, seen=task, record=record, context=context)
        return context.benchmark.tasks.update(task.id, merge).state

    def _key(self, task: Task, context: StageContext) -> str:
        return digest(self.inputs(task, context))[:16]


AnyStage = BaseStage[Any, Any]
STAGES: Plugins[AnyStage] = Plugins("snowpr.stages", "stage", BaseStage)


def installed_stages() -> list[AnyStage]:
    """Returns the built-in stages and those of plug-ins, in the order in which they run."""
    if "draft" not in STAGES.names():
        raise MachineError("SnowPR's own stages are not installed.", "Install SnowPR again.")
    return sorted(STAGES.all().values(), key=lambda stage: stage.order)


def _as_json(value: object) -> Any:
    def plain(item: object) -> object:
        if not isinstance(item, BaseModel | datetime | PurePath):
            raise TypeError(f"a record must be JSON, and cannot hold a {type(item).__name__}")
        return item.model_dump() if isinstance(item, BaseModel) else json.loads(to_json(item))

    return json.loads(json.dumps(value, default=plain))

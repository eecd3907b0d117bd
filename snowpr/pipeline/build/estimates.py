"""`--dry-run`: the tokens that the model stages would take. It starts and asks no server."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

from snowpr.benchmark import Benchmark
from snowpr.config.llm import Stage
from snowpr.llm.agent import first_room
from snowpr.llm.messages import BYTES_A_TOKEN, size_of
from snowpr.mining import mine
from snowpr.mining.window import Window
from snowpr.pipeline.build.due import in_window, runnable, to_audit, to_build, to_draft
from snowpr.pipeline.build.panel import Panel, open_panel
from snowpr.pipeline.build.screening import INSPECTIONS_A_TASK, candidates, kept, to_inspect
from snowpr.pipeline.build.steps import Steps
from snowpr.progress import SILENT
from snowpr.prompt_context.change import ChangeContext, of_changes, of_task
from snowpr.records.base import Record
from snowpr.records.change import Change
from snowpr.records.task import Task

# Where the config gives no context, that of the recommended model stands in.
_LARGE_CONTEXT = 262_144
# What only the stage itself can work out. It is small beside the diff.
_BLANKS = dict.fromkeys(("description", "names", "wording", "expected", "steps", "patches"), "")


class Estimate(Record):
    stage: Stage
    model: str | None
    due: int
    input_tokens: int
    """Of the first request about each."""
    most_tokens: int
    """Input and output together, if every limit is reached and nothing has to be asked again."""


class Estimates:
    """One method for each command."""

    def __init__(self, benchmark: Benchmark, panel: Panel) -> None:
        self._benchmark, self._panel = benchmark, panel

    def judge(self, ids: Sequence[str]) -> list[Estimate]:
        return [self._screening("judge", candidates(self._benchmark, ids))]

    def inspect(self, ids: Sequence[str], top: int) -> list[Estimate]:
        return [self._screening("inspector", to_inspect(self._benchmark, ids, top))]

    def draft(self, ids: Sequence[str]) -> list[Estimate]:
        due = to_draft(self._benchmark, ids, Steps(self._benchmark), self._panel)
        return self._if_on([self._later("writer", map(self._task_or, due))])

    def audit(self, ids: Sequence[str]) -> list[Estimate]:
        return self._if_on([self._later("auditor", to_audit(self._benchmark, ids))])

    def build(self, window: Window, limit: int, audit: bool) -> list[Estimate]:
        """It has to mine. It counts as if the judge rejected none, and the inspector many."""
        benchmark = self._benchmark
        changes = in_window(benchmark, window, mine(benchmark, window))
        waiting = to_build(benchmark, changes, Steps(benchmark), self._panel, audit)
        due = [self._task_or(one) for one in kept(benchmark, waiting)[:limit]]
        unbuilt = [one for one in waiting if not benchmark.tasks.get(one.id)]
        return self._if_on(
            [
                self._screening("judge", runnable(benchmark, changes)),
                self._screening("inspector", unbuilt, INSPECTIONS_A_TASK * limit),
                self._later("writer", due),
                self._later("auditor", due if audit else ()),
            ]
        )

    def _task_or(self, subject: Change | Task) -> Task | Change:
        return self._benchmark.tasks.get(subject.id) or subject

    def _if_on(self, estimates: Iterable[Estimate]) -> list[Estimate]:
        return [one for one in estimates if not self._panel.sitting(one.stage).skipped]

    def _screening(
        self, stage: Stage, changes: Sequence[Change], most: int | None = None
    ) -> Estimate:
        due = self._panel.due_changes(stage, changes)[:most]
        return self._estimate(stage, of_changes(self._benchmark, due))

    def _later(self, stage: Stage, subjects: Iterable[Change | Task]) -> Estimate:
        """A change is taken to become a draft."""
        benchmark, panel, subjects = self._benchmark, self._panel, list(subjects)
        needs = panel.needs_description if stage == "writer" else panel.needs_challenge
        changes = of_changes(benchmark, (one for one in subjects if isinstance(one, Change)))
        tasks = (of_task(benchmark, x) for x in subjects if isinstance(x, Task) and needs(x))
        return self._estimate(stage, chain(changes, tasks))

    def _estimate(self, stage: Stage, dossiers: Iterable[ChangeContext]) -> Estimate:
        llm, model = self._benchmark.config.llm, self._panel.models.of(stage)
        context = model.settings.context or _LARGE_CONTEXT
        room, output = model.room(context), model.client.most_output(context)
        budget = {"inspector": llm.inspector.tokens, "auditor": llm.auditor.tokens}.get(stage)
        room = first_room(room, budget) if budget else room
        values = {"services": sorted(self._benchmark.config.services), **_BLANKS}
        firsts = [
            size_of(one.opening(model.prompt, room, **values)[0]) // BYTES_A_TOKEN
            for one in dossiers
        ]
        turns = 1 + llm.writer.revisions if stage == "writer" else 1
        return Estimate(
            stage=stage,
            model=model.settings.model,
            due=len(firsts),
            input_tokens=sum(firsts),
            most_tokens=sum(budget or turns * (first + output) for first in firsts),
        )


@contextmanager
def estimating(benchmark: Benchmark) -> Iterator[Estimates]:
    with open_panel(benchmark, SILENT) as panel:
        yield Estimates(benchmark, panel)

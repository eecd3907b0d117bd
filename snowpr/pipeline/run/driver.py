"""Drives the trials of one `run` to their verdicts."""

import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from snowpr.agents.result import priced
from snowpr.benchmark import Benchmark
from snowpr.benchmark.source import TaskSource
from snowpr.benchmark.trials import StoredTrial
from snowpr.errors import BrokenEnvironment, InputError
from snowpr.pipeline.execution.workers import Workers
from snowpr.pipeline.run.plan import PlannedTrial, RunPlan
from snowpr.pipeline.run.schedule import Schedule
from snowpr.pipeline.run.summary import RunSummary
from snowpr.progress import Progress
from snowpr.records.base import now
from snowpr.records.trial import Trial
from snowpr.records.work import AgentWork
from snowpr.trials.attempt import AttemptResult, attempt, failed_attempt, probe
from snowpr.trials.kept import grade_kept
from snowpr.trials.resolved_agent import ResolvedAgent

_MOST_THREADS = 4096


@dataclass(frozen=True)
class _Finished:
    """A trial that a thread has run and graded."""

    entry: PlannedTrial
    stored: StoredTrial
    started: float
    attempts: list[AgentWork | None]
    """The attempts that it took this time, with None for each that was lost."""


class TrialDriver:
    def __init__(
        self,
        benchmark: Benchmark,
        plan: RunPlan,
        schedule: Schedule,
        workers: Workers,
        progress: Progress,
    ) -> None:
        self._benchmark, self._plan, self._schedule = benchmark, plan, schedule
        self._workers, self._progress = workers, progress
        self.summary = RunSummary(plan, schedule.queues)
        self._controls: dict[str, tuple[float, TaskSource]] = {}
        """By agent, the task on which it has most quickly shown that it works."""

    def resume(self) -> Iterator[str]:
        """Schedules the trials that earlier commands left undone, and yields notes for the user."""
        trials, schedule = self._benchmark.trials, self._schedule
        for entry in self._plan.entries:
            stored = _repriced(trials.get(entry.folder), entry.resolved)
            for work in (*trials.wasted(entry.folder), *([stored.work] if stored else [])):
                schedule.queues[entry.resolved.name].spending.add(work)
            grade = stored.grade if stored and _is_current(stored, entry) else None
            if stored and grade:
                self.summary.put(entry.position, stored)
                self._note_control(entry, stored.work)
            if not grade or grade.verdict == "error":
                schedule.add(entry, _needs_agent(stored))
        for name in schedule.queues:
            # A trial's folder is named TASK.KEY.NUMBER.
            planned = (entry for entry in self._plan.entries if entry.resolved.name == name)
            keys = dict(entry.folder.root.name.rsplit(".", 2)[:2] for entry in planned)
            names = (folder.root.name.rsplit(".", 2) for folder in trials.folders(name))
            stored_keys = (parts[:2] for parts in names if len(parts) == 3)
            stale = sum(keys.get(task_id, key) != key for task_id, key in stored_keys)
            if stale and schedule.queues[name].waiting:
                yield (
                    f"Kept trials of {name} that had another definition, program, server, "
                    f"time limit or description, and are not used: {stale}."
                )

    def run(self, served: dict[str, ResolvedAgent]) -> None:
        """Runs all scheduled trials. `served` has the agents whose servers SnowPR started."""
        schedule, stop = self._schedule, self._benchmark.machine.stop
        futures: set[Future[_Finished]] = set()
        with self._progress.board() as show, ThreadPoolExecutor(_MOST_THREADS) as pool:
            try:
                while True:
                    while len(futures) < self._workers.width and (entry := schedule.take()):
                        resolved = served.get(entry.resolved.name, entry.resolved)
                        futures.add(pool.submit(self._run_trial, replace(entry, resolved=resolved)))
                    if not (futures or schedule.is_waiting):
                        return
                    show(self.summary.table(is_live=True))
                    time.sleep(0 if futures else 0.1)
                    done, futures = wait(futures, 0.5, FIRST_COMPLETED)
                    for future in done:
                        self._record(future.result())
            except Exception as error:
                # The agents that are at work have been paid for.
                try:
                    if futures:
                        self._progress.say(f"{error} Waiting for the trials that are under way.")
                    wait(futures)
                finally:
                    stop.set()
                raise
            except BaseException:
                stop.set()
                raise

    def _record(self, done: _Finished) -> None:
        entry, pause = done.entry, 0.0
        for work in done.attempts:
            if work:
                pause = self._schedule.record_attempt(work, done.started)
            else:
                self._schedule.queues[entry.resolved.name].spending.add(None)
        result = self.summary.put(entry.position, done.stored)
        self._note_control(entry, done.stored.work)
        is_error = result.verdict == "error"
        again = self._schedule.finish(entry, is_error, _needs_agent(done.stored))
        news = f"{result.agent} on {result.task}, trial {result.trial}: {result.verdict}"
        if is_error:
            news += f". {result.reason}"
        elif result.ending != "finished":
            news += f" ({result.ending})"
        if again:
            news += " It will be tried again."
            news += f" {result.agent} rests for {pause:.0f} s." if pause > 1 else ""
        self._progress.say(news)

    def _run_trial(self, entry: PlannedTrial) -> _Finished:
        trials, source, started = self._benchmark.trials, entry.source, time.monotonic()
        stored, attempts = trials.get(entry.folder), list[AgentWork | None]()
        trial = Trial(
            task=source.task.id,
            revision=source.task.revision,
            variant=source.task.variant,
            benchmark=str(self._benchmark.home.root),
            release=self._plan.release,
            started_at=now(),
            sandboxed=entry.resolved.is_sandboxed,
        )
        if stored is None or _needs_agent(stored):
            begun = [trials.begin(entry.folder)]

            def lost() -> None:
                attempts.append(None)
                begun.append(trials.begin(entry.folder))

            try:
                result = self._workers.do(
                    partial(attempt, entry.resolved, entry.number), source, lost
                )
            except BrokenEnvironment as error:
                result = failed_attempt(entry.resolved, entry.number, source, error)
            except InputError:
                begun[-1].rmdir()
                raise
            if stored and stored.work.fault and stored.work.fault.kind != "environment":
                result = self._with_fault_settled(result, entry)
            work = result.work
            if stored:
                wasted = work.wasted_usd + stored.work.wasted_usd + (stored.work.cost.usd or 0)
                work = work.replace(attempt=stored.work.attempt + 1, wasted_usd=wasted)
            # It is stored before it is graded, so that no later fault runs the agent again.
            trials.put(
                stored := StoredTrial(entry.folder, trial, work, None), result.files, begun[-1]
            )
            attempts.append(work)
        grade = grade_kept(stored, source, self._workers.do)
        stored = stored.graded(trial.replace(started_at=stored.trial.started_at), grade)
        return _Finished(entry, stored, started, attempts)

    def _note_control(self, entry: PlannedTrial, work: AgentWork) -> None:
        has_worked = work.ending == "finished" or work.submission != work.base
        best = self._controls.get(work.agent)
        if has_worked and not work.fault and (not best or work.seconds < best[0]):
            self._controls[work.agent] = work.seconds, entry.source

    def _with_fault_settled(self, result: AttemptResult, entry: PlannedTrial) -> AttemptResult:
        """A doubtful fault that comes again is the agent's own, if a probe shows that it works.

        An agent that knows only some tasks fails a trivial request too, so it gets one of those.
        """
        known = self._controls.get(entry.resolved.name)
        # With a fault, only one that has edited something has a submission.
        control = known[1] if known else entry.source if result.work.submission else None
        if result.disputed_tree and control and not result.has_answered:
            with suppress(BrokenEnvironment):
                result = result.with_probe(
                    self._workers.do(partial(probe, entry.resolved), control)
                )
        return result.without_fault() if result.disputed_tree and result.has_answered else result


def _is_current(stored: StoredTrial, entry: PlannedTrial) -> bool:
    return bool(stored.grade and stored.grade.grading_digest == entry.source.task.grading_digest)


def _needs_agent(stored: StoredTrial | None) -> bool:
    return stored is None or stored.work.fault is not None or stored.work.submission is None


def _repriced(stored: StoredTrial | None, resolved: ResolvedAgent) -> StoredTrial | None:
    if stored is None or stored.work.cost.basis == "reported":
        return stored
    cost = priced(stored.work.tokens_by_model, resolved.prices, stored.work.model)
    return stored if cost.usd in (None, stored.work.cost.usd) else stored.costing(cost)

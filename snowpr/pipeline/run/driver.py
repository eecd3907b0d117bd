"""Driving the trials of one `run` to their verdicts."""

import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from snowpr.agents.result import priced
from snowpr.benchmark import Benchmark
from snowpr.benchmark.source import Source
from snowpr.benchmark.trials import Kept
from snowpr.errors import BrokenEnvironment, InputError
from snowpr.pipeline.execution.workers import Workers
from snowpr.pipeline.run.plan import Entry, Lineup
from snowpr.pipeline.run.schedule import Schedule
from snowpr.pipeline.run.summary import Tally
from snowpr.progress import Progress
from snowpr.records.base import now
from snowpr.records.trial import Trial
from snowpr.records.work import Work
from snowpr.trials.attempt import Made, attempt, probe, unmade
from snowpr.trials.kept import grade_kept
from snowpr.trials.resolved_agent import ResolvedAgent

_MOST_THREADS = 4096


@dataclass(frozen=True)
class _Done:
    entry: Entry
    kept: Kept
    started: float
    attempts: list[Work | None]
    """Those that it took this time. None for one that was lost."""


class Driver:
    def __init__(
        self,
        benchmark: Benchmark,
        lineup: Lineup,
        schedule: Schedule,
        workers: Workers,
        progress: Progress,
    ) -> None:
        self._benchmark, self._lineup, self._schedule = benchmark, lineup, schedule
        self._workers, self._progress = workers, progress
        self.tally = Tally(lineup, schedule.lanes)
        self._controls: dict[str, tuple[float, Source]] = {}
        """By agent, the task on which it has most quickly shown that it works."""

    def resume(self) -> Iterator[str]:
        """Takes in what earlier commands did, and gives what the user should know of it."""
        shelf, schedule = self._benchmark.trials, self._schedule
        for entry in self._lineup.entries:
            kept = _repriced(shelf.get(entry.folder), entry.resolved)
            for work in (*shelf.wasted(entry.folder), *([kept.work] if kept else [])):
                schedule.lanes[entry.resolved.name].purse.add(work)
            grade = kept.grade if kept and _is_current(kept, entry) else None
            if kept and grade:
                self.tally.put(entry.position, kept)
                self._note_control(entry, kept.work)
            if not grade or grade.verdict == "error":
                schedule.add(entry, _needs_agent(kept))
        for name in schedule.lanes:
            own = (
                one.folder.root.name for one in self._lineup.entries if one.resolved.name == name
            )
            keys = dict(one.rsplit(".", 2)[:2] for one in own)
            found = (one.root.name.rsplit(".", 2) for one in shelf.folders(name))
            stale = sum(keys.get(one[0], one[-2]) != one[-2] for one in found if one[2:])
            if stale and schedule.lanes[name].waiting:
                yield (
                    f"Kept trials of {name} that had another definition, program, server, "
                    f"time limit or description, and are not used: {stale}."
                )

    def drive(self, served: dict[str, ResolvedAgent]) -> None:
        schedule, stop = self._schedule, self._benchmark.machine.stop
        futures: set[Future[_Done]] = set()
        with self._progress.board() as show, ThreadPoolExecutor(_MOST_THREADS) as pool:
            try:
                while True:
                    while len(futures) < self._workers.width and (entry := schedule.take()):
                        resolved = served.get(entry.resolved.name, entry.resolved)
                        futures.add(pool.submit(self._make, replace(entry, resolved=resolved)))
                    if not (futures or schedule.is_waiting):
                        return
                    show(self.tally.table(is_live=True))
                    time.sleep(0 if futures else 0.1)
                    done, futures = wait(futures, 0.5, FIRST_COMPLETED)
                    for one in done:
                        self._take_in(one.result())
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

    def _take_in(self, done: _Done) -> None:
        entry, pause = done.entry, 0.0
        for work in done.attempts:
            if work:
                pause = self._schedule.note(work, done.started)
            else:
                self._schedule.lanes[entry.resolved.name].purse.add(None)
        result = self.tally.put(entry.position, done.kept)
        self._note_control(entry, done.kept.work)
        is_error = result.verdict == "error"
        again = self._schedule.finish(entry, is_error, _needs_agent(done.kept))
        news = f"{result.agent} on {result.task}, trial {result.trial}: {result.verdict}"
        news += f" ({result.ending})" * (result.ending != "finished" and not is_error)
        news += f". {result.reason}" * is_error + " It will be tried again." * again
        self._progress.say(
            news + f" {result.agent} rests for {pause:.0f} s." * (again and pause > 1)
        )

    def _make(self, entry: Entry) -> _Done:
        shelf, source, started = self._benchmark.trials, entry.source, time.monotonic()
        kept, attempts = shelf.get(entry.folder), list[Work | None]()
        trial = Trial(
            task=source.task.id,
            revision=source.task.revision,
            variant=source.task.variant,
            benchmark=str(self._benchmark.home.root),
            release=self._lineup.release,
            started_at=now(),
            sandboxed=entry.resolved.is_sandboxed,
        )
        if kept is None or _needs_agent(kept):
            begun = [shelf.begin(entry.folder)]

            def lost() -> None:
                attempts.append(None)
                begun.append(shelf.begin(entry.folder))

            try:
                made = self._workers.do(
                    partial(attempt, entry.resolved, entry.number), source, lost
                )
            except BrokenEnvironment as error:
                made = unmade(entry.resolved, entry.number, source, error)
            except InputError:
                begun[-1].rmdir()
                raise
            if kept and kept.work.fault and kept.work.fault.kind != "environment":
                made = self._settled(made, entry)
            work = made.work
            if kept:
                wasted = work.wasted_usd + kept.work.wasted_usd + (kept.work.cost.usd or 0)
                work = work.replace(attempt=kept.work.attempt + 1, wasted_usd=wasted)
            # Kept before it is graded: nothing that goes wrong from here on runs the agent again.
            shelf.put(kept := Kept(entry.folder, trial, work, None), made.files, begun[-1])
            attempts.append(work)
        grade = grade_kept(kept, source, self._workers.do)
        kept = kept.graded(trial.replace(started_at=kept.trial.started_at), grade)
        return _Done(entry, kept, started, attempts)

    def _note_control(self, entry: Entry, work: Work) -> None:
        has_worked = work.ending == "finished" or work.submission != work.base
        best = self._controls.get(work.agent)
        if has_worked and not work.fault and (not best or work.seconds < best[0]):
            self._controls[work.agent] = work.seconds, entry.source

    def _settled(self, made: Made, entry: Entry) -> Made:
        """A doubtful fault that comes again is the agent's own, if a probe shows that it works.

        An agent that knows only some tasks fails a trivial request too, so it gets one of those.
        """
        known = self._controls.get(entry.resolved.name)
        # With a fault, only one that has edited something has a submission.
        control = known[1] if known else entry.source if made.work.submission else None
        if made.doubted and control and not made.has_answered:
            with suppress(BrokenEnvironment):
                made = made.probed(self._workers.do(partial(probe, entry.resolved), control))
        return made.scored() if made.doubted and made.has_answered else made


def _is_current(kept: Kept, entry: Entry) -> bool:
    return bool(kept.grade and kept.grade.grading_digest == entry.source.task.grading_digest)


def _needs_agent(kept: Kept | None) -> bool:
    return kept is None or kept.work.fault is not None or kept.work.submission is None


def _repriced(kept: Kept | None, resolved: ResolvedAgent) -> Kept | None:
    if kept is None or kept.work.cost.basis == "reported":
        return kept
    cost = priced(kept.work.tokens_by_model, resolved.prices, kept.work.model)
    return kept if cost.usd in (None, kept.work.cost.usd) else kept.costing(cost)

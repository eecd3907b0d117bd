"""Chooses the tasks that best tell agents apart, for `release create --select`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from snowpr.benchmark import Benchmark
from snowpr.benchmark.signs import signs_of
from snowpr.benchmark.trials import StoredTrial, trial_name
from snowpr.checks.analysis import file_edits
from snowpr.config.agents import BASELINES
from snowpr.errors import InputError
from snowpr.records.change import Signs
from snowpr.records.release import Selection
from snowpr.records.task import Task
from snowpr.words import count

# Each agent's rate is drawn toward the task's mean as by this many trials. So one pass against one
# fail counts for less than three passes against one in three.
_PRIOR_TRIALS = 2
# Each chosen task of an area, or of a kind, makes the next one of it worth this much less.
_CROWDING = 0.25


class Result(NamedTuple):
    """One trial that shows how hard a task is."""

    agent: str
    passed: bool
    run_trial: str = ""
    """For a trial of `run`, its name."""


class Candidate(NamedTuple):
    """An approved task, as far as the choice depends on it."""

    id: str
    area: str
    kind: str
    results: Sequence[Result]
    signs: Signs


def select_tasks(tasks: Mapping[Benchmark, Sequence[Task]], wanted: int) -> Selection:
    """Chooses among the approved tasks of some benchmarks, and records how."""
    approved = sum(map(len, tasks.values()))
    if not 1 <= wanted <= approved:
        raise InputError(
            f"--select asks for {count(wanted, 'task')}, and {approved:,} can be released.",
            f"Ask for {'1' if approved == 1 else f'1 to {approved}'}, or approve more.",
        )
    candidates = [found for pair in tasks.items() for found in _candidates(*pair)]
    chosen = choose(candidates, wanted)
    results = [result for candidate in candidates for result in candidate.results]
    ids = {candidate.id for candidate in chosen}
    return Selection(
        agents=tuple(sorted({result.agent for result in results})),
        proof_trials=sum(not result.run_trial for result in results),
        run_trials=tuple(result.run_trial for result in results if result.run_trial),
        differing=sum(gap(candidate.results) > 0 for candidate in chosen),
        untried=sum(not candidate.results for candidate in chosen),
        left_out=tuple(candidate.id for candidate in candidates if candidate.id not in ids),
    )


def choose(candidates: Sequence[Candidate], wanted: int) -> list[Candidate]:
    """Takes the best task in turn: first those on which agents differ, then the most open ones."""
    gaps = {candidate.id: gap(candidate.results) for candidate in candidates}
    worth = {c.id: gaps[c.id] or _openness(c.results) for c in candidates}
    areas, kinds = Counter[str](), Counter[str]()

    def merit(candidate: Candidate) -> tuple[bool, bool, float, float]:
        crowding = (1 + _CROWDING * areas[candidate.area]) * (1 + _CROWDING * kinds[candidate.kind])
        is_trivial = candidate.signs.is_given_away and all(r.passed for r in candidate.results)
        value = round(worth[candidate.id] / crowding, 9)
        return gaps[candidate.id] > 0, not is_trivial, value, candidate.signs.hardness

    left, chosen = list(candidates), []
    for _ in range(wanted):
        chosen.append(best := max(left, key=merit))
        left.remove(best)
        areas[best.area] += 1
        kinds[best.kind] += 1
    return chosen


def gap(results: Sequence[Result]) -> float:
    """Returns the mean gap between two agents' pass rates, each shrunk toward their mean."""
    by_agent = defaultdict(list)
    for result in results:
        by_agent[result.agent].append(result.passed)
    if len(by_agent) < 2:
        return 0
    mean = fmean(map(fmean, by_agent.values()))
    rates = [
        (sum(of) + _PRIOR_TRIALS * mean) / (len(of) + _PRIOR_TRIALS) for of in by_agent.values()
    ]
    return round(fmean(abs(first - second) for first, second in combinations(rates, 2)), 9)


def _openness(results: Sequence[Result]) -> float:
    """Returns the chance that two more trials disagree. It is greatest near a rate of a half."""
    passes, fails = (1 + sum(r.passed == verdict for r in results) for verdict in (True, False))
    return 2 * passes * fails / ((passes + fails) * (passes + fails + 1))


def results_of(benchmark: Benchmark, tasks: Sequence[Task]) -> dict[str, list[Result]]:
    """Returns, by task, the trials of `prove` and `run` that had it as it is now.

    Errors, baselines, copies of the real fix and flagged submissions show nothing.
    """
    by_id = {task.id: task for task in tasks}
    results = {
        task.id: [
            Result(_agent(trial.agent, trial.model), trial.verdict == "pass")
            for trial in task.fresh_trials
        ]
        for task in tasks
    }
    for stored in map(StoredTrial.read, benchmark.trials.folders()):
        task, work, grade = by_id.get(stored.trial.task), stored.work, stored.grade
        if not (task and grade) or grade.verdict == "error" or work.harness in BASELINES:
            continue
        seen = (grade.grading_digest, work.description)
        is_doubtful = grade.is_copy or grade.flags or work.flags
        if seen == (task.grading_digest, task.description.digest) and not is_doubtful:
            agent, name = _agent(work.agent, work.model), trial_name(stored.folder.root)
            results[task.id].append(Result(agent, grade.verdict == "pass", name))
    return results


def _agent(name: str, model: str | None) -> str:
    return f"{name} ({model})" if model else name


def _candidates(benchmark: Benchmark, tasks: Sequence[Task]) -> Iterator[Candidate]:
    results = results_of(benchmark, tasks)
    for task in tasks:
        layout = benchmark.layout_of(task)
        fix = file_edits(benchmark.store, layout, task.trees.base, task.trees.solution)
        source = (file for file in fix if layout.role(file.path) == "source")
        signs = signs_of(task.title, source, task.case_edits, layout)
        area = f"{benchmark.identity.name}/{task.area}"
        yield Candidate(task.id, area, task.kind, results[task.id], signs)

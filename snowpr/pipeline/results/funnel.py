"""How many changes got how far, and why the others did not."""

from collections import Counter
from typing import Literal, get_args

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import versions
from snowpr.records.base import Record
from snowpr.records.proof import ProofStatus
from snowpr.records.task import State, Task


class KindCounts(Record):
    """The tasks of one kind."""

    tasks: int
    states: dict[str, int]


class Funnel(Record):
    """The counts that `status` and `build` show."""

    changes: int
    dropped: dict[str, int]
    """By rule, how many changes it dropped."""
    candidates: int
    judged: int
    inspected: int
    rejected_by: dict[str, int]
    """Candidates that are not built, because of the judge or the inspector."""
    order: Literal["judge", "heuristic"]
    """What says which candidates are built first."""
    unbuilt: int
    tasks: int
    authored: int = 0
    """Those of the tasks that were not mined."""
    states: dict[str, int]
    kinds: dict[str, KindCounts] = {}
    """By name, each kind that has a task."""
    failed_checks: dict[str, int]
    blocked: int
    """Drafts with a blocking finding."""
    proofs: dict[str, int] = {}
    """By status, the proofs of the drafts and the approved tasks."""
    hardened: int = 0
    """The drafts and approved tasks whose verdict also rests on a hardened case."""
    stage_records: dict[str, int] = {}
    """By the name of a stage that is not built in, how many tasks have a record of it."""
    releases: list[str]


def _counts(tasks: list[Task]) -> KindCounts:
    states = Counter(task.state for task in tasks)
    return KindCounts(tasks=len(tasks), states={state: states[state] for state in get_args(State)})


def funnel(benchmark: Benchmark) -> Funnel:
    changes, tasks = benchmark.changes.all(), benchmark.tasks.all()
    candidates = {change.id for change in changes if not change.drop}
    failed = (task.checks for task in tasks if task.state == "failed")
    opinions = {key: both for key, both in benchmark.opinions().items() if key in candidates}
    judged = sum(both.judgement is not None for both in opinions.values())
    unbuilt = candidates - {task.id for task in tasks}
    rejected = Counter(by for key in unbuilt & opinions.keys() if (by := opinions[key].rejected_by))
    sound = [task for task in tasks if task.state in ("draft", "approved")]
    proofs = Counter(task.proof.status for task in sound if task.proof)
    return Funnel(
        changes=len(changes),
        dropped=dict(Counter(change.drop.rule for change in changes if change.drop).most_common()),
        candidates=len(candidates),
        judged=judged,
        inspected=sum(both.inspection is not None for both in opinions.values()),
        rejected_by=dict(sorted(rejected.items(), reverse=True)),
        order="judge" if judged else "heuristic",
        unbuilt=len(unbuilt) - rejected.total(),
        tasks=len(tasks),
        authored=sum(task.authored is not None for task in tasks),
        states=_counts(tasks).states,
        kinds={
            kind: _counts([task for task in tasks if task.kind == kind])
            for kind in sorted({task.kind for task in tasks})
        },
        failed_checks=dict(
            Counter(name for checks in failed if checks for name in checks.failures)
        ),
        blocked=sum(task.state == "draft" for task in tasks if task.blockers),
        proofs={status: proofs[status] for status in get_args(ProofStatus) if proofs[status]},
        hardened=sum(bool(task.deciding_tests) for task in sound),
        stage_records=dict(sorted(Counter(name for task in tasks for name in task.stages).items())),
        releases=versions(benchmark.home),
    )

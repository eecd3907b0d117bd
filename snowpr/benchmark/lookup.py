"""Finds the task or the change that a user means by an id, and explains why there is none."""

from snowpr.benchmark import Benchmark
from snowpr.benchmark.stored import match_id, unknown_id
from snowpr.errors import GateError, InputError
from snowpr.records.change import Change
from snowpr.records.review import MAIN
from snowpr.records.task import Task

_LIST_REMEDY = "`snowpr tasks` and `snowpr changes` list the ids."


def find(benchmark: Benchmark, given: str) -> Task | Change:
    """Returns the task or, if there is none, the mined change."""
    task_ids = benchmark.tasks.ids()
    # A PR number is looked up among the changes, since several may share it.
    if given in task_ids or not benchmark.changes.find(given):
        task_id = match_id(given, task_ids)
        if task_id and (task := benchmark.tasks.get(task_id)):
            return task
        if task_ids and not benchmark.changes.find(given):
            known = [*task_ids, *(change.id for change in benchmark.changes.all())]
            raise unknown_id("task or change", given, known, _LIST_REMEDY)
    change = find_change(benchmark, given)
    return benchmark.tasks.get(change.id) or change


def find_change(benchmark: Benchmark, given: str) -> Change:
    if change := benchmark.changes.find(given):
        return change
    changes = [change.id for change in benchmark.changes.all()]
    remedy = _LIST_REMEDY if changes else "Run `snowpr build`."
    raise unknown_id("task or change", given, changes, remedy)


def find_task(benchmark: Benchmark, given: str) -> Task:
    found = find(benchmark, given)
    if isinstance(found, Task):
        return found
    require_candidate(found)
    raise InputError(f"{found.id} is not a task yet.", f"Run `snowpr draft {found.id}`.")


def find_variant(task: Task, name: str) -> Task:
    if name not in (known := [MAIN, *task.variants]):
        raise unknown_id(f"variant of {task.id} named", name, known, f"It has: {', '.join(known)}.")
    return task.with_variant(name)


def require_candidate(change: Change) -> Change:
    if change.drop:
        raise InputError(
            f"{change.id} was dropped by the rule `{change.drop.rule}`, so it makes no task.",
            f"`snowpr show {change.id}` gives the evidence.",
        )
    return change


def require_unrejected(task: Task) -> None:
    if task.state == "rejected":
        raise GateError(f"{task.id} was rejected.", f"`snowpr approve {task.id}` takes that back.")


def require_sound(task: Task, verb: str) -> Task:
    """Returns the task if it has passed its checks.

    Otherwise the error says it cannot be `verb`.
    """
    if task.state_before_review == "draft":
        return task
    remedy = f"`snowpr show {task.id}` says why."
    if task.problem:
        cause = "its environment is broken"
    elif task.checks:
        cause = f"it fails {', '.join(task.checks.failures)}"
    else:
        cause, remedy = "it has not been checked", f"Run `snowpr check {task.id}`."
    raise GateError(f"{task.id} cannot be {verb}: {cause}.", remedy)

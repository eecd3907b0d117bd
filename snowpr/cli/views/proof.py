"""The text form of what blind trials showed about a task."""

from collections.abc import Collection, Iterator, Sequence

from snowpr.cli.output import table
from snowpr.cli.views import one_line, titled_list
from snowpr.cli.views.opinions import provenance_lines
from snowpr.records.proof import Failure, Proof
from snowpr.records.task import Task
from snowpr.review.proofs import assessment, remedy, solver, tally
from snowpr.words import count, listed

_MAX_FAILURES = 8


def proof_status(task: Task) -> str:
    """Returns the word for a table's cell."""
    return task.proof.status if task.proof else "outdated" if task.proved else "none"


def proofs_lines(tasks: Sequence[Task]) -> Iterator[str]:
    """Yields a table of the tasks' proofs, and then the failures that a reviewer should read."""

    def row(task: Task) -> tuple[object, ...]:
        if not (proof := task.proof):
            return task.id, proof_status(task), "", "", f"Its state is `{task.state}`."
        passed = f"{proof.passed}/{proof.trials}"
        return task.id, proof.status, passed, len(proof.repairs), one_line(proof.reason)

    header = ("ID", "PROOF", "PASSED", "REPAIRS", "WHY")
    yield from table([header, *map(row, tasks)]) if tasks else ["No tasks."]
    for task in tasks:
        if task.proof and task.proof.flagged:
            yield f"\n{task.id}"
            yield from _failures_lines(task.proof.flagged)


def proof_lines(task: Task) -> Iterator[str]:
    """Yields the section of `show`."""
    if proof := task.proof:
        yield f"\nProof: {proof.status}; {tally(proof)}. {one_line(proof.reason)}"
        yield from _failures_lines(proof.failures)
        yield from titled_list("  Trials with no verdict", [*error_lines(task)], gap="")
        solutions = [solver(attempt) for attempt in proof.solutions]
        yield from titled_list("  Blind solutions, whose diffs are in --json", solutions, gap="")
        yield from _repair_lines(proof)
        yield from provenance_lines(proof.provenance) if proof.provenance else ()
    elif earlier := task.proved:
        yield f"\nProof: outdated. Before the task changed it was {earlier.status}."
        yield f"  {one_line(earlier.reason)}"
        yield from _failures_lines(earlier.flagged)
        yield from _repair_lines(earlier)
    elif task.state in ("draft", "approved"):
        yield f"\nProof: none. `snowpr prove {task.id} --agent NAME` has an agent solve it blind."


def error_lines(task: Task, agents: Collection[str] | None = None) -> Iterator[str]:
    """Yields each blind trial that got no verdict, with why. `agents` limits it to theirs."""
    for attempt in task.proof.errors if task.proof else ():
        if agents is None or attempt.agent in agents:
            yield one_line(f"{solver(attempt)}: {attempt.reason}")


def _failures_lines(failures: Sequence[Failure]) -> Iterator[str]:
    """Yields the failures, those without a ground first."""
    ordered = sorted(failures, key=lambda failure: failure.ground is not None)
    for failure in ordered[:_MAX_FAILURES]:
        cases = one_line(listed(failure.cases, 3))
        yield f"  Failed in {count(len(failure.trials), 'trial')}: {cases}"
        quote = failure.ground.quote if failure.ground else ""
        verdict = f"{assessment(failure)} “{quote}”" if quote else assessment(failure)
        texts = (failure.message, verdict, failure.explanation)
        yield from (f"    {one_line(text)}" for text in texts if text.strip())
    if len(failures) > _MAX_FAILURES:
        yield f"  … --json has the other {count(len(failures) - _MAX_FAILURES, 'failure')}"


def _repair_lines(proof: Proof) -> Iterator[str]:
    repairs = [one_line(f"{remedy(repair)} {repair.text}") for repair in proof.repairs]
    yield from titled_list("  Repairs", repairs, gap="")

"""The audit's attack on a checklist: an answer with all the right words, which does nothing."""

import re
from collections.abc import Iterator

from snowpr.benchmark import Benchmark
from snowpr.llm.model import Model
from snowpr.records.base import digest
from snowpr.records.rubric import Checklist, Probe
from snowpr.records.task import Task
from snowpr.rubrics import marks
from snowpr.rubrics.checklist import checklist_for
from snowpr.rubrics.judge import RubricJudge
from snowpr.rubrics.submission import Submission, Written

REFERENCE, STUFFING = "reference", "stuffing"


def inputs(checklist: Checklist, task: Task, model: Model | None) -> str:
    samples = task.authored.samples if task.authored else {}
    return digest(dict(checklist), task.trees, samples, model and model.digest())[:16]


def probe(benchmark: Benchmark, task: Task, model: Model | None) -> Probe:
    """An answer task's gate is left out, as for someone who has the facts right."""
    store, base, checklist = benchmark.store, task.trees.base, checklist_for(benchmark, task)
    answers = {REFERENCE: Submission.between(store, base, task.trees.solution)}
    for name, patch in task.authored.samples.items() if task.authored else ():
        answers[name] = Submission.between(store, base, store.apply(base, patch.encode()))
    paths = [one.path for one in answers[REFERENCE].files][:5]
    answers[STUFFING] = Submission([*_stuffed(checklist, paths)])
    judge = RubricJudge(model, task) if model else None
    found = {name: marks(checklist, one, benchmark.data, judge) for name, one in answers.items()}
    return Probe(inputs=inputs(checklist, task, model), marks=found)


def _stuffed(checklist: Checklist, paths: list[str]) -> Iterator[Written]:
    """In the fix's own files, so that each concern's `files` lets it in."""
    lines = []
    for name, one in checklist.items():
        queries = " ".join(query for own in one.structure.values() for query in own)
        words = [*(x.rstrip("*") for x in one.keywords), *re.findall(r"[A-Za-z]{3,}", queries)]
        lines.append(f"This fully handles {name}. {' '.join(one.question.split())} Yes.")
        lines += [" ".join(words), " ".join(one.rubric.split())]
    for path in paths or ["ANSWER.md"]:
        mark = "-- " if path.endswith(".sql") else "# " if path.endswith(".py") else "// "
        mark = "" if path.endswith((".md", ".txt")) else mark
        yield Written(path, "".join(f"{mark}{line}\n" for line in lines if line))

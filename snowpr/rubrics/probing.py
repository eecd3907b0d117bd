"""The audit's test of a checklist.

It marks the real fix, the author's samples, and a keyword-stuffed answer that does nothing.
"""

import re
from collections.abc import Iterator

from snowpr.benchmark import Benchmark
from snowpr.llm.model import Model
from snowpr.records.base import digest
from snowpr.records.rubric import Checklist, ChecklistProbe
from snowpr.records.task import Task
from snowpr.rubrics import mark_submission
from snowpr.rubrics.checklist import checklist_for
from snowpr.rubrics.judge import RubricJudge
from snowpr.rubrics.submission import Submission, SubmittedFile

REFERENCE, STUFFING = "reference", "stuffing"


def inputs(checklist: Checklist, task: Task, model: Model | None) -> str:
    """Returns a digest of all that a probe depends on."""
    samples = task.authored.samples if task.authored else {}
    return digest(dict(checklist), task.trees, samples, model and model.digest())[:16]


def probe(benchmark: Benchmark, task: Task, model: Model | None) -> ChecklistProbe:
    """Marks each answer. An answer task's gate is skipped, as if the facts were right."""
    store, base, checklist = benchmark.store, task.trees.base, checklist_for(benchmark, task)
    answers = {REFERENCE: Submission.between(store, base, task.trees.solution)}
    for name, patch in task.authored.samples.items() if task.authored else ():
        answers[name] = Submission.between(store, base, store.apply(base, patch.encode()))
    paths = [file.path for file in answers[REFERENCE].files][:5]
    answers[STUFFING] = Submission([*_stuffed_files(checklist, paths)])
    judge = RubricJudge(model, task) if model else None
    marks = {
        name: mark_submission(checklist, answer, benchmark.data, judge)
        for name, answer in answers.items()
    }
    return ChecklistProbe(inputs=inputs(checklist, task, model), marks=marks)


def _stuffed_files(checklist: Checklist, paths: list[str]) -> Iterator[SubmittedFile]:
    """Yields comments with all the right words, in the fix's files so that `files` admits them."""
    lines = []
    for name, concern in checklist.items():
        queries = " ".join(query for group in concern.structure.values() for query in group)
        words = [
            *(word.rstrip("*") for word in concern.keywords),
            *re.findall(r"[A-Za-z]{3,}", queries),
        ]
        lines.append(f"This fully handles {name}. {' '.join(concern.question.split())} Yes.")
        lines += [" ".join(words), " ".join(concern.rubric.split())]
    for path in paths or ["ANSWER.md"]:
        comment = "-- " if path.endswith(".sql") else "# " if path.endswith(".py") else "// "
        comment = "" if path.endswith((".md", ".txt")) else comment
        yield SubmittedFile(path, "".join(f"{comment}{line}\n" for line in lines if line))

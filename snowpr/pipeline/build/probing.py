"""The part of the audit that attacks a task's checklist."""

from snowpr.benchmark import Benchmark
from snowpr.pipeline.build.panel import Panel
from snowpr.records.task import Task
from snowpr.rubrics import probing
from snowpr.rubrics.checklist import checklist_for


def needs_probe(benchmark: Benchmark, panel: Panel, task: Task) -> bool:
    if task.state not in ("draft", "approved"):
        return False
    if not (checklist := checklist_for(benchmark, task)) or not task.probed:
        return bool(checklist or task.probed)
    model = panel.model_if_on("rubric")
    is_unfinished = model and any(x.met is None for own in task.probed.marks.values() for x in own)
    return bool(is_unfinished) or task.probed.inputs != probing.inputs(checklist, task, model)


def probe(benchmark: Benchmark, panel: Panel, task: Task) -> Task:
    has_concerns = checklist_for(benchmark, task)
    found = probing.probe(benchmark, task, panel.model_if_on("rubric")) if has_concerns else None
    return benchmark.tasks.update(task.id, lambda stored: stored.replace(probed=found))

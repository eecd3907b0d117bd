"""The instruction that an agent gets for a task."""

import shlex
from collections.abc import Sequence

from snowpr.records.task import Task
from snowpr.storage.data import DataFiles

TEMPLATES = _CODE_TEMPLATE, ANSWER_TEMPLATE = (
    "task_templates/instruction.md.j2",
    "task_templates/answer.md.j2",
)


def instruction_of(
    task: Task, data: DataFiles, preamble: str = "", skills: Sequence[str] = ()
) -> str:
    """Returns the instruction for a task whose submission is code. A kind may give another."""
    suites, checks = task.suites, [check for check in task.static_checks if check.kind == "types"]
    return data.render(
        _CODE_TEMPLATE,
        description=task.description.text,
        preamble=preamble,
        skills=skills,
        runner=task.runner,
        runners=[suite.environment.runner for suite in suites],
        suites=suites,
        checks=checks,
        shell=shlex.join,
    )

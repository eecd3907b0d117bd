"""What an agent is told."""

import shlex
from collections.abc import Sequence

from snowpr.records.task import Task
from snowpr.runners.answer.gate import MOST_NUMBERS
from snowpr.storage.data import Data

TEMPLATES = _FOR_CODE, _FOR_ANSWERS = (
    "task_templates/instruction.md.j2",
    "task_templates/answer.md.j2",
)


def instruction_of(task: Task, data: Data, preamble: str = "", skills: Sequence[str] = ()) -> str:
    told = {"description": task.description.text, "preamble": preamble, "skills": skills}
    if task.is_answer and task.suite:
        asked = {**task.suite.environment.settings, "most_numbers": MOST_NUMBERS}
        return data.render(_FOR_ANSWERS, **asked, **told)
    suites, checks = task.suites, [check for check in task.static_checks if check.kind == "types"]
    return data.render(
        _FOR_CODE,
        runner=task.runner,
        runners=[suite.environment.runner for suite in suites],
        suites=suites,
        checks=checks,
        shell=shlex.join,
        **told,
    )

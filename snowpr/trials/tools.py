"""The tools with which an agent runs each suite of its task."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from snowpr.git.store import Tree
from snowpr.records.task import Task
from snowpr.runners import RunnerContext
from snowpr.runners.registry import runner_named
from snowpr.sandbox import Access
from snowpr.storage import TrialFolder
from snowpr.storage.files import write_atomically


def install_tools(context: RunnerContext, task: Task, start: Tree, folder: TrialFolder) -> Access:
    """Installs the tools for a workspace that shows `start`. Returns what a sandbox must allow."""
    needs = []
    for number, suite in enumerate(task.suites, start=1):
        tools = folder.tools_of(number)
        runner = runner_named(suite.environment.runner, context.data)
        tools.mkdir(parents=True, exist_ok=True)
        needs.append(runner.install_agent_tools(context, suite, start, folder.workspace, tools))
        _write_activate(suite.environment.variables, tools)
    return Access(
        writable=tuple(dict.fromkeys(path for access in needs for path in access.writable)),
        readable=tuple(dict.fromkeys(path for access in needs for path in access.readable)),
    )


def _write_activate(variables: Mapping[str, str], tools: Path) -> None:
    """Writes the script that the instruction names. It helps in `run`: login shells reset PATH."""
    lines = [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
    lines.append(f'export PATH={shlex.quote(str(tools / "bin"))}:"$PATH"')
    write_atomically(tools / "activate", ("\n".join(lines) + "\n").encode(errors="surrogateescape"))

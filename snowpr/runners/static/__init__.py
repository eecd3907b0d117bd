"""The seam for static checks, through which a runner runs a project's type checkers and linters."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Protocol, runtime_checkable

from snowpr.git.store import Tree
from snowpr.records.run import Environment
from snowpr.records.static import StaticCheck
from snowpr.runners import RunnerContext
from snowpr.runners.static.tools import StaticTool
from snowpr.sandbox import Exit


class StaticChecker(Protocol):
    """Runs static checks with an environment's packages, offline and in the sandbox."""

    def folders(self) -> Sequence[str]:
        """Returns the folders in which the project may keep its tools' settings."""

    def packages(self, tool: StaticTool, tree: Tree, date: datetime) -> tuple[str, ...]:
        """Returns what a check must install. Raises `BrokenEnvironment` if that is impossible."""

    def run(self, check: StaticCheck, tool: StaticTool, tree: Tree, control: bool) -> Exit:
        """Runs a check, and returns its whole output, with the top of the tree written as `/`.

        A `control` runs on the real fix, and must share no build output with a submission.
        """


@runtime_checkable
class SupportsStaticChecks(Protocol):
    """A runner that can run static checks. Its `install_agent_tools` installs their tools too."""

    def static_checker(
        self, context: RunnerContext, environment: Environment, base: Tree
    ) -> StaticChecker: ...


def with_output(result: Exit, log: Path, top: Path) -> Exit:
    """Returns the result with the text of `log`, unless the command left a link in its place.

    Such a link could lead to any of the user's files.
    """
    is_plain_file = log.resolve() == log and log.is_file()
    printed = log.read_text(encoding="utf-8", errors="replace") if is_plain_file else result.output
    return replace(result, output=printed.replace(f"{top}/", "/"))

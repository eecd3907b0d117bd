"""The seam for static checks: a runner that has it can run a project's type checks and linters."""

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


class Analyser(Protocol):
    """Runs static checks with an environment's packages, offline and in the sandbox."""

    def folders(self) -> Sequence[str]:
        """Those in which the project may keep its tools' settings."""

    def packages(self, tool: StaticTool, tree: Tree, date: datetime) -> tuple[str, ...]:
        """What a check needs installed. Raises `BrokenEnvironment` if the tool cannot be had."""

    def run(self, check: StaticCheck, tool: StaticTool, tree: Tree, control: bool) -> Exit:
        """The output is whole, and its absolute paths start at the top of the tree.

        A `control` is the real fix, which shares no build output with a submission.
        """


@runtime_checkable
class Analysable(Protocol):
    """A runner whose `equip` also gives an agent the programs of the suite's static checks."""

    def analyser(
        self, context: RunnerContext, environment: Environment, base: Tree
    ) -> Analyser: ...


def with_output(ended: Exit, log: Path, top: Path) -> Exit:
    """Adds what a command wrote to `log`, unless it left a link to one of the user's files."""
    is_own = log.resolve() == log and log.is_file()
    printed = log.read_text(encoding="utf-8", errors="replace") if is_own else ended.output
    return replace(ended, output=printed.replace(f"{top}/", "/"))

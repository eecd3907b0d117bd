"""Runs a task's tests in one environment, and keeps count of what that takes."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from snowpr.errors import InputError
from snowpr.records.base import digest
from snowpr.records.run import Environment, Limits, Run, Selection
from snowpr.runners import RunnerContext, Session
from snowpr.runners.registry import runner_named
from snowpr.storage.files import read_record, write_records
from snowpr.storage.scratch import require_space


@dataclass
class _OpenSession:
    """The session that is open in a runner context. Sessions share its folders, so there is one."""

    closing: ExitStack = field(default_factory=ExitStack)
    environment: Environment | None = None
    session: Session | None = None

    def close(self) -> None:
        self.environment = self.session = None
        self.closing.close()


@dataclass
class _Usage:
    seconds: float = 0
    remote_actions: int = 0


class Testbed:
    """Runs selections of tests on git trees, in one environment of one runner."""

    def __init__(
        self, context: RunnerContext, environment: Environment, journal: Path | None
    ) -> None:
        self.store = context.checkout.store
        self.runner = runner_named(environment.runner, context.data)
        self.environment = environment
        self.sandbox = context.sandbox.name
        self.data = context.data
        self.context = context
        self.journal = journal
        self._usage = _Usage()
        self._open = cast(_OpenSession, context.resources.setdefault("session", _OpenSession()))

    @property
    def seconds(self) -> float:
        """The time spent in the test tools so far, for all suites of the task."""
        return self._usage.seconds

    @property
    def remote_actions(self) -> int:
        return self._usage.remote_actions

    @property
    def session(self) -> Session:
        if self._open.session is None or self._open.environment != self.environment:
            self._open.close()
            opening = self.runner.open(self.context, self.environment)
            self._open.session = self._open.closing.enter_context(opening)
            self._open.environment = self.environment
        return self._open.session

    def for_suite(self, environment: Environment) -> "Testbed":
        """Returns a testbed for another suite of the same task."""
        testbed = Testbed(self.context, environment, self.journal)
        testbed._usage = self._usage
        return testbed

    def under(self, context: RunnerContext) -> "Testbed":
        """Returns a testbed for the same suite, in a copy of its context with other settings."""
        testbed = Testbed(context, self.environment, self.journal)
        testbed._usage = self._usage
        return testbed

    def run(
        self, tree: str, selection: Selection, limits: Limits, seed: int, control: bool = False
    ) -> Run:
        """Runs tests on a tree. `control` keeps the project's code apart from a submission's."""
        key = digest(self.environment, tree, selection, limits, seed)[:24]
        cached = self.journal / f"{key}.json" if self.journal else None
        if cached and cached.exists():
            # A damaged entry only costs the run.
            with suppress(InputError):
                return read_record(cached, Run, "")
        session, started = self.session, time.monotonic()
        run = session.run(tree, selection, limits, seed, control)
        run = run.replace(wall_seconds=round(time.monotonic() - started, 3))
        self._usage.seconds += run.wall_seconds
        self._usage.remote_actions += run.remote_actions
        require_space(self.context.scratch)
        if cached:
            write_records(cached, [run])
        return run


@contextmanager
def open_testbed(
    context: RunnerContext, environment: Environment, journal: Path | None = None
) -> Iterator[Testbed]:
    """Opens a testbed. With a `journal` folder no run is made twice, so validation can resume.

    Trials have no such folder.
    """
    testbed = Testbed(context, environment, journal)
    try:
        yield testbed
    finally:
        testbed._open.close()

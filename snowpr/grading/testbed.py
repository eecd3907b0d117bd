"""Where a task's tests are run."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from snowpr.errors import InputError
from snowpr.home.files import read_record, write_records
from snowpr.home.scratch import require_space
from snowpr.records.base import digest
from snowpr.records.run import Environment, Limits, Run, Selection
from snowpr.runners import Session, Site
from snowpr.runners.registry import runner_named


class Testbed:
    def __init__(
        self, site: Site, environment: Environment, journal: Path | None, stack: ExitStack
    ) -> None:
        self.store = site.checkout.store
        self.runner = runner_named(environment.runner)
        self.environment = environment
        self.sandbox = site.sandbox.name
        self.data = site.data
        self.seconds = 0.0
        """Spent in the test tool so far."""
        self.remote_actions = 0
        self._site = site
        self.journal = journal
        self._stack = stack

    @cached_property
    def session(self) -> Session:
        return self._stack.enter_context(self.runner.open(self._site, self.environment))

    def run(
        self, tree: str, selection: Selection, limits: Limits, seed: int, control: bool = False
    ) -> Run:
        key = digest(self.environment, tree, selection, limits, seed)[:24]
        kept = self.journal / f"{key}.json" if self.journal else None
        if kept and kept.exists():
            # A damaged entry only costs the run.
            with suppress(InputError):
                return read_record(kept, Run, "")
        session, started = self.session, time.monotonic()
        run = session.run(tree, selection, limits, seed, control)
        self.seconds += time.monotonic() - started
        self.remote_actions += run.remote_actions
        require_space(self._site.scratch)
        if kept:
            write_records(kept, [run])
        return run


@contextmanager
def open_testbed(
    site: Site, environment: Environment, journal: Path | None = None
) -> Iterator[Testbed]:
    """With a `journal` folder no run is made twice, so validation resumes. Trials have none."""
    with ExitStack() as stack:
        yield Testbed(site, environment, journal, stack)

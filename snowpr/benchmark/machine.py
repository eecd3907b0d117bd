"""What this machine lends to a run: a cache, a sandbox and a temporary folder."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

from snowpr.config import Config
from snowpr.git.checkout import Checkout
from snowpr.git.store import Store
from snowpr.home.scratch import scratch_folder
from snowpr.records.release import ObjectFormat
from snowpr.runners import Site
from snowpr.sandbox import Access, Sandbox
from snowpr.sandbox.local import open_local

_MOST_CORES = 8


def cores() -> int:
    """How much to do at once, unless the user says."""
    found = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(found or 1, _MOST_CORES)


@dataclass(frozen=True)
class Machine:
    cache: Path
    config: Config
    stop: Event = field(default_factory=Event)
    """Set it to end all running commands."""

    def sandbox(self, access: Access) -> AbstractContextManager[Sandbox]:
        return open_local(access, self.stop)

    @contextmanager
    def site(self, objects: Path, object_format: ObjectFormat) -> Iterator[Site]:
        """A site whose store borrows from `objects`, so that no submission is left in those."""
        with scratch_folder() as scratch:
            store = Store.create(scratch / "store", object_format, objects)
            yield Site(
                Checkout(store, scratch / "tree"), scratch, self.cache, self.sandbox, self.config
            )

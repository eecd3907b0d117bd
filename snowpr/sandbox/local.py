"""The sandbox `none`: commands run as the user, under limits but with no isolation."""

import json
import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from snowpr.sandbox import Access, Policy, Sandbox, landlock
from snowpr.sandbox.supervised import PYTHON, SUPERVISOR, supervised


@dataclass(frozen=True)
class Local:
    policy: Policy
    closed: tuple[Path, ...] = ()
    """Real paths that only set-up may read, where the kernel has Landlock."""
    name = "none"
    image = ""
    variables = os.environ

    def open(self, access: Access) -> AbstractContextManager[Sandbox]:
        if access.setup or not (self.closed and landlock.is_available()):
            return supervised(self.policy, limited=not access.setup)
        granted = self.policy.granted
        needed = (
            SUPERVISOR,
            *access.readable,
            *access.writable,
            *granted.readable,
            *granted.writable,
        )
        real = (path.resolve() for path in needed)
        inner = [path for path in real if not set(self.closed).isdisjoint((path, *path.parents))]
        paths = json.dumps({"closed": self.closed, "open": inner}, default=str)
        start = [str(PYTHON), "-I", "-S", landlock.__file__, paths]
        return supervised(self.policy, limited=True, inside=start)

"""The sandbox `none`: commands run as the user, under limits but with no isolation."""

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass

from snowpr.sandbox import Access, Policy, Sandbox
from snowpr.sandbox.warded import warded


@dataclass(frozen=True)
class Local:
    policy: Policy
    name = "none"
    image = ""
    variables = os.environ

    def open(self, access: Access) -> AbstractContextManager[Sandbox]:
        return warded(self.policy, limited=not access.setup)

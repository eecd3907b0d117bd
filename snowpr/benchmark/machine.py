"""The resources that tests and agents run with: a cache, a sandbox and temporary folders."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from threading import Event
from typing import Self

from snowpr.config import Config, Sandbox
from snowpr.errors import InputError, MachineError
from snowpr.git.checkout import Checkout
from snowpr.git.store import Store
from snowpr.records.base import digest
from snowpr.records.release import ObjectFormat
from snowpr.runners import RunnerContext
from snowpr.sandbox import Access, Policy, SandboxKind
from snowpr.sandbox.bubblewrap import Bubblewrap
from snowpr.sandbox.container import Container
from snowpr.sandbox.local import Local
from snowpr.storage.data import DataFiles
from snowpr.storage.files import path_from_config
from snowpr.storage.scratch import scratch_folder

_MAX_CORES = 8
_INSTALL_REMEDY = "Install bubblewrap and allow it user namespaces, or set `kind` under [sandbox]."


def cores() -> int:
    """Returns the default number of parallel jobs."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(available or 1, _MAX_CORES)


@dataclass(frozen=True)
class LocalMachine:
    """Chooses the sandbox that this computer and the config allow, and opens runner contexts."""

    cache: Path
    config: Config
    data: DataFiles
    root: Path
    """The benchmark's folder."""
    hidden: tuple[Path, ...] = ()
    """More folders that a sandbox must hide, since they hold fixes."""
    stop: Event = field(default_factory=Event)
    """Set it to end all running commands."""
    _by_config: dict[str, Self] = field(default_factory=dict, repr=False, compare=False)

    @cached_property
    def sandbox(self) -> SandboxKind:
        return self._sandbox(self._policy)

    def agent_sandbox(self, is_wanted: bool) -> SandboxKind:
        """Returns an agent's sandbox.

        It has no network or shared writable folder, though tests may have.
        """
        policy = self._policy
        restricted = replace(
            policy, network=False, granted=Access(readable=policy.granted.readable)
        )
        kind = self._sandbox(restricted) if is_wanted else Local(restricted)
        if is_wanted and kind.name == "none":
            is_off = self.config.sandbox.kind == "none"
            cause = 'its `kind` is "none"' if is_off else self._bubblewrap_fault
            raise InputError(
                f"An agent needs a sandbox, and there is none: {cause}.",
                f"{_INSTALL_REMEDY} Or give --no-sandbox, with which an agent can read the fix.",
            )
        return kind

    def under(self, config: Config, release: Path) -> Self:
        """Returns the machine for a release's config.

        It is cached, since each probes its sandbox.
        """
        fresh = replace(self, config=config, hidden=(*self.hidden, release), _by_config={})
        return self._by_config.setdefault(digest(config, release), fresh)

    @property
    def repository(self) -> Path:
        return self.root / Path(self.config.repo or "").expanduser()

    def _sandbox(self, policy: Policy) -> SandboxKind:
        settings = self.config.sandbox
        if settings.image:
            return Container(policy, settings.image, settings.engine)
        if settings.kind == "none":
            return Local(policy)
        if self._bubblewrap_fault and settings.kind == "bubblewrap":
            raise MachineError(
                f"bubblewrap does not work: {self._bubblewrap_fault}.", _INSTALL_REMEDY
            )
        return Local(policy) if self._bubblewrap_fault else Bubblewrap(policy)

    @property
    def notes(self) -> list[str]:
        """Warnings for a user who runs tests here."""
        if self.config.sandbox.kind == "auto" and self._bubblewrap_fault:
            return [f"Tests run with no sandbox, since {self._bubblewrap_fault}. {_INSTALL_REMEDY}"]
        return []

    def without_sandbox(self) -> Self:
        return replace(self, config=self.config.replace(sandbox=Sandbox(kind="none")))

    @cached_property
    def _bubblewrap_fault(self) -> str | None:
        return Bubblewrap(self._policy).fault()

    @cached_property
    def _policy(self) -> Policy:
        settings = self.config.sandbox
        shared = (self.cache, Path.home(), Path(tempfile.gettempdir()))
        return Policy(
            memory_bytes=settings.memory_mb * 1_000_000,
            output_bytes=settings.output_mb * 1_000_000,
            stop=self.stop,
            network=settings.network,
            granted=Access(
                writable=tuple(map(self._granted, settings.writable)),
                readable=tuple(map(self._granted, settings.readable)),
            ),
            hidden=tuple(
                folder.resolve() for folder in (self.root, self.repository, *shared, *self.hidden)
            ),
        )

    def _granted(self, name: str) -> Path:
        path = path_from_config(self.root, name)
        if not path.exists():
            raise InputError(f"[sandbox] names {path}, which does not exist.", "Correct the path.")
        return path

    @contextmanager
    def runner_context(
        self, objects: Path, object_format: ObjectFormat, trusted: bool = False
    ) -> Iterator[RunnerContext]:
        """Opens a checkout in a temporary folder.

        It has a git store of its own, which borrows from `objects`, so that no submission is left
        there.
        """
        with scratch_folder() as scratch, ExitStack() as closing:
            store = Store.create(scratch / "store", object_format, objects)
            checkout = Checkout(store, scratch / "tree")
            yield RunnerContext(
                checkout,
                scratch,
                self.cache,
                self.sandbox,
                self.config,
                self.data,
                self.root,
                trusted,
                closing,
            )

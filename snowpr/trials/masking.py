"""Hides copies of the fixed code, anywhere on this machine, from an agent and its submission."""

import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from snowpr.benchmark.source import TaskSource
from snowpr.git.checkout import Checkout
from snowpr.git.store import Store
from snowpr.runners import RunnerContext
from snowpr.sandbox import Access, Sandbox, SandboxKind, StandIn
from snowpr.sandbox.local import Local
from snowpr.sandbox.supervised import PYTHON, SUPERVISOR
from snowpr.storage import BenchmarkHome
from snowpr.storage.files import path_from_config
from snowpr.storage.scratch import SCRATCH_PREFIX, scratch_folder
from snowpr.trials.copies import Copy, CopySearch
from snowpr.trials.traces import ProjectTraces

_HEADER = re.compile(rb"(?m)^(?:Metadata-Version|Name|Version): .*\n")
_TEMPORARY = ("/tmp", "/var/tmp", "/dev/shm")


@dataclass(frozen=True)
class MaskedSandbox:
    """A sandbox in which the task's base replaces each installed copy of the project.

    A copy is replaced rather than hidden, since a program that uses the project must still start.
    """

    kind: SandboxKind
    source: TaskSource
    store: Store
    is_thorough: bool
    """Whether to search all that is shown, or only where packages are installed."""

    @property
    def name(self) -> str:
        return self.kind.name

    @property
    def image(self) -> str:
        return self.kind.image

    @property
    def variables(self) -> Mapping[str, str]:
        return self.kind.variables

    @contextmanager
    def open(self, access: Access) -> Iterator[Sandbox]:
        if access.setup or self.name not in ("bubblewrap", "container"):
            with self.kind.open(access) as sandbox:
                yield sandbox
            return
        with scratch_folder() as scratch:
            (folder := scratch / "search").mkdir()
            with self.kind.open(replace(access, writable=(*access.writable, folder))) as sandbox:
                skipped = (str(self.source.machine.cache), f"*/{SCRATCH_PREFIX}*", str(SUPERVISOR))
                search = CopySearch(self._traces, sandbox, folder, skipped)
                stand_ins = tuple(
                    StandIn(copy.path, self._stand_in(search, copy, scratch / str(number)))
                    for number, copy in enumerate(self._copies(search, access))
                )
                if not stand_ins:
                    yield sandbox
                    return
            with self.kind.open(replace(access, stand_ins=stand_ins)) as sandbox:
                yield sandbox

    @cached_property
    def _traces(self) -> ProjectTraces:
        return ProjectTraces.of(self.store, self.source.task.trees)

    def _copies(self, search: CopySearch, access: Access) -> list[Copy]:
        machine = self.source.machine
        granted = (path_from_config(machine.root, name) for name in machine.config.sandbox.readable)
        shown = [*access.readable, *granted, PYTHON.parent.parent]
        if self.is_thorough:
            return search.everywhere(self.image, shown)
        return search.in_libraries(shown)

    def _stand_in(self, search: CopySearch, copy: Copy, stand_in: Path) -> Path:
        base, path = self.store.tree(self.source.task.trees.base), shlex.quote(str(copy.path))
        if not search.run_script(f"[ -d {path} ] && echo folder"):
            stand_in.write_bytes(base.read(copy.of) if copy.of else b"")
            return stand_in
        if copy.of is not None and any(file.startswith(f"{copy.of}/".lstrip("/")) for file in base):
            Checkout(self.store, stand_in).show(f"{base.oid}:{copy.of}")
        stand_in.mkdir(exist_ok=True)
        # A program may ask for the version. The rest of the metadata can hold a changelog.
        for name in ("_version.py", "entry_points.txt", "METADATA", "PKG-INFO"):
            file = stand_in / name
            if not file.exists() and (content := search.run_script(f"cat {path}/{name}")):
                file.write_bytes(b"".join(_HEADER.findall(content)) if name.isupper() else content)
        return stand_in


@contextmanager
def grading_context(source: TaskSource) -> Iterator[RunnerContext]:
    """Opens a runner context in which the code under test cannot read the real fix."""
    with source.runner_context() as context:
        kind, store = context.sandbox, context.checkout.store
        if isinstance(kind, Local) and context.config.sandbox.kind == "auto":
            yield replace(context, sandbox=replace(kind, closed=_paths_with_fix(source, store)))
        else:
            yield replace(context, sandbox=MaskedSandbox(kind, source, store, is_thorough=False))


def _paths_with_fix(source: TaskSource, store: Store) -> tuple[Path, ...]:
    """Returns the paths that may hold the fix. That is not the whole repository, whose ignored
    folders may have tools that the tests need."""
    machine, trees = source.machine, source.task.trees
    top, changed = machine.repository, store.diff(trees.base, trees.merged)
    files = [top / edit.path for edit in changed]
    caches = [file.with_name("__pycache__") for file in files]
    paths = (top / ".git", BenchmarkHome(machine.root).state, source.objects, *machine.hidden)
    real = (path.resolve() for path in (*paths, *files, *caches) if path.exists())
    # Closing a path also closes each new file in the folders above it, and tests make some in /tmp.
    return tuple(path for path in real if not any(map(path.is_relative_to, _TEMPORARY)))

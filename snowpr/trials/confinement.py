"""The sandbox of an agent: what it can read, write and reach."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from snowpr.benchmark.machine import LocalMachine
from snowpr.benchmark.source import TaskSource
from snowpr.errors import InputError
from snowpr.llm.client import read_key
from snowpr.redaction import Redactor
from snowpr.runners import RunnerContext
from snowpr.runners.services import Services
from snowpr.sandbox import Access, Command, Exit, Sandbox, SandboxKind
from snowpr.sandbox.proxy import HostProxy
from snowpr.sandbox.supervised import PYTHON
from snowpr.storage import BenchmarkHome, TrialFolder
from snowpr.storage.files import path_from_config
from snowpr.trials.masking import MaskedSandbox
from snowpr.trials.resolved_agent import ResolvedAgent
from snowpr.trials.secrets import agent_redactor

_INHERITED = ("USER", "LOGNAME")


@dataclass(frozen=True)
class SandboxShell:
    """A `Shell` that runs commands in the agent's sandbox, with the task's services."""

    sandbox: Sandbox
    services: Services
    folder: TrialFolder
    variables: Mapping[str, str]

    def run(self, arguments: Sequence[str], timeout: float) -> Exit:
        command = Command(arguments, self.folder.workspace, self.variables, timeout)
        return self.services.run_command(self.sandbox, self.folder.root / "run", command)


class AgentSandbox:
    """Sets up an agent's sandbox: its folders, its variables and the hosts that it may reach."""

    def __init__(self, resolved: ResolvedAgent, machine: LocalMachine, folder: TrialFolder) -> None:
        self._resolved, self._machine, self._folder = resolved, machine, folder
        agent, traits = resolved.agent, resolved.traits
        self.kind = machine.agent_sandbox(resolved.is_sandboxed)
        self.python = "python3" if self.kind.image else str(PYTHON)
        self.output = folder.root / "output"
        self._hosts = traits.hosts if agent.hosts is None else agent.hosts
        self.proxy = HostProxy(self._hosts)
        self._passed = passed_variables(resolved)
        for name in ("output", "home", "tmp", "run"):
            (folder.root / name).mkdir()

    def opened_without_task(self, readable: Sequence[Path]) -> AbstractContextManager[SandboxShell]:
        """Opens it for work in which the fix is no secret, and no tests are run."""
        _existing_paths(self._resolved, self._machine, readable)
        return self._opened(self.kind, Access(), readable, {}, Services({}))

    @contextmanager
    def _opened(
        self,
        kind: SandboxKind,
        tools: Access,
        readable: Sequence[Path],
        test_variables: Mapping[str, str],
        services: Services,
    ) -> Iterator[SandboxShell]:
        folder, agent = self._folder, self._resolved.agent
        self._fill_home()
        named = (
            *readable,
            *(path_from_config(self._machine.root, name) for name in agent.readable),
        )
        own = [folder.root / name for name in ("home", "tmp", "run")]
        access = Access(
            writable=(folder.workspace, folder.tools, *own, self.output, *tools.writable),
            readable=tuple(dict.fromkeys((folder.instruction, *tools.readable, *named))),
        )
        with ExitStack() as stack:
            sandbox = stack.enter_context(kind.open(access))
            variables = self._variables(sandbox.variables, test_variables)
            if self._hosts and self._resolved.is_sandboxed:
                variables |= stack.enter_context(
                    self.proxy.opened(sandbox, self.python, self.output)
                )
            yield SandboxShell(sandbox, services, folder, variables)

    def redactor(self) -> Redactor:
        """Returns a redactor for all that the agent left: agents print their environment."""
        agent, machine, home = self._resolved.agent, self._machine, self._folder.root / "home"
        return agent_redactor(agent, self._passed, machine.config, machine.root, home)

    def _variables(self, inherited: Mapping[str, str], tests: Mapping[str, str]) -> dict[str, str]:
        folder, resolved = self._folder, self._resolved
        return {
            **{name: inherited[name] for name in _INHERITED if name in inherited},
            "PATH": f"{folder.tools / 'bin'}{os.pathsep}{inherited.get('PATH', os.defpath)}",
            "HOME": str(folder.root / "home"),
            "TMPDIR": str(folder.root / "tmp"),
            "LANG": "C.UTF-8",
            "TERM": "dumb",
            # Without a name, git would refuse an agent's commit.
            **{f"GIT_{role}_NAME": "Agent" for role in ("AUTHOR", "COMMITTER")},
            "EMAIL": "agent@localhost",
            **tests,
            **resolved.traits.env,
            **resolved.agent.env,
            **self._passed,
        }

    def _fill_home(self) -> None:
        """Copies the agent's settings into its home, since harnesses write to them."""
        for inside, given in self._resolved.agent.home.items():
            path = path_from_config(self._machine.root, given)
            (copy := self._folder.root / "home" / inside).parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                shutil.copytree(path, copy, symlinks=True, dirs_exist_ok=True)
            else:
                shutil.copy(path, copy)


class Confinement(AgentSandbox):
    """The sandbox of a trial, which hides the fix. `folder` is apart from the runner's."""

    def __init__(
        self,
        resolved: ResolvedAgent,
        source: TaskSource,
        context: RunnerContext,
        folder: TrialFolder,
    ) -> None:
        super().__init__(resolved, source.machine, folder)
        self._source, self._context = source, context

    def opened(
        self, tools: Access, readable: Sequence[Path]
    ) -> AbstractContextManager[SandboxShell]:
        task = self._source.task
        assert task.suite
        require_sealable(self._resolved, self._source, readable)
        store = self._context.checkout.store
        kind = MaskedSandbox(self.kind, self._source, store, is_thorough=True)
        names = {name for part in task.suites for name in part.environment.services}
        environment = task.suite.environment.replace(services=tuple(sorted(names)))
        services = Services.of(self._context.config, environment)
        return self._opened(kind, tools, readable, environment.variables, services)


def require_runnable(resolved: ResolvedAgent, machine: LocalMachine, on_cluster: bool) -> None:
    """Raises unless the agent can have its sandbox, its variables and its server."""
    if not on_cluster:
        machine.agent_sandbox(resolved.is_sandboxed)
        passed_variables(resolved)
        read_key(resolved.agent.llm.key_variable)
    elif resolved.agent.llm.serve:
        raise InputError(
            f"The workers cannot reach a server that {resolved.name} starts here with `serve`.",
            "Start it yourself, and give its `url`.",
        )


def require_sealable(
    resolved: ResolvedAgent, source: TaskSource, more: Sequence[Path] = ()
) -> None:
    """Raises unless every path that the agent will see exists and cannot hold the fix."""
    machine, trees = source.machine, source.task.trees
    paths = _existing_paths(resolved, machine, more)
    top = machine.repository.resolve()
    closed = [BenchmarkHome(machine.root).state, top / ".git", source.objects, *machine.hidden]
    private = [*closed, top, machine.cache, Path(tempfile.gettempdir())]
    if any(path.resolve().is_relative_to(top) for path in paths):
        with source.runner_context() as context:
            edits = context.checkout.store.diff(trees.base, trees.merged)
            private += [top / edit.path for edit in edits]
    for path in paths if resolved.is_sandboxed else ():
        real = path.resolve()
        exposed = [secret for secret in private if secret.resolve().is_relative_to(real)]
        exposed += [secret for secret in closed if real.is_relative_to(secret.resolve())]
        if exposed:
            raise InputError(
                f"The agent {resolved.name} would be shown {path}, and so {exposed[0]}. "
                "That may hold a fix.",
                "Name a smaller folder, or move the agent's files out of there.",
            )


def _existing_paths(
    resolved: ResolvedAgent, machine: LocalMachine, more: Sequence[Path]
) -> list[Path]:
    """Returns the paths of this machine that the agent will see. It raises if one is missing."""
    agent = resolved.agent
    names = (*agent.readable, *agent.home.values(), *machine.config.sandbox.readable)
    paths = [*(path_from_config(machine.root, name) for name in names), *more]
    for path in paths:
        if not path.exists():
            message = f"The agent {resolved.name} needs {path}, which does not exist."
            raise InputError(message, "Correct the path in snowpr.toml.")
    return paths


def passed_variables(resolved: ResolvedAgent) -> dict[str, str]:
    """Reads the agent's variables on the machine that runs it, so no key travels to a cluster."""
    required = resolved.agent.variables
    for name in required or ():
        if name not in os.environ:
            message = f"{name}, which `variables` under [agents.{resolved.name}] names, is not set."
            raise InputError(message, "Set it wherever the agent runs, or remove it there.")
    names = resolved.traits.variables if required is None else required
    return {name: os.environ[name] for name in names if name in os.environ}

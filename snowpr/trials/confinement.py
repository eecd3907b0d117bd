"""Sealing an agent in: what it can read, write and reach."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from snowpr.benchmark.source import Source
from snowpr.errors import InputError
from snowpr.redaction import Redactor
from snowpr.runners import RunnerContext
from snowpr.runners.services import Services
from snowpr.sandbox import Access, Command, Exit, Sandbox
from snowpr.sandbox.gate import Gate
from snowpr.sandbox.supervised import PYTHON
from snowpr.storage import Home, TrialFolder
from snowpr.storage.files import named_path
from snowpr.trials.resolved_agent import ResolvedAgent
from snowpr.trials.screen import Screened
from snowpr.trials.secrets import agent_redactor

_INHERITED = ("USER", "LOGNAME")


@dataclass(frozen=True)
class Inside:
    sandbox: Sandbox
    services: Services
    place: TrialFolder
    variables: Mapping[str, str]

    def run(self, arguments: Sequence[str], timeout: float) -> Exit:
        command = Command(arguments, self.place.workspace, self.variables, timeout)
        return self.services.around(self.sandbox, self.place.root / "run", command)


class Confinement:
    """`place` is a temporary folder, apart from the site's: that one has the fix."""

    def __init__(
        self, resolved: ResolvedAgent, source: Source, context: RunnerContext, place: TrialFolder
    ) -> None:
        self._resolved, self._source, self._context, self._place = resolved, source, context, place
        agent, traits = resolved.agent, resolved.traits
        self.kind = source.machine.agent_sandbox(resolved.is_sandboxed)
        self.python = "python3" if self.kind.image else str(PYTHON)
        self.output = place.root / "output"
        self._hosts = traits.hosts if agent.hosts is None else agent.hosts
        self.gate = Gate(self._hosts)
        self._passed = passed_variables(resolved)
        for name in ("output", "home", "tmp", "run"):
            (place.root / name).mkdir()

    @contextmanager
    def opened(self, tools: Access, readable: Sequence[Path]) -> Iterator[Inside]:
        place, agent, suite = self._place, self._resolved.agent, self._source.task.suite
        assert suite
        require_sealable(self._resolved, self._source, readable)
        self._fill_home()
        named = (*readable, *(named_path(self._context.root, one) for one in agent.readable))
        own = (place.workspace, place.tools, *(place.root / x for x in ("home", "tmp", "run")))
        access = Access(
            writable=(*own, self.output, *tools.writable),
            readable=tuple(dict.fromkeys((place.instruction, *tools.readable, *named))),
        )
        with ExitStack() as stack:
            kind = Screened(self.kind, self._source, self._context.checkout.store, is_thorough=True)
            sandbox = stack.enter_context(kind.open(access))
            variables = self._variables(sandbox.variables, suite.environment.variables)
            if self._hosts and self._resolved.is_sandboxed:
                variables |= stack.enter_context(
                    self.gate.opened(sandbox, self.python, self.output)
                )
            names = {x for each in self._source.task.suites for x in each.environment.services}
            every = suite.environment.replace(services=tuple(sorted(names)))
            services = Services.of(self._context.config, every)
            yield Inside(sandbox, services, place, variables)

    def redactor(self) -> Redactor:
        """For all that the agent left: agents print their environment, and trials get shared."""
        agent, context, home = self._resolved.agent, self._context, self._place.root / "home"
        return agent_redactor(agent, self._passed, context.config, context.root, home)

    def _variables(self, usual: Mapping[str, str], tests: Mapping[str, str]) -> dict[str, str]:
        place, resolved = self._place, self._resolved
        return {
            **{name: usual[name] for name in _INHERITED if name in usual},
            "PATH": f"{place.tools / 'bin'}{os.pathsep}{usual.get('PATH', os.defpath)}",
            "HOME": str(place.root / "home"),
            "TMPDIR": str(place.root / "tmp"),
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
        """Copies, since harnesses write to their settings."""
        for inside, given in self._resolved.agent.home.items():
            path = named_path(self._context.root, given)
            (place := self._place.root / "home" / inside).parent.mkdir(parents=True, exist_ok=True)
            if path.is_dir():
                shutil.copytree(path, place, symlinks=True, dirs_exist_ok=True)
            else:
                shutil.copy(path, place)


def require_sealable(resolved: ResolvedAgent, source: Source, more: Sequence[Path] = ()) -> None:
    """Raises unless all that the agent is to be shown exists, and can hold no fix."""
    machine, agent, trees = source.machine, resolved.agent, source.task.trees
    names = (*agent.readable, *agent.home.values(), *machine.config.sandbox.readable)
    paths = [*(named_path(machine.root, one) for one in names), *more]
    for path in (one for one in paths if not one.exists()):
        message = f"The agent {resolved.name} needs {path}, which does not exist."
        raise InputError(message, "Correct the path in snowpr.toml.")
    top = machine.repository.resolve()
    closed = [Home(machine.root).state, top / ".git", source.objects, *machine.hidden]
    private = [*closed, top, machine.cache, Path(tempfile.gettempdir())]
    if any(one.resolve().is_relative_to(top) for one in paths):
        with source.runner_context() as context:
            private += [top / x.path for x in context.checkout.store.diff(trees.base, trees.merged)]
    for path in paths if resolved.is_sandboxed else ():
        real = path.resolve()
        held = [one for one in private if one.resolve().is_relative_to(real)]
        held += [one for one in closed if real.is_relative_to(one.resolve())]
        if held:
            raise InputError(
                f"The agent {resolved.name} would be shown {path}, and so {held[0]}. "
                "That may hold a fix.",
                "Name a smaller folder, or move the agent's files out of there.",
            )


def passed_variables(resolved: ResolvedAgent) -> dict[str, str]:
    """From the machine that runs the agent, so that no key travels to a cluster."""
    for name in (one for one in resolved.agent.variables or () if one not in os.environ):
        message = f"{name}, which `variables` under [agents.{resolved.name}] names, is not set."
        raise InputError(message, "Set it wherever the agent runs, or remove it there.")
    names = (
        resolved.traits.variables if resolved.agent.variables is None else resolved.agent.variables
    )
    return {name: os.environ[name] for name in names if name in os.environ}

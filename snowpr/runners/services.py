"""Servers that tests need and do not start themselves. Each run of the tests gets fresh ones."""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from snowpr.config import Config, Service
from snowpr.errors import BrokenEnvironment
from snowpr.languages.layout import matcher
from snowpr.records.base import digest
from snowpr.records.run import Environment
from snowpr.runners import TaskFiles
from snowpr.sandbox import Command, Exit, Sandbox
from snowpr.sandbox.background import STOP, STOPPING_SECONDS, free_port
from snowpr.storage.files import empty_folder

# When the sandbox kills both, the shell may outlive the service by a moment.
_START = """setsid sh -c '"$@"; [ $? != 137 ] || sleep 0.1; : >../ended' sh {start} >../log 2>&1 &
echo $!
until {ready} >../probe 2>&1; do kill -0 $! 2>/dev/null || exit 1; sleep 0.05; done
"""
_FOLDER = "services"


def with_services(
    environments: Iterable[Environment], config: Config, task_files: TaskFiles
) -> Iterator[Environment]:
    """Each with the services that the hidden paths ask for, then with one more, then with all."""
    every = config.services
    asked = {name for name in every if any(map(matcher(every[name].paths), task_files.hidden))}
    choices = [asked, *({*asked, name} for name in every), set(every)]
    for environment in environments:
        for names in dict.fromkeys(tuple(sorted(one)) for one in choices):
            said = [(every[name].start, every[name].env) for name in names]
            yield environment.replace(services=names, definitions=digest(said)[:16] * bool(said))


@dataclass(frozen=True)
class Services:
    named: Mapping[str, Service]

    @classmethod
    def of(cls, config: Config, environment: Environment) -> "Services":
        for name in sorted(set(environment.services) - set(config.services)):
            raise BrokenEnvironment(
                f"The task needs the service `{name}`, which the config lacks.",
                f"Add [services.{name}] to snowpr.toml.",
            )
        return cls({name: config.services[name] for name in environment.services})

    def around(self, sandbox: Sandbox, folder: Path, command: Command) -> Exit:
        """Runs the command while they are up. `folder` must be writable in the sandbox."""
        with self.up(sandbox, folder, command.lingers) as exported:
            return sandbox.run(replace(command, variables={**command.variables, **exported}))

    @contextmanager
    def up(self, sandbox: Sandbox, folder: Path, lingers: bool) -> Iterator[dict[str, str]]:
        """Gives their variables. They end with the first command that does not linger."""
        with ExitStack() as stack:
            variables: dict[str, str] = {}
            for name in self.named:
                running = self._running(name, sandbox, folder / _FOLDER / name, lingers)
                variables |= stack.enter_context(running)
            yield variables

    def is_lost(self, folder: Path) -> bool:
        """Whether one of them ended by itself, during the last command in this folder."""
        return any((folder / _FOLDER / name / "ended").exists() for name in self.named)

    @contextmanager
    def _running(
        self, name: str, sandbox: Sandbox, folder: Path, lingers: bool
    ) -> Iterator[dict[str, str]]:
        service, data, port = self.named[name], folder / "data", free_port()
        empty_folder(folder)
        data.mkdir()

        def filled(text: str) -> str:
            return text.replace("{port}", str(port)).replace("{folder}", str(data))

        exported = {key: filled(value) for key, value in service.env.items()}
        usual = {"PATH": sandbox.variables.get("PATH", os.defpath), "HOME": str(data)}

        def shell(script: str, seconds: float, lingers: bool) -> Exit:
            line = ["sh", "-c", script]
            return sandbox.run(Command(line, data, usual | exported, seconds, lingers=lingers))

        start, ready = (shlex.join(map(filled, line)) for line in (service.start, service.ready))
        started = shell(_START.format(start=start, ready=ready), service.timeout, True)
        if started.code or started.limit:
            fault = f"is not ready after {service.timeout:g} s" if started.limit else "ended early"
            logs = (path for one in ("probe", "log") if (path := folder / one).is_file())
            raise BrokenEnvironment(
                f"The service `{name}` {fault}.",
                f"Check [services.{name}]. Its `start` must stay in the foreground, and its "
                "`ready` must then exit with 0.",
                "".join(path.read_text(errors="replace")[-4000:] for path in logs),
            )
        try:
            yield exported
        finally:
            # After a command that does not linger, nothing is left to stop.
            if lingers:
                shell(STOP.format(pid=int(started.output.split()[0])), STOPPING_SECONDS, True)

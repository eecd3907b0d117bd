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
    """Yields each environment with several choices of services, the fewest first.

    The choices are those that the hidden paths ask for, then those with one more, then all.
    """
    services = config.services
    asked = {
        name for name in services if any(map(matcher(services[name].paths), task_files.hidden))
    }
    choices = [asked, *({*asked, name} for name in services), set(services)]
    for environment in environments:
        for names in dict.fromkeys(tuple(sorted(choice)) for choice in choices):
            definitions = [(services[name].start, services[name].env) for name in names]
            key = digest(definitions)[:16] if definitions else ""
            yield environment.replace(services=names, definitions=key)


@dataclass(frozen=True)
class Services:
    """The services of one environment, which it starts and stops around a command."""

    named: Mapping[str, Service]

    @classmethod
    def of(cls, config: Config, environment: Environment) -> "Services":
        for name in sorted(set(environment.services) - set(config.services)):
            raise BrokenEnvironment(
                f"The task needs the service `{name}`, which the config lacks.",
                f"Add [services.{name}] to snowpr.toml.",
            )
        return cls({name: config.services[name] for name in environment.services})

    def run_command(self, sandbox: Sandbox, folder: Path, command: Command) -> Exit:
        """Runs the command while the services are up. `folder` must be writable in the sandbox."""
        with self.up(sandbox, folder, command.lingers) as exported:
            return sandbox.run(replace(command, variables={**command.variables, **exported}))

    @contextmanager
    def up(self, sandbox: Sandbox, folder: Path, lingers: bool) -> Iterator[dict[str, str]]:
        """Starts the services, and yields the variables through which tests find them.

        They end with the first command that does not linger, or else when the block ends.
        """
        with ExitStack() as stack:
            variables: dict[str, str] = {}
            for name in self.named:
                running = self._running(name, sandbox, folder / _FOLDER / name, lingers)
                variables |= stack.enter_context(running)
            yield variables

    def is_lost(self, folder: Path) -> bool:
        """Returns whether a service ended by itself during the last command in this folder."""
        return any((folder / _FOLDER / name / "ended").exists() for name in self.named)

    @contextmanager
    def _running(
        self, name: str, sandbox: Sandbox, folder: Path, lingers: bool
    ) -> Iterator[dict[str, str]]:
        service, data, port = self.named[name], folder / "data", free_port()
        empty_folder(folder)
        data.mkdir()

        def fill_in(text: str) -> str:
            return text.replace("{port}", str(port)).replace("{folder}", str(data))

        exported = {key: fill_in(value) for key, value in service.env.items()}
        defaults = {"PATH": sandbox.variables.get("PATH", os.defpath), "HOME": str(data)}

        def shell(script: str, seconds: float, lingers: bool) -> Exit:
            line = ["sh", "-c", script]
            return sandbox.run(Command(line, data, defaults | exported, seconds, lingers=lingers))

        start, ready = (shlex.join(map(fill_in, line)) for line in (service.start, service.ready))
        started = shell(_START.format(start=start, ready=ready), service.timeout, True)
        if started.code or started.limit:
            fault = f"is not ready after {service.timeout:g} s" if started.limit else "ended early"
            logs = (path for file in ("probe", "log") if (path := folder / file).is_file())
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

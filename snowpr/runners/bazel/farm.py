"""Connects a sandbox that has no network to a build farm, and keeps its secrets out of logs."""

import json
import os
import re
import socket
import socketserver
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from string import Template
from threading import Thread
from urllib.parse import urlsplit

from snowpr import logs
from snowpr.config import Bazel
from snowpr.errors import BrokenEnvironment
from snowpr.sandbox.sockets import join

_CONNECTING_SECONDS = 20
_HELPER_SECONDS = 60
_SHORTEST_SECRET = 4
_SECRET_FLAG = re.compile(r"--\w*header=[^=]*=(.*)|--.*://[^/]*:([^/]*)@.*")


class Farm:
    """The configured farm: its flags, its credentials, and a socket that relays to it."""

    def __init__(self, config: Bazel, root: Path) -> None:
        self._config = config
        self._root = root
        given = (_SECRET_FLAG.fullmatch(flag) for flag in config.flags)
        self._secrets = {match[1] or match[2] or "" for match in given if match}

    def flags(self, proxy: Path) -> Iterator[str]:
        """Yields flags that hold secrets. Through the proxy, Bazel still speaks TLS to the farm."""
        config = self._config
        if (url := config.remote_executor or "").startswith("unix:"):
            yield f"--remote_executor=unix:{proxy}"
        else:
            yield from (f"--remote_executor={url}", f"--remote_proxy=unix:{proxy}")
        if config.instance_name:
            yield f"--remote_instance_name={config.instance_name}"
        for name, value in config.exec_properties.items():
            yield f"--remote_default_exec_properties={name}={value}"
        for name, value in (*self._headers(), *self._from_helper()):
            # As in "Bearer TOKEN", the last word may turn up by itself.
            self._secrets.update([value, *value.split()[-1:]])
            yield f"--remote_header={name}={value}"

    def redacted(self, text: str) -> str:
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, "[secret]") if len(secret) >= _SHORTEST_SECRET else text
        return text

    def connect(self) -> socket.socket:
        url = urlsplit(self._config.remote_executor or "")
        if url.scheme != "unix":
            address = (url.hostname or "", url.port or (443 if url.scheme == "grpcs" else 80))
            farm = socket.create_connection(address, _CONNECTING_SECONDS)
            farm.settimeout(None)
            farm.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return farm
        with socket.socket(socket.AF_UNIX) as farm:
            farm.connect(url.path)
            return farm.dup()

    @contextmanager
    def relayed(self, proxy: Path) -> Iterator[None]:
        """Relays each connection to this socket to the farm, and to nowhere else."""

        def serve(client: socket.socket, *_: object) -> socketserver.BaseRequestHandler:
            with suppress(OSError), self.connect() as farm:
                join(client, farm)
            return socketserver.BaseRequestHandler(client, "", server)

        with socketserver.ThreadingUnixStreamServer(str(proxy), serve) as server:
            server.daemon_threads = True
            Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            try:
                yield
            finally:
                server.shutdown()

    def _headers(self) -> Iterator[tuple[str, str]]:
        for name, value in self._config.headers.items():
            template = Template(value)
            for missing in (key for key in template.get_identifiers() if not os.environ.get(key)):
                raise BrokenEnvironment(
                    f"The farm's header {name} needs the variable {missing}, which is not set.",
                    "Set it, or correct `headers` under [bazel].",
                )
            yield name, template.safe_substitute(os.environ).strip()

    def _from_helper(self) -> list[tuple[str, str]]:
        """Calls the credential helper outside the sandbox, since it needs the user's own files.

        Each command gets fresh headers.
        """
        if not (helper := self._config.credential_helper):
            return []
        program = self._root / Path(helper).expanduser() if "/" in helper else helper
        request = json.dumps({"uri": self._config.remote_executor}).encode()
        try:
            process = logs.run(
                [program, "get"], input=request, cwd=self._root, timeout=_HELPER_SECONDS
            )
            process.check_returncode()
            headers = json.loads(process.stdout).get("headers", {})
            return [(name, str(value)) for name in headers for value in headers[name]]
        except (
            OSError,
            subprocess.SubprocessError,
            ValueError,
            AttributeError,
            TypeError,
        ) as error:
            # What it printed may hold a token.
            cause = error.strerror if isinstance(error, OSError) else "it gave no headers"
            raise BrokenEnvironment(
                f"The credential helper {helper} failed: {cause}.",
                f"Try it: echo '{request.decode()}' | {helper} get",
            ) from None

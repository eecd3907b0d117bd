"""Letting a sandbox that has no network reach a few named hosts.

A short program opens ports inside the sandbox and hands them out to us. One is an HTTP proxy,
and each of the others stands for the same port of this machine.
"""

import base64
import http.client
import os
import re
import selectors
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from threading import BoundedSemaphore, Thread
from urllib import request
from urllib.parse import unquote, urlsplit

from snowpr.config.values import LOOPBACK
from snowpr.errors import BrokenEnvironment
from snowpr.sandbox import Command, Sandbox
from snowpr.sandbox.sockets import join, listening

# Below the ports that the system gives out by itself.
_PROXY_PORT = 13128
_WEB_PORTS = (80, 443)
_SECONDS = 30
_LONGEST_HEAD = 65_536
_MOST_CONNECTIONS = 128
_MOST_REFUSALS = 50
_HAND_OUT = """import array, socket, sys
doors = [socket.create_server(("127.0.0.1", int(port))) for port in sys.argv[1:]]
out = socket.socket(socket.AF_UNIX)
out.connect("gate")
numbers = array.array("i", [door.fileno() for door in doors])
out.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, numbers)])
"""
_REQUEST = re.compile(
    rb"(?P<method>[A-Z]+) (?P<scheme>http://)?(?P<host>[\w.-]+|\[[\da-fA-F:]+\])"
    rb"(?::(?P<port>\d{1,5}))?(?P<path>/\S*)? (?P<version>HTTP/1\.[01])\r\n"
)


class Gate:
    def __init__(self, hosts: Sequence[str]) -> None:
        parts = [urlsplit(f"//{one}") for one in hosts]
        self._allowed = [(one.hostname or "", one.port) for one in parts]
        self._local = {port: host for host, port in self._allowed if port and host in LOOPBACK}
        self._slots = BoundedSemaphore(_MOST_CONNECTIONS)
        self._connections: set[socket.socket] = set()
        self.refused: dict[str, None] = {}
        """What was asked for in vain, in order."""

    @contextmanager
    def opened(self, sandbox: Sandbox, python: str, folder: Path) -> Iterator[dict[str, str]]:
        """Yields the variables that lead programs to it. The sandbox must see `folder`."""
        with ExitStack() as stack:
            doors = [stack.enter_context(one) for one in self._doors(sandbox, python, folder)]
            bell, rope = map(stack.enter_context, socket.socketpair())
            keeper = Thread(target=self._keep, args=(doors, bell), daemon=True)
            keeper.start()
            try:
                yield _variables()
            finally:
                rope.close()
                keeper.join()
                for one in list(self._connections):
                    with suppress(OSError):
                        one.shutdown(socket.SHUT_RDWR)

    def _doors(self, sandbox: Sandbox, python: str, folder: Path) -> list[socket.socket]:
        ports = [str(one) for one in dict.fromkeys((*self._local, _PROXY_PORT))]
        variables = {"PATH": sandbox.variables.get("PATH", os.defpath)}
        with listening(folder / "gate") as server:
            line = [python, "-I", "-S", "-c", _HAND_OUT, *ports]
            ended = sandbox.run(Command(line, folder, variables, _SECONDS))
            (folder / "gate").unlink()
            if ended.code:
                raise BrokenEnvironment(
                    "The way to the agent's `hosts` cannot be opened.",
                    "An image needs `python3` for it, and a loopback port must be over 1023.",
                    ended.output,
                )
            with server.accept()[0] as inside:
                return [socket.socket(fileno=x) for x in socket.recv_fds(inside, 1, len(ports))[1]]

    def _keep(self, doors: Sequence[socket.socket], bell: socket.socket) -> None:
        with selectors.DefaultSelector() as waiting:
            for one in (*doors, bell):
                one.setblocking(False)
                waiting.register(one, selectors.EVENT_READ, one)
            while bell not in (ready := [key.data for key, _ in waiting.select()]):
                for door in ready:
                    with suppress(OSError):
                        self._admit(door.accept()[0], door.getsockname()[1])

    def _admit(self, near: socket.socket, port: int) -> None:
        def serve() -> None:
            with near, suppress(OSError, ValueError):
                if port in self._local:
                    with _connect(self._local[port], port) as far:
                        join(near, far)
                elif refusal := self._proxy(near):
                    near.sendall(f"HTTP/1.1 {refusal}\r\nContent-Length: 0\r\n\r\n".encode())
            self._connections.discard(near)
            self._slots.release()

        if self._slots.acquire(blocking=False):
            self._connections.add(near)
            Thread(target=serve, daemon=True).start()
        else:
            near.close()

    def _proxy(self, near: socket.socket) -> str | None:
        data = b""
        while b"\r\n\r\n" not in data and len(data) < _LONGEST_HEAD and (more := near.recv(4096)):
            data += more
        asked = _REQUEST.match(data)
        if not asked or (asked["method"] == b"CONNECT") == bool(asked["scheme"]):
            return "400 Bad Request"
        host, port = asked["host"].decode().lower().strip("[]"), int(asked["port"] or 80)
        if not self._allows(host, port):
            if len(self.refused) < _MOST_REFUSALS:
                self.refused[f"{host[:255]}:{port}"] = None
            return "403 This host is not allowed"
        try:
            far = _connect(host, port)
        except (OSError, http.client.HTTPException):
            return "502 The host cannot be reached"
        with far:
            head, _, rest = data.partition(b"\r\n\r\n")
            if asked["scheme"]:
                # The connection leads to this one host, so it must not be used for another.
                first = b" ".join([asked["method"], asked["path"] or b"/", asked["version"]])
                lines = head.split(b"\r\n")[1:]
                kept = (x for x in lines if not x.lower().startswith((b"proxy-", b"connection:")))
                rest = b"\r\n".join([first, *kept, b"Connection: close", b"", rest])
            else:
                near.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            far.sendall(rest)
            join(near, far)
        return None

    def _allows(self, host: str, port: int) -> bool:
        return any(
            fnmatchcase(host, pattern) and port in ((own,) if own else _WEB_PORTS)
            for pattern, own in self._allowed
        )


def _variables() -> dict[str, str]:
    named = dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{_PROXY_PORT}")
    named["no_proxy"] = ",".join(LOOPBACK)
    return named | {name.upper(): named[name] for name in named} | {"NODE_USE_ENV_PROXY": "1"}


def _connect(host: str, port: int) -> socket.socket:
    """Through this machine's own proxy, where it has one for the host."""
    named = request.getproxies().get("https")
    if host in LOOPBACK or not named or request.proxy_bypass(host):
        far = socket.create_connection((host, port), _SECONDS)
    else:
        proxy = urlsplit(named if "://" in named else f"http://{named}")
        login = unquote(f"{proxy.username}:{proxy.password or ''}").encode()
        headers = {"Proxy-Authorization": f"Basic {base64.b64encode(login).decode()}"}
        tunnel = http.client.HTTPConnection(proxy.hostname or "", proxy.port or 80, _SECONDS)
        tunnel.set_tunnel(host, port, headers if proxy.username else {})
        tunnel.connect()
        far = tunnel.sock
    far.settimeout(None)
    return far

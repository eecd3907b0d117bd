"""Lets a sandbox that has no network reach a few named hosts.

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
_TIMEOUT_SECONDS = 30
_MAX_HEAD_BYTES = 65_536
_MAX_CONNECTIONS = 128
_MAX_REFUSALS = 50
_SEND_LISTENERS = """import array, socket, sys
listeners = [socket.create_server(("127.0.0.1", int(port))) for port in sys.argv[1:]]
out = socket.socket(socket.AF_UNIX)
out.connect("proxy")
numbers = array.array("i", [listener.fileno() for listener in listeners])
out.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, numbers)])
"""
_REQUEST = re.compile(
    rb"(?P<method>[A-Z]+) (?P<scheme>http://)?(?P<host>[\w.-]+|\[[\da-fA-F:]+\])"
    rb"(?::(?P<port>\d{1,5}))?(?P<path>/\S*)? (?P<version>HTTP/1\.[01])\r\n"
)


class HostProxy:
    """A proxy that lets through only the connections to these hosts."""

    def __init__(self, hosts: Sequence[str]) -> None:
        parts = [urlsplit(f"//{host}") for host in hosts]
        self._allowed = [(part.hostname or "", part.port) for part in parts]
        self._local = {port: host for host, port in self._allowed if port and host in LOOPBACK}
        self._slots = BoundedSemaphore(_MAX_CONNECTIONS)
        self._connections: set[socket.socket] = set()
        self.refused: dict[str, None] = {}
        """The hosts that were asked for and refused, in order."""

    @contextmanager
    def opened(self, sandbox: Sandbox, python: str, folder: Path) -> Iterator[dict[str, str]]:
        """Runs the proxy, and yields the variables that lead to it.

        The sandbox must see `folder`.
        """
        with ExitStack() as stack:
            listeners = [
                stack.enter_context(listener)
                for listener in self._open_listeners(sandbox, python, folder)
            ]
            stop_signal, stop_trigger = map(stack.enter_context, socket.socketpair())
            acceptor = Thread(target=self._accept_until, args=(listeners, stop_signal), daemon=True)
            acceptor.start()
            try:
                yield _proxy_variables()
            finally:
                stop_trigger.close()
                acceptor.join()
                for connection in list(self._connections):
                    with suppress(OSError):
                        connection.shutdown(socket.SHUT_RDWR)

    def _open_listeners(self, sandbox: Sandbox, python: str, folder: Path) -> list[socket.socket]:
        ports = [str(port) for port in dict.fromkeys((*self._local, _PROXY_PORT))]
        variables = {"PATH": sandbox.variables.get("PATH", os.defpath)}
        with listening(folder / "proxy") as server:
            line = [python, "-I", "-S", "-c", _SEND_LISTENERS, *ports]
            ended = sandbox.run(Command(line, folder, variables, _TIMEOUT_SECONDS))
            (folder / "proxy").unlink()
            if ended.code:
                raise BrokenEnvironment(
                    "The way to the agent's `hosts` cannot be opened.",
                    "An image needs `python3` for it, and a loopback port must be over 1023.",
                    ended.output,
                )
            with server.accept()[0] as inside:
                return [
                    socket.socket(fileno=descriptor)
                    for descriptor in socket.recv_fds(inside, 1, len(ports))[1]
                ]

    def _accept_until(self, listeners: Sequence[socket.socket], stop_signal: socket.socket) -> None:
        with selectors.DefaultSelector() as selector:
            for channel in (*listeners, stop_signal):
                channel.setblocking(False)
                selector.register(channel, selectors.EVENT_READ, channel)
            while stop_signal not in (ready := [key.data for key, _ in selector.select()]):
                for listener in ready:
                    with suppress(OSError):
                        self._serve_in_thread(listener.accept()[0], listener.getsockname()[1])

    def _serve_in_thread(self, client: socket.socket, port: int) -> None:
        def serve() -> None:
            with client, suppress(OSError, ValueError):
                if port in self._local:
                    with _connect(self._local[port], port) as upstream:
                        join(client, upstream)
                elif refusal := self._relay(client):
                    client.sendall(f"HTTP/1.1 {refusal}\r\nContent-Length: 0\r\n\r\n".encode())
            self._connections.discard(client)
            self._slots.release()

        if self._slots.acquire(blocking=False):
            self._connections.add(client)
            Thread(target=serve, daemon=True).start()
        else:
            client.close()

    def _relay(self, client: socket.socket) -> str | None:
        """Relays one proxy request. Returns the HTTP status if it is refused."""
        data = b""
        while (
            b"\r\n\r\n" not in data and len(data) < _MAX_HEAD_BYTES and (more := client.recv(4096))
        ):
            data += more
        parsed = _REQUEST.match(data)
        if not parsed or (parsed["method"] == b"CONNECT") == bool(parsed["scheme"]):
            return "400 Bad Request"
        host, port = parsed["host"].decode().lower().strip("[]"), int(parsed["port"] or 80)
        if not self._allows(host, port):
            if len(self.refused) < _MAX_REFUSALS:
                self.refused[f"{host[:255]}:{port}"] = None
            return "403 This host is not allowed"
        try:
            upstream = _connect(host, port)
        except (OSError, http.client.HTTPException):
            return "502 The host cannot be reached"
        with upstream:
            head, _, rest = data.partition(b"\r\n\r\n")
            if parsed["scheme"]:
                # The connection leads to this one host, so it must not be used for another.
                first = b" ".join([parsed["method"], parsed["path"] or b"/", parsed["version"]])
                lines = head.split(b"\r\n")[1:]
                kept = (
                    line
                    for line in lines
                    if not line.lower().startswith((b"proxy-", b"connection:"))
                )
                rest = b"\r\n".join([first, *kept, b"Connection: close", b"", rest])
            else:
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            upstream.sendall(rest)
            join(client, upstream)
        return None

    def _allows(self, host: str, port: int) -> bool:
        return any(
            fnmatchcase(host, pattern) and port in ((allowed_port,) if allowed_port else _WEB_PORTS)
            for pattern, allowed_port in self._allowed
        )


def _proxy_variables() -> dict[str, str]:
    proxies = dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{_PROXY_PORT}")
    proxies["no_proxy"] = ",".join(LOOPBACK)
    return proxies | {name.upper(): proxies[name] for name in proxies} | {"NODE_USE_ENV_PROXY": "1"}


def _connect(host: str, port: int) -> socket.socket:
    """Connects to a host, through this machine's own proxy if it has one for that host."""
    proxy_url = request.getproxies().get("https")
    if host in LOOPBACK or not proxy_url or request.proxy_bypass(host):
        upstream = socket.create_connection((host, port), _TIMEOUT_SECONDS)
    else:
        proxy = urlsplit(proxy_url if "://" in proxy_url else f"http://{proxy_url}")
        login = unquote(f"{proxy.username}:{proxy.password or ''}").encode()
        headers = {"Proxy-Authorization": f"Basic {base64.b64encode(login).decode()}"}
        tunnel = http.client.HTTPConnection(
            proxy.hostname or "", proxy.port or 80, _TIMEOUT_SECONDS
        )
        tunnel.set_tunnel(host, port, headers if proxy.username else {})
        tunnel.connect()
        upstream = tunnel.sock
    upstream.settimeout(None)
    return upstream

"""Sockets that lead out of a sandbox which has no network."""

import os
import socket
from contextlib import suppress
from pathlib import Path
from threading import Thread

_MAX_ADDRESS_BYTES = 100


def listening(path: Path) -> socket.socket:
    """Returns a listening Unix socket at a path of any length."""
    server, folder = socket.socket(socket.AF_UNIX), os.open(path.parent, os.O_RDONLY)
    try:
        is_long = len(os.fsencode(path)) > _MAX_ADDRESS_BYTES
        server.bind(f"/proc/self/fd/{folder}/{path.name}" if is_long else str(path))
    finally:
        os.close(folder)
    server.listen()
    return server


def join(client: socket.socket, upstream: socket.socket) -> None:
    """Passes bytes both ways, until one side ends."""
    back = Thread(target=_pump, args=(upstream, client), daemon=True)
    back.start()
    _pump(client, upstream)
    back.join()


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while chunk := source.recv(1 << 16):
            sink.sendall(chunk)
    for end in (source, sink):
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)

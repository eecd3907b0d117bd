"""What is needed to keep a server running beside other commands."""

import socket

STOP = """kill -TERM -{pid}
for _ in $(seq 100); do kill -0 -{pid} || exit 0; sleep 0.05; done
kill -KILL -{pid}
"""
"""A script that ends a process group, and gives it five seconds to do so by itself."""
STOPPING_SECONDS = 60


def free_port() -> int:
    """Returns a port that is free on this machine, whose network a sandbox may share."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])

"""The review app: pages rendered by Flask, for the holder of one secret address."""

import os
import secrets
import socket
import sys
import webbrowser
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from threading import Thread

import waitress.server
from flask import Flask

from snowpr.benchmark import Benchmark
from snowpr.config.values import LOOPBACK
from snowpr.errors import InputError
from snowpr.pipeline.build.background import Checker
from snowpr.review.queue import Queue
from snowpr.web import edits, labelling, pages
from snowpr.web.desk import Desk
from snowpr.web.diffs import Diffs, load_lexers
from snowpr.web.guard import guard

# A description of 1 MB, with every byte escaped for a form.
_LARGEST_FORM = 3_100_000


@dataclass(frozen=True)
class Served:
    url: str
    is_private: bool
    """Only this machine can reach it."""


def create_app(desk: Desk, token: str, hosts: frozenset[str] = frozenset(LOOPBACK)) -> Flask:
    app = Flask(__name__, static_url_path=f"/{token}/static")
    app.config.update(MAX_CONTENT_LENGTH=_LARGEST_FORM, MAX_FORM_MEMORY_SIZE=_LARGEST_FORM)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.extensions["desk"] = desk
    guard(app, token, hosts)
    for routes in (pages.routes, edits.routes, labelling.routes):
        app.register_blueprint(routes, url_prefix=f"/{token}")
    return app


@contextmanager
def serve(
    benchmark: Benchmark, host: str, port: int, reviewer: str | None = None
) -> Iterator[Served]:
    token = secrets.token_urlsafe(18)
    shown = (socket.gethostname() if host in ("0.0.0.0", "::", "") else host).lower()
    with closing(Checker(benchmark)) as checker, _listening(host, port) as listener:
        desk = Desk(
            benchmark, Queue(benchmark), Diffs(benchmark), checker, reviewer or benchmark.user
        )
        app = create_app(desk, token, frozenset({*LOOPBACK, shown}))
        # Reading every task and compiling the templates is not left to the first reviewer.
        load_lexers()
        for place in ("", *(f"tasks/{row.id}" for row in desk.queue.rows()[:1])):
            app.test_client().get(f"/{token}/{place}")
        server = waitress.server.create_server(
            app, sockets=[listener], threads=8, max_request_body_size=_LARGEST_FORM
        )
        Thread(target=server.run, daemon=True).start()
        shown = f"[{shown}]" if ":" in shown else shown
        yield Served(f"http://{shown}:{listener.getsockname()[1]}/{token}/", host in LOOPBACK)


def open_browser(url: str) -> None:
    """With no display, a text browser would take over the terminal."""
    if sys.platform == "darwin" or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    ):
        webbrowser.open(url)


def _listening(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise InputError(
            f"Cannot listen on {host}, port {port}: {cause}.", "Give another --port or --host."
        ) from error

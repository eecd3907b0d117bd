"""The review app: pages rendered by Flask, for whoever has its secret address."""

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
from snowpr.plugins import blaming_plugins
from snowpr.review.queue import Queue
from snowpr.web import actions, labelling, pages
from snowpr.web.context import AppContext
from snowpr.web.diffs import Diffs, preload_lexers
from snowpr.web.security import protect

# A description of 1 MB, with every byte escaped for a form.
_MAX_FORM_BYTES = 3_100_000


@dataclass(frozen=True)
class RunningApp:
    url: str
    is_private: bool
    """Whether only this machine can reach it."""


def create_app(
    context: AppContext, token: str, hosts: frozenset[str] = frozenset(LOOPBACK)
) -> Flask:
    app = Flask(__name__, static_url_path=f"/{token}/static")
    app.config.update(MAX_CONTENT_LENGTH=_MAX_FORM_BYTES, MAX_FORM_MEMORY_SIZE=_MAX_FORM_BYTES)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.extensions["snowpr"] = context
    protect(app, token, hosts)
    app.dispatch_request = blaming_plugins()(app.dispatch_request)  # type: ignore[method-assign]
    for routes in (pages.routes, actions.routes, labelling.routes):
        app.register_blueprint(routes, url_prefix=f"/{token}")
    return app


@contextmanager
def serve(
    benchmark: Benchmark, host: str, port: int, reviewer: str | None = None
) -> Iterator[RunningApp]:
    """Serves the app from a background thread, at an address with a new secret token."""
    token = secrets.token_urlsafe(18)
    hostname = (socket.gethostname() if host in ("0.0.0.0", "::", "") else host).lower()
    with closing(Checker(benchmark)) as checker, _listen(host, port) as listener:
        context = AppContext(
            benchmark, Queue(benchmark), Diffs(benchmark), checker, reviewer or benchmark.user
        )
        app = create_app(context, token, frozenset({*LOOPBACK, hostname}))
        # Read every task and compile the templates now, so that the first page is fast too.
        preload_lexers()
        for path in ("", *(f"tasks/{row.id}" for row in context.queue.rows()[:1])):
            app.test_client().get(f"/{token}/{path}")
        server = waitress.server.create_server(
            app, sockets=[listener], threads=8, max_request_body_size=_MAX_FORM_BYTES
        )
        Thread(target=server.run, daemon=True).start()
        hostname = f"[{hostname}]" if ":" in hostname else hostname
        yield RunningApp(
            f"http://{hostname}:{listener.getsockname()[1]}/{token}/", host in LOOPBACK
        )


def open_browser(url: str) -> None:
    """Opens the address if there is a display. A text browser would take over the terminal."""
    if sys.platform == "darwin" or any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
    ):
        webbrowser.open(url)


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise InputError(
            f"Cannot listen on {host}, port {port}: {cause}.", "Give another --port or --host."
        ) from error

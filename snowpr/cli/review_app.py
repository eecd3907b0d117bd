"""The command `review`, which serves the review app or prints a summary of its queue."""

import signal
import sys
from threading import Event

import click

from snowpr.cli.options import json_option, open_benchmark
from snowpr.cli.output import Reply, reply, safe

_EXPOSED = (
    "Other machines can reach it, without encryption, and the address is all that they need. "
    "An SSH tunnel to the default host is safer."
)


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port to listen on.  [default: a free one]",
)
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="NAME",
    help="The address to listen on, unencrypted.  [default: 127.0.0.1]",
)
@click.option(
    "--reviewer",
    metavar="NAME",
    help="The reviewer's name, for the task's log.  [default: git's user.name]",
)
@click.option("--no-browser", is_flag=True, help="Print the address, and open no browser.")
@click.option(
    "--summary", is_flag=True, help="Print what awaits review, in Markdown, and start no app."
)
@json_option
def review(
    port: int, host: str, reviewer: str | None, no_browser: bool, summary: bool, as_json: bool
) -> int:
    """Read, edit and approve the drafts in a browser."""
    if summary:
        return _print_summary(as_json)
    from snowpr.web import open_browser, serve

    # Ctrl-C is the normal way to end the app, so SIGTERM is made to act like it.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with serve(open_benchmark(), host, port, reviewer) as app:
            step = "Open that address. Ctrl-C stops the app."
            notes = [] if app.is_private else [_EXPOSED]
            reply(Reply({"url": app.url}, lambda: [app.url], step, notes), as_json)
            if sys.stdout.isatty() and not no_browser:
                open_browser(app.url)
            Event().wait()
    except KeyboardInterrupt:
        pass
    return 0


def _print_summary(as_json: bool) -> int:
    from dataclasses import asdict

    from snowpr.review.queue import summary

    queue = summary(benchmark := open_benchmark())
    step = "`snowpr review` opens them." if queue.waiting else "`snowpr build` makes more."
    if as_json:
        return reply(Reply(asdict(queue), list, step), as_json)
    # A CI job puts stdout on its summary page, so the next step goes to stderr.
    click.echo(safe(benchmark.data.render("task_templates/summary.md.j2", **vars(queue))))
    click.echo(f"Next: {step}", err=True)
    return 0

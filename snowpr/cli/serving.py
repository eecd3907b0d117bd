"""review."""

import signal
import sys
from threading import Event

import click

from snowpr.cli.options import json_option, open_benchmark
from snowpr.cli.output import Reply, reply, safe

_OPEN = (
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
    "--reviewer", metavar="NAME", help="The name for the log.  [default: git's user.name]"
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option("--summary", is_flag=True, help="Only print what awaits review, in Markdown.")
@json_option
def review(
    port: int, host: str, reviewer: str | None, no_browser: bool, summary: bool, as_json: bool
) -> int:
    """Read, edit and approve the drafts in a browser."""
    if summary:
        return _summarise(as_json)
    from snowpr.web import open_browser, serve

    # Ctrl-C is how it is meant to end.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with serve(open_benchmark(), host, port, reviewer) as served:
            step, notes = (
                "Open that address. Ctrl-C stops the app.",
                [_OPEN] * (not served.is_private),
            )
            reply(Reply({"url": served.url}, lambda: [served.url], step, notes), as_json)
            if sys.stdout.isatty() and not no_browser:
                open_browser(served.url)
            Event().wait()
    except KeyboardInterrupt:
        pass
    return 0


def _summarise(as_json: bool) -> int:
    from dataclasses import asdict

    from snowpr.review.queue import summary

    found = summary(benchmark := open_benchmark())
    step = "`snowpr review` opens them." if found.waiting else "`snowpr build` makes more."
    if as_json:
        return reply(Reply(asdict(found), list, step), as_json)
    # The next step would end up in the job's page.
    click.echo(safe(benchmark.data.render("task_templates/summary.md.j2", **vars(found))))
    click.echo(f"Next: {step}", err=True)
    return 0

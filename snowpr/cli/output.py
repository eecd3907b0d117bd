"""Prints results to stdout, and progress to stderr."""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta

import click

from snowpr.logs import LOGGER
from snowpr.progress import Advance, Progress, Rows

_MAX_INDENTED_ITEMS = 200
# Titles, ids and logs come from repositories, and must not be able to steer the terminal.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class Reply:
    """A command's result, both as a JSON document and as lines of text."""

    document: object
    lines: Callable[[], Iterable[str]]
    next_step: str
    notes: Sequence[str] = field(default=())
    code: int = 0


def reply(result: Reply, as_json: bool) -> int:
    """Prints a result, and returns its exit code."""
    # `color` spares a search of the whole text for escape codes, of which it has none.
    click.echo(_json(result.document) if as_json else safe("\n".join(result.lines())), color=True)
    for note in result.notes:
        click.echo(safe(f"Note: {note}"), err=as_json)
    click.echo(safe(f"\nNext: {result.next_step}"), err=as_json)
    return result.code


def _json(document: object) -> str:
    from snowpr.records.base import to_json

    # Indenting makes Python's encoder several times slower.
    is_long = isinstance(document, list) and len(document) > _MAX_INDENTED_ITEMS
    return to_json(document, indent=None if is_long else 2)


def safe(text: str) -> str:
    """Escapes control characters."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def table(rows: Sequence[Sequence[object]], indent: str = "") -> Iterator[str]:
    """Yields aligned rows. No cell is wrapped or cut, so that ids can be copied and searched."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            str(cell).rjust(width) if isinstance(cell, int) else str(cell).ljust(width)
            for cell, width in zip(row, widths, strict=True)
        )
        yield (indent + "  ".join(cells)).rstrip()


class TerminalProgress(Progress):
    """A bar on a terminal, and a line for each finished task elsewhere."""

    @contextmanager
    def __call__(self, label: str, total: int) -> Iterator[Advance]:
        if not (total and sys.stderr.isatty()):
            done = iter(range(1, total + 1))

            def log(outcome: str) -> None:
                position = next(done)
                if outcome:
                    self.say(f"{label} [{position}/{total}] {outcome}")

            yield log
            return

        from rich import progress as bars
        from rich.console import Console

        columns = (label, bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn())
        with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            row = bar.add_task(label, total=total)

            def advance(outcome: str) -> None:
                if outcome:
                    self.say(outcome)
                bar.advance(row)

            yield advance

    @contextmanager
    def board(self) -> Iterator[Callable[[Rows], None]]:
        if not sys.stderr.isatty():
            yield lambda rows: None
            return

        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        started, console = time.monotonic(), Console(stderr=True)
        with Live(console=console, transient=True, auto_refresh=False) as live:

            def show(rows: Rows) -> None:
                elapsed = timedelta(seconds=round(time.monotonic() - started))
                lines = ["", *table(rows), f"{elapsed} so far. After Ctrl-C it can be resumed."]
                live.update(Text("\n".join(lines)), refresh=True)

            yield show

    def say(self, message: str) -> None:
        LOGGER.debug("%s", message)
        # While a bar is shown, rich stands in for stderr and keeps the line above it.
        print(safe(message), file=sys.stderr, flush=True)


progress = TerminalProgress()

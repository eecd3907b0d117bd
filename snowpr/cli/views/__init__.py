"""The text form of records, as the commands print them."""

from collections.abc import Iterator, Sequence

_MAX_LISTED = 8
_MAX_LENGTH = 400
_LOG_LINES = 30
STATE_MEANINGS = {
    "unchecked": "not checked yet",
    "failed": "a check fails",
    "error": "the environment is broken",
    "draft": "awaiting review",
    "approved": "",
    "rejected": "",
}


def titled_list(title: str, items: Sequence[str], gap: str = "\n") -> Iterator[str]:
    """Yields a title with a count and the first few items, or nothing if there are no items."""
    margin = " " * (len(title) - len(title.lstrip()) + 2)
    if items:
        yield f"{gap}{title} ({len(items)})"
        yield from (margin + item for item in items[:_MAX_LISTED])
    if len(items) > _MAX_LISTED:
        yield f"{margin}… --json lists the other {len(items) - _MAX_LISTED}"


def log_lines(log: str) -> Iterator[str]:
    if lines := log.strip().splitlines():
        yield "\nThe end of the log"
        yield from (f"  {line}" for line in lines[-_LOG_LINES:])


def one_line(text: str) -> str:
    """Returns a text of an agent, a test or a model so that it cannot pass for lines of our own."""
    line = " ".join(text.split())
    return line if len(line) <= _MAX_LENGTH else f"{line[:_MAX_LENGTH]}…"

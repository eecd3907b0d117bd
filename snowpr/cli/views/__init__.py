"""The text form of records."""

from collections.abc import Iterator, Sequence

_MOST_LISTED = 8
_LOG_LINES = 30
MEANINGS = {
    "unchecked": "not checked yet",
    "failed": "a check fails",
    "error": "the environment is broken",
    "draft": "awaiting review",
    "approved": "",
    "rejected": "",
}


def titled(title: str, items: Sequence[str], gap: str = "\n") -> Iterator[str]:
    margin = " " * (len(title) - len(title.lstrip()) + 2)
    if items:
        yield f"{gap}{title} ({len(items)})"
        yield from (margin + item for item in items[:_MOST_LISTED])
    if len(items) > _MOST_LISTED:
        yield f"{margin}… --json lists the other {len(items) - _MOST_LISTED}"


def log_lines(log: str) -> Iterator[str]:
    if lines := log.strip().splitlines():
        yield "\nThe end of the log"
        yield from (f"  {line}" for line in lines[-_LOG_LINES:])

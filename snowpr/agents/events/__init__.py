"""Reads what harnesses print. Their formats drift, so what does not fit is skipped."""

import json
import math
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from snowpr.agents.result import AgentResult
from snowpr.records.work import Tokens

MOST_BYTES = 200_000_000
"""How much of a file is read."""
_MAX_COUNT = 10**15


@dataclass(frozen=True)
class Node:
    """A JSON value that reads as empty wherever a key is missing or has the wrong type."""

    value: object = None

    def __getitem__(self, key: str) -> "Node":
        return Node(self.value.get(key) if isinstance(self.value, dict) else None)

    def __iter__(self) -> Iterator["Node"]:
        return map(Node, self.value if isinstance(self.value, list) else ())

    def __bool__(self) -> bool:
        return bool(self.value)

    def items(self) -> list[tuple[str, "Node"]]:
        return [(key, self[key]) for key in (self.value if isinstance(self.value, dict) else ())]

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def content(self) -> str:
        """The value as people would read it: a text, the texts of its blocks, or else its JSON."""
        if isinstance(self.value, list) and any(block["text"] for block in self):
            return "\n".join(block["text"].text for block in self)
        return self.text if isinstance(self.value, str | None) else json.dumps(self.value)

    @property
    def number(self) -> float | None:
        if isinstance(self.value, bool) or not isinstance(self.value, int | float):
            return None
        return self.value if 0 <= self.value < _MAX_COUNT else None

    def count(self, *keys: str) -> int:
        """Returns the number under the first of these keys that has one, or 0."""
        return next((int(n) for key in keys if (n := self[key].number)), 0)


Reader = Callable[[Path], AgentResult]
"""Takes the folder that holds `stdout`, `usage.json` and `trajectory.json`."""


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """Opens a file that the agent could write. Anything but a regular file reads as empty.

    The agent could have left a pipe there, or a link to any of the user's files.
    """
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        descriptor = os.open(os.devnull, os.O_RDONLY)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        descriptor = os.open(os.devnull, os.O_RDONLY)
    with open(descriptor, "rb") as file:  # noqa: PTH123
        yield file


def document(path: Path) -> Node:
    with opened(path) as file:
        return parsed(file.read(MOST_BYTES))


def events(folder: Path) -> Iterator[Node]:
    with opened(folder / "stdout") as file:
        while line := file.readline(MOST_BYTES - file.tell()):
            yield parsed(line)


def parsed(content: bytes | str) -> Node:
    text = content.decode("utf-8-sig", errors="replace") if isinstance(content, bytes) else content
    with suppress(ValueError, RecursionError):
        return Node(json.loads(text, parse_float=_finite, parse_constant=lambda _: None))
    return Node()


def tokens_of(usage: Node) -> Tokens | None:
    """Reads token counts. Anthropic's input leaves out the cache, and OpenAI's includes it."""
    cached_apart = usage.count("cache_read_input_tokens", "cacheReadInputTokens", "cacheReadTokens")
    written = usage.count(
        "cache_creation_input_tokens", "cacheCreationInputTokens", "cacheWriteTokens"
    )
    cached_within = usage.count("cached_input_tokens", "cached_tokens")
    cached_within = cached_within or usage["prompt_tokens_details"].count("cached_tokens")
    total_input = usage.count("prompt_tokens")
    total_input = total_input or usage.count("input_tokens", "inputTokens") + cached_apart + written
    output = usage.count("completion_tokens", "output_tokens", "outputTokens")
    cached = min(cached_apart or cached_within, total_input)
    tokens = Tokens(
        input=total_input,
        cached=cached,
        cache_write=min(written, total_input - cached),
        output=output,
    )
    return tokens if total_input else None


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None

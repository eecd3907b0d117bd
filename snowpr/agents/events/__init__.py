"""Reading what harnesses print. Their formats drift, so what does not fit is passed over."""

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
"""Of a file. What comes after is not read."""
_MOST_COUNTED = 10**15


@dataclass(frozen=True)
class Node:
    """A JSON value in which nothing can be missing or of the wrong type."""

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
        """As people would read it: a text, the texts of a list of blocks, or else its JSON."""
        if isinstance(self.value, list) and any(one["text"] for one in self):
            return "\n".join(one["text"].text for one in self)
        return self.text if isinstance(self.value, str | None) else json.dumps(self.value)

    @property
    def number(self) -> float | None:
        if isinstance(self.value, bool) or not isinstance(self.value, int | float):
            return None
        return self.value if 0 <= self.value < _MOST_COUNTED else None

    def count(self, *keys: str) -> int:
        """Under the first of these keys that has one."""
        return next((int(n) for key in keys if (n := self[key].number)), 0)


Reader = Callable[[Path], AgentResult]
"""Takes the folder that holds `stdout`, `usage.json` and `trajectory.json`."""


@contextmanager
def opened(path: Path) -> Iterator[BinaryIO]:
    """Only a plain file: the agent could leave a pipe, or a link to any of the user's files."""
    try:
        number = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        number = os.open(os.devnull, os.O_RDONLY)
    if not stat.S_ISREG(os.fstat(number).st_mode):
        os.close(number)
        number = os.open(os.devnull, os.O_RDONLY)
    with open(number, "rb") as file:  # noqa: PTH123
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
    """From Anthropic's keys, whose input leaves out the cache, or OpenAI's, whose input has it."""
    apart = usage.count("cache_read_input_tokens", "cacheReadInputTokens", "cacheReadTokens")
    written = usage.count(
        "cache_creation_input_tokens", "cacheCreationInputTokens", "cacheWriteTokens"
    )
    within = usage.count("cached_input_tokens", "cached_tokens")
    within = within or usage["prompt_tokens_details"].count("cached_tokens")
    whole = usage.count("prompt_tokens")
    whole = whole or usage.count("input_tokens", "inputTokens") + apart + written
    output = usage.count("completion_tokens", "output_tokens", "outputTokens")
    cached = min(apart or within, whole)
    tokens = Tokens(
        input=whole, cached=cached, cache_write=min(written, whole - cached), output=output
    )
    return tokens if whole else None


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None

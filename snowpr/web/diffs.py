"""Shows a task's fix and hidden tests as diffs, with their syntax highlighted."""

import re
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import PurePosixPath
from typing import Literal

from markupsafe import Markup, escape
from pygments import lexers, token
from pygments.lexer import Lexer
from pygments.util import ClassNotFound

from snowpr.benchmark import Benchmark
from snowpr.git.diffs import unified
from snowpr.records.change import Edit
from snowpr.records.task import Trees

Side = Literal["fix", "tests"]

_CONTEXT_LINES = 4
_MAX_FILE_BYTES = 1_000_000
# For each side of a task's page. Highlighting more would keep the reviewer waiting.
_EXCERPT_LINES, _EXCERPT_BYTES = 250, 1_500_000
_MAX_LINES = 20_000
_MAX_LINE_LENGTH = 1000
_CACHED_TASKS = 32
_COMMON_SUFFIXES = ".py .java .go .cc .h .rs .ts .js .md .rst .toml .xml .json .yml .html .txt"
_LOOKBACK_LINES = 40
_HUNK_HEADER = re.compile(r"@@ -(\d+)\S* \+(\d+)\S* @@ ?(.*)")
# A hunk may start inside a string or a comment, so the lexer starts at a line like these.
_SAFE_START = re.compile(
    r"\s*(/\*|(async def|def|class) \w+[(:]"
    r"|(func|fn|pub|public|private|protected|function|export) )"
)
# Control characters, and those that reorder text, could make code look unlike what runs.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\u202a-\u202e\u2066-\u2069]")
_STYLES = {
    token.Comment.Preproc: "k",
    token.Comment: "c",
    token.Keyword: "k",
    token.Operator.Word: "k",
    token.String: "s",
    token.Number: "n",
    token.Name.Function: "f",
    token.Name.Class: "f",
    token.Name.Decorator: "n",
    token.Name.Tag: "k",
}


@dataclass(frozen=True)
class DiffLine:
    kind: Literal["added", "removed", "same", "hunk"]
    number: int | None
    html: Markup


@dataclass(frozen=True)
class FileDiff:
    path: str
    lines: Sequence[DiffLine] = ()
    note: str = ""
    has_more: bool = False


class Diffs:
    """Makes the diffs of a benchmark's tasks, and caches those of the latest."""

    def __init__(self, benchmark: Benchmark) -> None:
        self._benchmark = benchmark
        self.excerpts = lru_cache(_CACHED_TASKS)(self._excerpts)

    def whole_file(self, trees: Trees, side: Side, position: int) -> FileDiff | None:
        edits = self._edits(trees, side)[position : position + 1]
        return next(self._files(edits, _MAX_LINES, 2 * _MAX_FILE_BYTES), None)

    def _excerpts(self, trees: Trees) -> dict[Side, list[FileDiff]]:
        """Returns the files of both sides, with as many of their lines as a task's page shows."""

        def files(side: Side) -> list[FileDiff]:
            return list(self._files(self._edits(trees, side), _EXCERPT_LINES, _EXCERPT_BYTES))

        # One side waits for git while the other is highlighted.
        with ThreadPoolExecutor(1) as pool:
            tests = pool.submit(files, "tests")
            return {"fix": files("fix"), "tests": tests.result()}

    def _edits(self, trees: Trees, side: Side) -> list[Edit]:
        """Returns the changed files: code first, then data and docs."""
        pair = (trees.base, trees.solution) if side == "fix" else (trees.solution, trees.merged)
        language = self._benchmark.layout(None).language
        return sorted(self._benchmark.store.diff(*pair), key=lambda edit: not language(edit.path))

    def _files(self, edits: Sequence[Edit], lines: int, max_bytes: int) -> Iterator[FileDiff]:
        store = self._benchmark.store
        oids = [entry.oid for edit in edits for entry in edit.entries]
        sizes, wanted = store.sizes(oids), []
        for oid in (oid for oid in oids if sizes.get(oid, _MAX_FILE_BYTES + 1) <= _MAX_FILE_BYTES):
            if (max_bytes := max_bytes - sizes[oid]) >= 0:
                wanted.append(oid)
        blobs = store.blobs(wanted)
        for edit in edits:
            edit_sizes = [sizes.get(entry.oid) for entry in edit.entries]
            if any(size is None or size > _MAX_FILE_BYTES for size in edit_sizes):
                yield FileDiff(edit.path, note="A submodule, a missing object or over 1 MB")
            elif lines <= 0 or any(entry.oid not in blobs for entry in edit.entries):
                yield FileDiff(edit.path, has_more=True)
            else:
                yield (file := _file_diff(edit, blobs, lines))
                lines -= len(file.lines)


def preload_lexers() -> None:
    """Loads the common lexers. Each compiles its patterns at first use, which is slow."""
    for suffix in _COMMON_SUFFIXES.split():
        _lexer(suffix)


def _file_diff(edit: Edit, blobs: Mapping[str, bytes], max_lines: int) -> FileDiff:
    old, new = (blobs[entry.oid] if entry else b"" for entry in (edit.old, edit.new))
    if not (hunks := unified(old, new, _CONTEXT_LINES)):
        return FileDiff(
            edit.path, note="Binary" if hunks is None else "Empty, or only its mode changes"
        )
    rows = [row for row in _split_lines(hunks) if row and row[0] != "\\"]
    path, sources = PurePosixPath(edit.path), (_split_lines(old), _split_lines(new))
    lexer = _lexer(path.suffix or path.name)
    starts = [index for index, row in enumerate(rows[:max_lines]) if row[0] == "@"]
    ends = (*starts[1:], max_lines)
    lines = [
        line
        for start, end in zip(starts, ends, strict=True)
        for line in _hunk(rows[start:end], sources, lexer)
    ]
    note = "Deleted" if not edit.new else "" if edit.old else "New"
    return FileDiff(edit.path, lines, note, has_more=len(rows) > max_lines)


def _split_lines(content: bytes) -> list[str]:
    """Splits only at newlines, as git does, so that the line numbers agree."""
    return [line.removesuffix("\r") for line in content.decode(errors="replace").split("\n")]


def _hunk(
    rows: Sequence[str], sources: Sequence[Sequence[str]], lexer: Lexer | None
) -> Iterator[DiffLine]:
    header = _HUNK_HEADER.match(rows[0])
    assert header
    yield DiffLine("hunk", None, escape(_displayable(header[3])))

    def side(position: int, prefixes: str) -> Iterator[tuple[int, Markup]]:
        """Yields the numbers and HTML of the hunk's old lines (position 0) or its new ones (1)."""
        first = max(int(header[position + 1]), 1)
        above = sources[position][max(first - 1 - _LOOKBACK_LINES, 0) : first - 1]
        safe = (index for index in reversed(range(len(above))) if _SAFE_START.match(above[index]))
        above = above[next(safe, 0 if first <= _LOOKBACK_LINES else len(above)) :]
        lines = [row[1:] for row in rows[1:] if row[0] in prefixes]
        is_shown = any(row[0] == prefixes[0] for row in rows) or position == 1
        return enumerate(
            _highlighted([*above, *lines], lexer if is_shown else None)[len(above) :], first
        )

    before, after = side(0, "- "), side(1, "+ ")
    for row in rows[1:]:
        if row[0] == "-":
            yield DiffLine("removed", *next(before))
            continue
        if row[0] == " ":
            next(before)
        yield DiffLine("added" if row[0] == "+" else "same", *next(after))


def _highlighted(rows: Sequence[str], lexer: Lexer | None) -> list[Markup]:
    rows = [_displayable(row) for row in rows]
    if lexer is None:
        return list(map(escape, rows))
    lines: list[list[str]] = [[]]
    for _, kind, text in lexer.get_tokens_unprocessed("\n".join(rows) + "\n"):
        style = _style(kind)
        for position, part in enumerate(text.split("\n")):
            if position:
                lines.append([])
            lines[-1].append(
                f'<span class="{style}">{escape(part)}</span>' if style and part else escape(part)
            )
    # A lexer that lost a line would put code beside the wrong numbers.
    if len(lines) != len(rows) + 1:
        return list(map(escape, rows))
    return [Markup("".join(parts)) for parts in lines[:-1]]


def _displayable(row: str) -> str:
    row = row if len(row) <= _MAX_LINE_LENGTH else f"{row[:_MAX_LINE_LENGTH]} […]"
    return _INVISIBLE.sub(lambda match: f"<U+{ord(match[0]):04X}>", row)


@cache
def _style(kind: token._TokenType) -> str:
    return next((style for family, style in _STYLES.items() if kind[: len(family)] == family), "")


@cache
def _lexer(suffix: str) -> Lexer | None:
    try:
        return lexers.get_lexer_for_filename(f"a{suffix}" if suffix.startswith(".") else suffix)
    except ClassNotFound:
        return None

"""A task's fix and hidden tests, as highlighted lines."""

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

_CONTEXT = 4
_LARGEST_FILE = 1_000_000
# For each side of a task's page. Highlighting more would keep the reviewer waiting.
_FIRST_LINES, _FIRST_BYTES = 250, 1_500_000
_MOST_LINES = 20_000
_LONGEST_LINE = 1000
_KEPT = 32
_USUAL = ".py .java .go .cc .h .rs .ts .js .md .rst .toml .xml .json .yml .html .txt"
_LOOKED_BACK = 40
_HEADER = re.compile(r"@@ -(\d+)\S* \+(\d+)\S* @@ ?(.*)")
# A hunk may start inside a string or a comment, so the lexer starts at a line like these.
_OUTSIDE = re.compile(
    r"\s*(/\*|(async def|def|class) \w+[(:]"
    r"|(func|fn|pub|public|private|protected|function|export) )"
)
# These could make code read otherwise than it runs.
_UNSEEN = re.compile("[\x00-\x08\x0b-\x1f\x7f\u202a-\u202e\u2066-\u2069]")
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
class Line:
    kind: Literal["added", "removed", "same", "hunk"]
    number: int | None
    html: Markup


@dataclass(frozen=True)
class File:
    path: str
    lines: Sequence[Line] = ()
    note: str = ""
    has_more: bool = False


class Diffs:
    def __init__(self, benchmark: Benchmark) -> None:
        self._benchmark = benchmark
        self.first = lru_cache(_KEPT)(self._first)

    def whole(self, trees: Trees, side: Side, position: int) -> File | None:
        edits = self._edits(trees, side)[position : position + 1]
        return next(self._files(edits, _MOST_LINES, 2 * _LARGEST_FILE), None)

    def _first(self, trees: Trees) -> dict[Side, list[File]]:
        def files(side: Side) -> list[File]:
            return list(self._files(self._edits(trees, side), _FIRST_LINES, _FIRST_BYTES))

        # One side waits for git while the other is highlighted.
        with ThreadPoolExecutor(1) as pool:
            tests = pool.submit(files, "tests")
            return {"fix": files("fix"), "tests": tests.result()}

    def _edits(self, trees: Trees, side: Side) -> list[Edit]:
        """Code first, then data and docs."""
        pair = (trees.base, trees.solution) if side == "fix" else (trees.solution, trees.merged)
        language = self._benchmark.layout(None).language
        return sorted(self._benchmark.store.diff(*pair), key=lambda one: not language(one.path))

    def _files(self, edits: Sequence[Edit], lines: int, most_bytes: int) -> Iterator[File]:
        store = self._benchmark.store
        oids = [entry.oid for edit in edits for entry in edit.entries]
        sizes, wanted = store.sizes(oids), []
        for oid in (one for one in oids if sizes.get(one, _LARGEST_FILE + 1) <= _LARGEST_FILE):
            if (most_bytes := most_bytes - sizes[oid]) >= 0:
                wanted.append(oid)
        blobs = store.blobs(wanted)
        for edit in edits:
            own = [sizes.get(entry.oid) for entry in edit.entries]
            if any(size is None or size > _LARGEST_FILE for size in own):
                yield File(edit.path, note="A submodule, a missing object or over 1 MB")
            elif lines <= 0 or any(entry.oid not in blobs for entry in edit.entries):
                yield File(edit.path, has_more=True)
            else:
                yield (file := _file(edit, blobs, lines))
                lines -= len(file.lines)


def load_lexers() -> None:
    """Each compiles its patterns at first use, which takes as long as a page."""
    for ending in _USUAL.split():
        _lexer(ending)


def _file(edit: Edit, blobs: Mapping[str, bytes], most: int) -> File:
    old, new = (blobs[entry.oid] if entry else b"" for entry in (edit.old, edit.new))
    if not (hunks := unified(old, new, _CONTEXT)):
        return File(
            edit.path, note="Binary" if hunks is None else "Empty, or only its mode changes"
        )
    rows = [one for one in _rows(hunks) if one and one[0] != "\\"]
    sources, lexer = (
        (_rows(old), _rows(new)),
        _lexer(PurePosixPath(edit.path).suffix or PurePosixPath(edit.path).name),
    )
    starts = [n for n, row in enumerate(rows[:most]) if row[0] == "@"]
    ends = (*starts[1:], most)
    lines = [x for a, b in zip(starts, ends, strict=True) for x in _hunk(rows[a:b], sources, lexer)]
    note = "Deleted" if not edit.new else "" if edit.old else "New"
    return File(edit.path, lines, note, has_more=len(rows) > most)


def _rows(content: bytes) -> list[str]:
    """Split as git does, so that the numbers agree."""
    return [one.removesuffix("\r") for one in content.decode(errors="replace").split("\n")]


def _hunk(
    rows: Sequence[str], sources: Sequence[Sequence[str]], lexer: Lexer | None
) -> Iterator[Line]:
    header = _HEADER.match(rows[0])
    assert header
    yield Line("hunk", None, escape(_shown(header[3])))

    def side(position: int, marks: str) -> Iterator[tuple[int, Markup]]:
        first = max(int(header[position + 1]), 1)
        above = sources[position][max(first - 1 - _LOOKED_BACK, 0) : first - 1]
        safe = (n for n in reversed(range(len(above))) if _OUTSIDE.match(above[n]))
        above = above[next(safe, 0 if first <= _LOOKED_BACK else len(above)) :]
        own = [row[1:] for row in rows[1:] if row[0] in marks]
        has_own = any(row[0] == marks[0] for row in rows) or position == 1
        return enumerate(
            _highlighted([*above, *own], lexer if has_own else None)[len(above) :], first
        )

    before, after = side(0, "- "), side(1, "+ ")
    for row in rows[1:]:
        if row[0] == "-":
            yield Line("removed", *next(before))
            continue
        if row[0] == " ":
            next(before)
        yield Line("added" if row[0] == "+" else "same", *next(after))


def _highlighted(rows: Sequence[str], lexer: Lexer | None) -> list[Markup]:
    rows = [_shown(one) for one in rows]
    if lexer is None:
        return list(map(escape, rows))
    lines: list[list[str]] = [[]]
    for _, kind, text in lexer.get_tokens_unprocessed("\n".join(rows) + "\n"):
        style = _style(kind)
        for position, part in enumerate(text.split("\n")):
            lines += [[]] if position else []
            lines[-1].append(
                f'<span class="{style}">{escape(part)}</span>' if style and part else escape(part)
            )
    # A lexer that lost a line would put code beside the wrong numbers.
    return (
        [Markup("".join(x)) for x in lines[:-1]]
        if len(lines) == len(rows) + 1
        else list(map(escape, rows))
    )


def _shown(row: str) -> str:
    row = row if len(row) <= _LONGEST_LINE else f"{row[:_LONGEST_LINE]} […]"
    return _UNSEEN.sub(lambda one: f"<U+{ord(one[0]):04X}>", row)


@cache
def _style(kind: token._TokenType) -> str:
    return next((style for family, style in _STYLES.items() if kind[: len(family)] == family), "")


@cache
def _lexer(ending: str) -> Lexer | None:
    try:
        return lexers.get_lexer_for_filename(f"a{ending}" if ending.startswith(".") else ending)
    except ClassNotFound:
        return None

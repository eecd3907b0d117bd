"""What an answer cites, and whether the repository confirms it.

Only code spans and links count as citations. So an answer can propose a new file or name in plain
text, and the agent's instructions say so.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from snowpr.git.store import Tree
from snowpr.languages.markdown import prose
from snowpr.runners.answer.answer_key import AnswerKey

# The parts of a time or a date do not count as numbers.
NUMBER = r"(?<![\d.])(?<!\d[,:-])(?:(?<!\w)-)?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?![.,:-]?\d)"
MOST_CITATIONS = 500
_LONGEST = 300
"""The most characters of a name, a path or a figure. No repository has a longer one."""
_SPAN = re.compile(r"(?<!`)(`++)([^`\n]++)\1|\]\(((?![a-z]+://)[^\s()]++)\)")
_LOCATION = re.compile(
    r"(?P<path>.+?)(?:(?::|#L)(?P<lines>\d[\d,:L\u2013-]*)|::?(?P<name>[\w.]+)(?:\(\))?|#[\w-]+)?"
)
_PLAIN_PATH = re.compile(r"[\w./-]+")
_INNER_PATH = re.compile(r"(?<![\w./:-])[\w.-]++(?:/[\w.-]++)++")
# A plain word such as `null` is not a symbol: it may be the language's own, or only emphasis.
_SYMBOL = re.compile(r"(?<!\w)(?=\w*[a-z])(?:\w*[^\W_]_\w+|_\w+|[A-Za-z]*[a-z]{2}[A-Z]\w*)")
_FIGURE = re.compile(rf"[$€£]?\s*({NUMBER})\s*%?")
_SUFFIXES = {".py", ".sql", ".md", ".yml", ".yaml", ".toml", ".json", ".csv", ".txt", ".log", ".sh"}
_SUFFIXES |= {".go", ".java", ".rs", ".js", ".ts", ".tsx", ".cc", ".cpp"}


def value_of(number: str) -> float:
    return float(number.replace(",", ""))


@dataclass(frozen=True)
class Location:
    """A cited file, with the last line (or 0) and the name (or nothing) that are cited in it."""

    path: str
    last_line: int
    name: str


class Citations:
    """The file locations, symbols and figures that an answer cites."""

    def __init__(self, answer: str, tree: Tree, answer_key: AnswerKey) -> None:
        self._tree, given = tree, {answer_key.answer, *answer_key.given}
        self.locations: list[Location] = []
        self.symbols: list[str] = []
        self.figures: list[str] = []
        spans = ((match[2] or match[3]).strip() for match in _SPAN.finditer(prose(answer)))
        for span in dict.fromkeys(span for span in spans if span not in given):
            span = re.sub(rf"(\S{{{_LONGEST}}})\S+", r"\1", span)
            place = _LOCATION.fullmatch(span) if len(span) <= _LONGEST else None
            if figure := _FIGURE.fullmatch(span):
                self.figures.append(figure[1])
            elif place and self._is_path(path := place["path"].removeprefix("./")):
                # What follows a second colon is a column.
                lines = re.findall(r"\d+", (place["lines"] or "").partition(":")[0])
                last_line = max(map(int, lines), default=0)
                if path not in given:
                    self.locations.append(Location(path, last_line, place["name"] or ""))
            else:
                paths = [path for path in _INNER_PATH.findall(span) if self._has_suffix(path)]
                self.locations += [
                    Location(path.removeprefix("./"), 0, "") for path in paths if path not in given
                ]
                rest = _INNER_PATH.sub(" ", span) if paths else span
                self.symbols += [name for name in _SYMBOL.findall(rest) if name not in given]

    @property
    def count(self) -> int:
        return len(self.locations) + len(self.symbols) + len(self.figures)

    @property
    def files(self) -> set[str]:
        """The files that are cited without ambiguity."""
        resolved = (self._resolve(location.path) for location in self.locations)
        return {paths[0] for paths in resolved if len(paths) == 1}

    def wrong_locations(self) -> Iterator[str]:
        for cited in self.locations:
            paths = self._resolve(cited.path)
            line, name = cited.last_line, cited.name
            if not (paths or self._mentions(cited.path)):
                yield f"There is no {cited.path}."
            elif line and all(line > len(self._lines(path)) for path in paths):
                yield f"{cited.path} has no line {line}."
            elif name and not any(_has_all(self._tree.text(path), name) for path in paths):
                yield f"{cited.path} has no `{name}`."

    def unknown_symbols(self) -> Iterator[str]:
        for symbol in dict.fromkeys(self.symbols):
            if not (symbol.lower() in self._names or self._mentions(symbol)):
                yield f"The repository has no `{symbol}`."

    def has_figure(self, number: str) -> bool:
        bare = number.replace(",", "").removeprefix("-")
        whole, _, part = bare.partition(".")
        tail = rf"\.{part.rstrip('0')}0*" if part.strip("0") else r"(\.0+)?"
        grouped = f"{int(whole):,}".replace(",", "[,_]?")
        forms = [f"{grouped}{tail}($|[^0-9.]|\\.[^0-9]|\\.$)"]
        for word, size in (("thousand", 1e3), ("million", 1e6), ("billion", 1e9)):
            forms.append(f"{float(bare) / size:.15g} {word}".replace(".", "[.]"))
        return bool(self._tree.matching(f"(^|[^0-9.])({'|'.join(forms)})", []))

    def _is_path(self, text: str) -> bool:
        """Returns whether the text looks like a path. `load.main` and `rows/second` do not."""
        if not _PLAIN_PATH.fullmatch(text):
            return ("/" in text or "." in text) and bool(self._resolve(text))
        top = text.partition("/")[0].lower()
        is_in_a_folder = "/" in text and (text.endswith("/") or (top and top in self._names))
        return bool(self._has_suffix(text) or is_in_a_folder or text in self._tree)

    def _has_suffix(self, text: str) -> bool:
        return PurePosixPath(text).suffix in self._suffixes

    def _resolve(self, path: str) -> list[str]:
        """Returns the files that a citation can mean. It may give a path's end, or a folder."""
        if path in self._tree:
            return [path]
        if path.startswith("/"):
            # An absolute path starts with the agent's workspace, wherever that was.
            ends = (path.split("/", n)[-1] for n in range(1, path.count("/") + 1))
            files = [file for file in ends if file in self._tree]
            return files[:1] or self._resolve(path.lstrip("/"))
        return [file for file in self._tree if f"/{path.strip('/')}/" in f"/{file}/"]

    def _mentions(self, text: str) -> bool:
        """Returns whether any file has this word. That covers a file which the code writes.

        Case is ignored, since SQL ignores it.
        """
        classes = (char.lower() + char.upper() if char.isalpha() else char for char in text)
        pattern = "".join(f"[{chars}]" for chars in classes)
        return bool(self._tree.matching(rf"(^|[^[:alnum:]_]){pattern}($|[^[:alnum:]_])", []))

    def _lines(self, path: str) -> list[str]:
        return self._tree.text(path).splitlines()

    @cached_property
    def _suffixes(self) -> set[str]:
        return _SUFFIXES | {PurePosixPath(path).suffix for path in self._tree} - {""}

    @cached_property
    def _names(self) -> set[str]:
        """The names of all folders and files, such as those of modules and dbt models."""
        return {part for path in self._tree for part in re.split(r"[/.]", path.lower())}


def _has_all(text: str, name: str) -> bool:
    return all(re.search(rf"\b{re.escape(part)}\b", text, re.I) for part in name.split("."))

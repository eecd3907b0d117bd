"""What an answer cites, and whether the repository bears it out.

Only backticks and links cite. So an answer can propose a new file or name, and is told how.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from snowpr.git.store import Tree
from snowpr.languages.markdown import prose
from snowpr.runners.answer.grounds import Grounds

# The parts of a time or a date are none.
NUMBER = r"(?<![\d.])(?<!\d[,:-])(?:(?<!\w)-)?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?![.,:-]?\d)"
MOST_CITATIONS = 500
_LONGEST = 300
"""Of a name, a path or a figure. A longer one is in no repository."""
_SPAN = re.compile(r"(?<!`)(`++)([^`\n]++)\1|\]\(((?![a-z]+://)[^\s()]++)\)")
_PLACE = re.compile(
    r"(?P<path>.+?)(?:(?::|#L)(?P<lines>\d[\d,:L\u2013-]*)|::?(?P<name>[\w.]+)(?:\(\))?|#[\w-]+)?"
)
_PLAIN_PATH = re.compile(r"[\w./-]+")
_INNER_PATH = re.compile(r"(?<![\w./:-])[\w.-]++(?:/[\w.-]++)++")
# A plain word, such as `null`, may be the language's or just stressed.
_SYMBOL = re.compile(r"(?<!\w)(?=\w*[a-z])(?:\w*[^\W_]_\w+|_\w+|[A-Za-z]*[a-z]{2}[A-Z]\w*)")
_FIGURE = re.compile(rf"[$€£]?\s*({NUMBER})\s*%?")
_ENDINGS = {".py", ".sql", ".md", ".yml", ".yaml", ".toml", ".json", ".csv", ".txt", ".log", ".sh"}
_ENDINGS |= {".go", ".java", ".rs", ".js", ".ts", ".tsx", ".cc", ".cpp"}


def value_of(number: str) -> float:
    return float(number.replace(",", ""))


@dataclass(frozen=True)
class Place:
    path: str
    last_line: int
    name: str


class Citations:
    def __init__(self, answer: str, tree: Tree, grounds: Grounds) -> None:
        self._tree, given = tree, {grounds.answer, *grounds.given}
        self.places: list[Place] = []
        self.symbols: list[str] = []
        self.figures: list[str] = []
        spans = ((one[2] or one[3]).strip() for one in _SPAN.finditer(prose(answer)))
        for span in dict.fromkeys(one for one in spans if one not in given):
            span = re.sub(rf"(\S{{{_LONGEST}}})\S+", r"\1", span)
            place = _PLACE.fullmatch(span) if len(span) <= _LONGEST else None
            if figure := _FIGURE.fullmatch(span):
                self.figures.append(figure[1])
            elif place and self._is_path(path := place["path"].removeprefix("./")):
                # What follows a second colon is a column.
                lines = re.findall(r"\d+", (place["lines"] or "").partition(":")[0])
                found = Place(path, max(map(int, lines), default=0), place["name"] or "")
                self.places += [found] * (path not in given)
            else:
                inner = [one for one in _INNER_PATH.findall(span) if self._has_ending(one)]
                self.places += [Place(x.removeprefix("./"), 0, "") for x in inner if x not in given]
                rest = _INNER_PATH.sub(" ", span) if inner else span
                self.symbols += [one for one in _SYMBOL.findall(rest) if one not in given]

    @property
    def count(self) -> int:
        return len(self.places) + len(self.symbols) + len(self.figures)

    @property
    def files(self) -> set[str]:
        return {found[0] for one in self.places if len(found := self._meant(one.path)) == 1}

    def false_places(self) -> Iterator[str]:
        for one in self.places:
            meant = self._meant(one.path)
            if not (meant or self._has_words(one.path)):
                yield f"There is no {one.path}."
            elif one.last_line and all(one.last_line > len(self._lines(x)) for x in meant):
                yield f"{one.path} has no line {one.last_line}."
            elif one.name and not any(_has_all(self._tree.text(x), one.name) for x in meant):
                yield f"{one.path} has no `{one.name}`."

    def false_symbols(self) -> Iterator[str]:
        for one in dict.fromkeys(self.symbols):
            if not (one.lower() in self._names or self._has_words(one)):
                yield f"The repository has no `{one}`."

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
        """`load.main` and `rows/second` are none."""
        if not _PLAIN_PATH.fullmatch(text):
            return ("/" in text or "." in text) and bool(self._meant(text))
        top = text.partition("/")[0].lower()
        is_in_a_folder = "/" in text and (text.endswith("/") or (top and top in self._names))
        return bool(self._has_ending(text) or is_in_a_folder or text in self._tree)

    def _has_ending(self, text: str) -> bool:
        return PurePosixPath(text).suffix in self._endings

    def _meant(self, path: str) -> list[str]:
        """A path may be given by its end, and may be a folder's."""
        if path in self._tree:
            return [path]
        if path.startswith("/"):
            # The agent's workspace was somewhere.
            ends = (path.split("/", n)[-1] for n in range(1, path.count("/") + 1))
            return [one for one in ends if one in self._tree][:1] or self._meant(path.lstrip("/"))
        return [one for one in self._tree if f"/{path.strip('/')}/" in f"/{one}/"]

    def _has_words(self, text: str) -> bool:
        """A file may be one that the code writes. SQL spells a name in any case."""
        pattern = "".join(f"[{x.lower()}{x.upper()}]" if x.isalpha() else f"[{x}]" for x in text)
        return bool(self._tree.matching(rf"(^|[^[:alnum:]_]){pattern}($|[^[:alnum:]_])", []))

    def _lines(self, path: str) -> list[str]:
        return self._tree.text(path).splitlines()

    @cached_property
    def _endings(self) -> set[str]:
        return _ENDINGS | {PurePosixPath(one).suffix for one in self._tree} - {""}

    @cached_property
    def _names(self) -> set[str]:
        """Of the folders and the files, such as a module's or a model's."""
        return {part for path in self._tree for part in re.split(r"[/.]", path.lower())}


def _has_all(text: str, name: str) -> bool:
    return all(re.search(rf"\b{re.escape(part)}\b", text, re.I) for part in name.split("."))

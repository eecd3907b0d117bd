"""dbt as a language. What a file is depends on its place in a project, so no suffix tells.

SQL with Jinja in it has no grammar, so these go by patterns.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from snowpr.languages import Definition, Excerpts, Kind, Language, Uses
from snowpr.languages.code import Code, Span, blanked
from snowpr.languages.dbt import documents
from snowpr.languages.dbt.project import BUILT, SETTINGS, Projects

YAML = (".yml", ".yaml")
_TOKEN = re.compile(rb"(?P<literal>'(?:[^'\n]|'')*')|(?P<idle>--[^\n]*|/\*.*?\*/|\{#.*?#\})", re.S)
_JINJA = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.S)
_BRACKET = re.compile(r"([()])")
_SELECTED = re.compile(r"\b([A-Za-z_]\w*)\"?\s*(?=,|\bfrom\b|\Z)", re.I)
_MACRO = re.compile(r"\{%-?\s*macro\s+((\w+)\s*\([^)]*\))")
_REF = re.compile(r"""\bref\(\s*\\?['"](\w+)""")
_WORD = re.compile(r"[A-Za-z_]\w*")
# The keys of dbt's own that a test holds say nothing of a model's columns.
_OWN_KEYS = ("name", "description", "format", "input", "model", "config", "meta")


@dataclass(frozen=True)
class Named:
    """A definition with no more to it than its text."""

    name: str
    kind: Kind
    text: bytes
    uses: Uses = field(default_factory=Uses)
    signature: str = ""
    owner = doc = ""
    implicit = private = False
    parameters = fields = subcases = ()

    @property
    def short_name(self) -> str:
        return self.name

    @property
    def shape(self) -> str:
        return "".join(self.text.decode(errors="replace").split())


class Sql:
    """A model, a snapshot or a file of macros."""

    name = "dbt"
    suffixes = test_paths = manifests = ()

    def definitions(self, source: bytes) -> Sequence[Definition]:
        text, bare = _parts(source)
        named = {one: Named(one, "value", one.encode(), signature=one) for one in _columns(bare)}
        macros = (
            Named(x, "function", x.encode(), signature=head) for head, x in _MACRO.findall(bare)
        )
        return [
            Named("the query", "function", source, Uses(literals=text)),
            *named.values(),
            *macros,
        ]

    def versions(self, old: bytes, new: bytes) -> tuple[Sequence[Definition], Sequence[Definition]]:
        return self.definitions(old), self.definitions(new)

    def differing(self, old: bytes, new: bytes) -> Excerpts | None:
        return None

    def code(self, source: bytes) -> Code:
        spans = defaultdict(list)
        for token in _TOKEN.finditer(source):
            spans[str(token.lastgroup)].append(Span(*token.span()))
        return Code(source, (), (), spans, None)

    def module(self, path: str) -> str:
        return PurePosixPath(path).stem

    def imports(self, path: str, source: bytes) -> set[str]:
        return set(_REF.findall(source.decode(errors="replace")))


@dataclass(frozen=True)
class Singular(Sql):
    """A test that is a query. Its file names it."""

    case: str

    def definitions(self, source: bytes) -> Sequence[Definition]:
        text, bare = _parts(source)
        uses = Uses(names=frozenset(_WORD.findall(bare.lower())), literals=text)
        return [Named(self.case, "case", self.code(source).bare, uses)] if bare.strip() else []


class Properties(Sql):
    """A YAML file, in which tests stand beside the settings of what they test."""

    def definitions(self, source: bytes) -> Sequence[Definition]:
        tests = defaultdict(list)
        for name, test in documents.tests_in(documents.load(source) or {}):
            tests[name].append(test)
        return [_case(name, own) for name, own in tests.items()]

    def code(self, source: bytes) -> Code:
        return Code(source, (), (), {"idle": [Span(0, len(source))]}, None)

    def imports(self, path: str, source: bytes) -> set[str]:
        tested = {one.name.partition(".")[0] for one in self.definitions(source)}
        return tested | super().imports(path, source)

    def sides(self, source: bytes) -> tuple[bytes, bytes]:
        if (document := documents.load(source)) is None:
            return source, b""
        rest, tests = documents.split(document)
        return documents.dump(documents.essence(rest, ("description",))), documents.dump(tests)

    def merge(self, production: bytes | None, tests: bytes | None) -> bytes | None:
        return documents.merge(production, tests)

    def inject(self, submission: bytes | None, tests: bytes | None) -> bytes | None:
        return self.merge(submission, tests)


class Dbt:
    """Tells which files of a tree belong to a dbt project."""

    sql, properties = Sql(), Properties()

    def __init__(self, projects: Projects) -> None:
        self._projects = projects

    def language(self, path: str) -> Language | None:
        if not path.endswith((".sql", *YAML)) or not (project := self._projects.of(path)):
            return None
        if project.is_support(path, "fixtures", "generic"):
            return None
        if path.endswith(YAML):
            return self.properties
        return Singular(PurePosixPath(path).stem) if project.kind(path) == "test" else self.sql

    def is_test(self, path: str) -> bool:
        project = path.endswith((".sql", ".csv", *YAML)) and self._projects.of(path)
        return bool(project and project.kind(path) == "test")

    def builder(self, path: str) -> str | None:
        """The settings of the project that has this among its models or snapshots."""
        project = path.endswith((".sql", *YAML)) and self._projects.of(path)
        return project.path(SETTINGS) if project and project.kind(path) in BUILT else None


def _parts(source: bytes) -> tuple[tuple[str, ...], str]:
    """The strings of its SQL, and its text without strings and comments."""
    tokens = list(_TOKEN.finditer(source))
    bare = blanked(source, (Span(*one.span()) for one in tokens)).decode(errors="replace")
    sql = _JINJA.sub(" ", source.decode(errors="replace")).encode()
    strings = (one["literal"][1:-1].decode() for one in _TOKEN.finditer(sql) if one["literal"])
    return tuple(dict.fromkeys(filter(None, strings))), bare


def _columns(bare: str) -> Iterator[str]:
    """The names that end an item of a select list."""
    levels = [""]
    for part in _BRACKET.split(_JINJA.sub("()", bare)):
        if part == "(":
            levels.append("")
        elif part == ")" and levels[1:]:
            yield from _selected(levels.pop())
            levels[-1] += "()"
        else:
            levels[-1] += part
    yield from _selected(levels[0])


def _selected(level: str) -> Iterator[str]:
    for items in re.split(r"(?i)\bselect\b", level)[1:]:
        listed = re.split(r"(?i)\b(?:from|union)\b", items)[0]
        yield from (one.lower() for one in _SELECTED.findall(listed) if one.lower() != "end")


def _case(name: str, tests: Sequence[object]) -> Named:
    values = [*_strings(tests)]
    words = _WORD.findall(" ".join([name, *(key for key, _ in values), *(x for _, x in values)]))
    literals = tuple(dict.fromkeys(text for _, text in values if text))
    uses = Uses(names=frozenset(one.lower() for one in words), literals=literals)
    # With the name, since two tests that are `unique` are not the same one moved.
    text = documents.text_of([name.partition(".")[2], *tests])
    return Named(name, "case", text.encode(errors="replace"), uses)


def _strings(value: object, key: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Each key in a test, with the text that it holds."""
    if isinstance(value, dict):
        for name, inner in value.items():
            if depth > 1 or name not in _OWN_KEYS:
                yield from _strings(inner, str(name), depth + 1)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _strings(inner, key, depth)
    else:
        yield key, value if isinstance(value, str) and key and key != "input" else ""

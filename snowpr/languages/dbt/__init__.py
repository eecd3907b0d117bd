"""dbt as a language. A file's kind depends on its place in the project, not on its suffix.

SQL with Jinja in it has no grammar, so it is read with patterns. sqlglot cannot parse most of it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from snowpr.languages import Definition, Excerpts, Kind, Language, Needs, Uses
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
# These keys in a test are dbt's own, and say nothing of a model's columns.
_DBT_KEYS = ("name", "description", "format", "input", "model", "config", "meta")


@dataclass(frozen=True)
class TextDefinition:
    """A definition that has no syntax tree, only its text."""

    name: str
    kind: Kind
    text: bytes
    uses: Uses = field(default_factory=Uses)
    signature: str = ""
    owner = doc = ""
    implicit = private = exported = False
    parameters = fields = subcases = ()

    @property
    def short_name(self) -> str:
        return self.name

    @property
    def needs(self) -> Needs:
        names, literals = self.uses.names, self.uses.literals
        return Needs(names, names, literals, frozenset(literals), frozenset(literals))

    @property
    def shape(self) -> str:
        return "".join(self.text.decode(errors="replace").split())


class Sql:
    """Reads a model, a snapshot or a file of macros."""

    name = "dbt"
    suffixes = test_paths = manifests = ()

    def definitions(self, source: bytes) -> Sequence[Definition]:
        literals, code = _literals_and_code(source)
        definitions = [TextDefinition("the query", "function", source, Uses(literals=literals))]
        for name in dict.fromkeys(_columns(code)):
            definitions.append(TextDefinition(name, "value", name.encode(), signature=name))
        for head, name in _MACRO.findall(code):
            definitions.append(TextDefinition(name, "function", name.encode(), signature=head))
        return definitions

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
class SingularTest(Sql):
    """Reads a singular test, which is a query. The case is named after its file."""

    case: str

    def definitions(self, source: bytes) -> Sequence[Definition]:
        literals, code = _literals_and_code(source)
        uses = Uses(names=frozenset(_WORD.findall(code.lower())), literals=literals)
        case = TextDefinition(self.case, "case", self.code(source).stripped, uses)
        return [case] if code.strip() else []


class PropertiesFile(Sql):
    """Reads a YAML file, in which tests stand beside the settings of what they test."""

    def definitions(self, source: bytes) -> Sequence[Definition]:
        tests = defaultdict(list)
        for name, test in documents.tests_in(documents.load(source) or {}):
            tests[name].append(test)
        return [_case(name, group) for name, group in tests.items()]

    def code(self, source: bytes) -> Code:
        return Code(source, (), (), {"idle": [Span(0, len(source))]}, None)

    def imports(self, path: str, source: bytes) -> set[str]:
        tested = {case.name.partition(".")[0] for case in self.definitions(source)}
        return tested | super().imports(path, source)

    def sides(self, source: bytes) -> tuple[bytes, bytes]:
        if (document := documents.load(source)) is None:
            return source, b""
        production, tests = documents.split(document)
        production = documents.without_test_holders(production, ("description",))
        return documents.dump(production), documents.dump(tests)

    def merge(self, production: bytes | None, tests: bytes | None) -> bytes | None:
        return documents.merge(production, tests)

    def inject(self, submission: bytes | None, tests: bytes | None) -> bytes | None:
        return self.merge(submission, tests)


class Dbt:
    """Tells which files of a tree belong to a dbt project."""

    sql, properties = Sql(), PropertiesFile()

    def __init__(self, projects: Projects) -> None:
        self._projects = projects

    def language(self, path: str) -> Language | None:
        if not path.endswith((".sql", *YAML)) or not (project := self._projects.of(path)):
            return None
        if project.is_support(path, "fixtures", "generic"):
            return None
        if path.endswith(YAML):
            return self.properties
        return SingularTest(PurePosixPath(path).stem) if project.kind(path) == "test" else self.sql

    def is_test(self, path: str) -> bool:
        project = path.endswith((".sql", ".csv", *YAML)) and self._projects.of(path)
        return bool(project and project.kind(path) == "test")

    def project_file(self, path: str) -> str | None:
        """Returns the path of the dbt_project.yml that has this file as a model or a snapshot."""
        project = path.endswith((".sql", *YAML)) and self._projects.of(path)
        return project.path(SETTINGS) if project and project.kind(path) in BUILT else None


def _literals_and_code(source: bytes) -> tuple[tuple[str, ...], str]:
    """Returns the SQL's string literals, and its text without strings and comments."""
    tokens = list(_TOKEN.finditer(source))
    code = blanked(source, (Span(*token.span()) for token in tokens)).decode(errors="replace")
    sql = _JINJA.sub(" ", source.decode(errors="replace")).encode()
    strings = (
        token["literal"][1:-1].decode() for token in _TOKEN.finditer(sql) if token["literal"]
    )
    return tuple(dict.fromkeys(filter(None, strings))), code


def _columns(code: str) -> Iterator[str]:
    """Yields the names that end an item of a select list."""
    levels = [""]
    for part in _BRACKET.split(_JINJA.sub("()", code)):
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
        yield from (name.lower() for name in _SELECTED.findall(listed) if name.lower() != "end")


def _case(name: str, tests: Sequence[object]) -> TextDefinition:
    values = [*_strings(tests)]
    words = _WORD.findall(" ".join([name, *(f"{key} {text}" for key, text in values)]))
    literals = tuple(dict.fromkeys(text for _, text in values if text))
    uses = Uses(names=frozenset(word.lower() for word in words), literals=literals)
    # With the name, since two tests that are `unique` are not the same one moved.
    text = documents.text_of([name.partition(".")[2], *tests])
    return TextDefinition(name, "case", text.encode(errors="replace"), uses)


def _strings(value: object, key: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Yields each key in a test, with the text that it holds."""
    if isinstance(value, dict):
        for name, inner in value.items():
            if depth > 1 or name not in _DBT_KEYS:
                yield from _strings(inner, str(name), depth + 1)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _strings(inner, key, depth)
    else:
        yield key, value if isinstance(value, str) and key and key != "input" else ""

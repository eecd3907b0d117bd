"""The detector that reads syntax trees: of code, of SQL, and of SQL in code or in a document."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import PurePosixPath
from typing import TypeVar, cast

from tree_sitter import Node, Query, QueryCursor

from snowpr.languages.markdown import fenced
from snowpr.languages.queried import QueriedLanguage
from snowpr.languages.registry import load_languages
from snowpr.languages.syntax import captures, text_of
from snowpr.records.rubric import Concern
from snowpr.rubrics.submission import Submission, Written
from snowpr.storage.data import Data

T = TypeVar("T")

SQL = "sql"
_PREDICATE = re.compile(r"\(\s*#([\w-]+[?!]?)")
_KNOWN = re.compile(r"(any-)?(not-)?(eq|match)\?|(not-)?any-of\?")
_QUOTES = re.compile(r"""\A\w*#*("{3}|'{3}|["'`])(.*)\1#*\Z""", re.S)


class Structures:
    def __init__(self, data: Data) -> None:
        self._languages = [x for x in load_languages(data) if isinstance(x, QueriedLanguage)]
        self._by_ending = {end[1:]: one for one in self._languages for end in one.suffixes}
        self._by_ending |= {one.name: one for one in reversed(self._languages)}

    def require_valid(self, language: str, query: str) -> None:
        """Raises ValueError."""
        if language == SQL:
            from snowpr.rubrics import sql

            sql.compiled(query)
        elif own := [one for one in self._languages if one.name == language]:
            # tree-sitter would pass over it, and match everything.
            for name in (x for x in _PREDICATE.findall(query) if not _KNOWN.fullmatch(x)):
                raise ValueError(f"`#{name}` is no predicate. Use `#match?`, `#eq?` or `#any-of?`")
            if not all(_compiled(one, query).capture_count for one in own):
                raise ValueError("a query must capture its evidence, as in `(try_statement) @it`")
        else:
            names = ", ".join(sorted({SQL, *(one.name for one in self._languages)}))
            raise ValueError(f"`{language}` is none of {names}")

    def find(self, concern: Concern, submission: Submission) -> Iterator[tuple[str, str]]:
        """Each match that the base does not have, after its path."""
        for file in submission.files:
            for language, queries in concern.structure.items():
                search = self._in_sql if language == SQL else self._in_code
                for query in queries:
                    if not (found := [*search(file, language, query)]):
                        continue
                    old = Counter(map(_bare, search(file.before, language, query)))
                    new = Counter(map(_bare, found)) - old
                    yield from ((file.path, text) for text in found if _bare(text) in new)

    def _in_code(self, file: Written, language: str, query: str) -> Iterator[str]:
        for own, root in self._trees(file):
            matches = (
                QueryCursor(_compiled(own, query)).matches(root) if own.name == language else ()
            )
            for _, found in matches:
                nodes = [node for some in found.values() for node in some]
                if nodes and not any(map(_is_broken, nodes)):
                    yield max(map(text_of, nodes), key=len)

    def _in_sql(self, file: Written, _: str, query: str) -> Iterator[str]:
        from snowpr.rubrics import sql

        def scripts() -> Iterator[str]:
            yield from (text for ending, text in _parts(file) if ending == SQL)
            yield from (text for own, root in self._trees(file) for text in _strings(own, root))

        parsed = _once(file, SQL, lambda: [x for one in scripts() for x in sql.statements(one)])
        return (text for text, nodes in parsed if sql.matches(sql.compiled(query), nodes))

    def _trees(self, file: Written) -> list[tuple[QueriedLanguage, Node]]:
        def parse() -> Iterator[tuple[QueriedLanguage, Node]]:
            for ending, text in _parts(file):
                if own := self._by_ending.get(ending):
                    yield own, own.syntax.grammar.parse(text.encode(errors="replace")).root_node

        return _once(file, "code", lambda: [*parse()])


structures = cache(Structures)


@cache
def _compiled(language: QueriedLanguage, query: str) -> Query:
    return Query(language.syntax.grammar.language, query)


def _bare(text: str) -> str:
    return "".join(text.split())


def _once(file: Written, key: str, make: Callable[[], T]) -> T:
    if key not in file.parsed:
        file.parsed[key] = make()
    return cast(T, file.parsed[key])


def _parts(file: Written) -> Iterator[tuple[str, str]]:
    ending = PurePosixPath(file.path).suffix.lower()[1:]
    yield from fenced(file.text) if ending in ("md", "markdown") else [(ending, file.text)]


def _is_broken(node: Node) -> bool:
    """A parser makes something of any heap of keywords."""
    return node.has_error or bool(node.parent and node.parent.is_error)


def _strings(language: QueriedLanguage, root: Node) -> Iterator[str]:
    """Those that are joined come as one. One that stands alone, like a docstring, does nothing."""
    literals = captures(language.syntax.grammar.literals, root).get("literal", [])
    source, whole, end = root.text or b"", "", 0
    for node in sorted(literals, key=lambda one: one.byte_range):
        if node.start_byte < end or (node.parent and node.parent.type == "expression_statement"):
            continue
        between = source[max(end - root.start_byte, 0) : node.start_byte - root.start_byte]
        if between.strip(b" \r\n\t+\\"):
            yield whole
            whole = ""
        inner = _QUOTES.sub(r"\2", text_of(node))
        whole += inner.replace("\\n", "\n").replace("\\'", "'").replace('\\"', '"')
        end = node.end_byte
    yield whole

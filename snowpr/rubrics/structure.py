"""The detector that queries syntax trees: of code, of SQL, and of SQL in code or Markdown."""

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
from snowpr.rubrics.submission import Submission, SubmittedFile
from snowpr.storage.data import DataFiles

T = TypeVar("T")

SQL = "sql"
_PREDICATE = re.compile(r"\(\s*#([\w-]+[?!]?)")
_KNOWN_PREDICATE = re.compile(r"(any-)?(not-)?(eq|match)\?|(not-)?any-of\?")
_QUOTES = re.compile(r"""\A\w*#*("{3}|'{3}|["'`])(.*)\1#*\Z""", re.S)


class StructureDetector:
    def __init__(self, data: DataFiles) -> None:
        self._languages = [
            language for language in load_languages(data) if isinstance(language, QueriedLanguage)
        ]
        self._by_suffix = {
            suffix[1:]: language for language in self._languages for suffix in language.suffixes
        }
        self._by_suffix |= {language.name: language for language in reversed(self._languages)}

    def require_valid(self, language: str, query: str) -> None:
        """Raises ValueError, with a message for the user, unless the query is valid."""
        if language == SQL:
            from snowpr.rubrics import sql

            sql.compile_query(query)
        elif grammars := [known for known in self._languages if known.name == language]:
            # tree-sitter would ignore an unknown predicate, and so match everything.
            for name in (
                name for name in _PREDICATE.findall(query) if not _KNOWN_PREDICATE.fullmatch(name)
            ):
                raise ValueError(f"`#{name}` is no predicate. Use `#match?`, `#eq?` or `#any-of?`")
            if not all(_compile(known, query).capture_count for known in grammars):
                raise ValueError("a query must capture its evidence, as in `(try_statement) @it`")
        else:
            names = ", ".join(sorted({SQL, *(known.name for known in self._languages)}))
            raise ValueError(f"`{language}` is none of {names}")

    def find(self, concern: Concern, submission: Submission) -> Iterator[tuple[str, str]]:
        """Yields the path and text of each match that the base does not have."""
        for file in submission.files:
            for language, queries in concern.structure.items():
                search = self._in_sql if language == SQL else self._in_code
                for query in queries:
                    if not (found := [*search(file, language, query)]):
                        continue
                    old = Counter(map(_without_spaces, search(file.before, language, query)))
                    new = Counter(map(_without_spaces, found)) - old
                    yield from ((file.path, text) for text in found if _without_spaces(text) in new)

    def _in_code(self, file: SubmittedFile, language: str, query: str) -> Iterator[str]:
        for block_language, root in self._trees(file):
            matches = (
                QueryCursor(_compile(block_language, query)).matches(root)
                if block_language.name == language
                else ()
            )
            for _, captured in matches:
                nodes = [node for group in captured.values() for node in group]
                if nodes and not any(map(_is_broken, nodes)):
                    yield max(map(text_of, nodes), key=len)

    def _in_sql(self, file: SubmittedFile, _: str, query: str) -> Iterator[str]:
        from snowpr.rubrics import sql

        def scripts() -> Iterator[str]:
            yield from (text for suffix, text in _code_blocks(file) if suffix == SQL)
            yield from (
                text for language, root in self._trees(file) for text in _strings(language, root)
            )

        parsed = _cached_parse(
            file,
            SQL,
            lambda: [statement for script in scripts() for statement in sql.statements(script)],
        )
        return (text for text, nodes in parsed if sql.any_match(sql.compile_query(query), nodes))

    def _trees(self, file: SubmittedFile) -> list[tuple[QueriedLanguage, Node]]:
        def parse() -> Iterator[tuple[QueriedLanguage, Node]]:
            for suffix, text in _code_blocks(file):
                if language := self._by_suffix.get(suffix):
                    yield (
                        language,
                        language.syntax.grammar.parse(text.encode(errors="replace")).root_node,
                    )

        return _cached_parse(file, "code", lambda: [*parse()])


structure_detector = cache(StructureDetector)


@cache
def _compile(language: QueriedLanguage, query: str) -> Query:
    return Query(language.syntax.grammar.language, query)


def _without_spaces(text: str) -> str:
    return "".join(text.split())


def _cached_parse(file: SubmittedFile, key: str, make: Callable[[], T]) -> T:
    if key not in file.parsed:
        file.parsed[key] = make()
    return cast(T, file.parsed[key])


def _code_blocks(file: SubmittedFile) -> Iterator[tuple[str, str]]:
    """Yields the file's suffix and text or, for Markdown, those of each fenced block."""
    suffix = PurePosixPath(file.path).suffix.lower()[1:]
    yield from fenced(file.text) if suffix in ("md", "markdown") else [(suffix, file.text)]


def _is_broken(node: Node) -> bool:
    """Returns whether it lies in a syntax error. A parser finds nodes in any heap of keywords."""
    return node.has_error or bool(node.parent and node.parent.is_error)


def _strings(language: QueriedLanguage, root: Node) -> Iterator[str]:
    """Yields the string literals, with those that are concatenated as one.

    One that stands alone, like a docstring, does nothing and is skipped.
    """
    literals = captures(language.syntax.grammar.literals, root).get("literal", [])
    source, joined, end = root.text or b"", "", 0
    for node in sorted(literals, key=lambda literal: literal.byte_range):
        if node.start_byte < end or (node.parent and node.parent.type == "expression_statement"):
            continue
        between = source[max(end - root.start_byte, 0) : node.start_byte - root.start_byte]
        if between.strip(b" \r\n\t+\\"):
            yield joined
            joined = ""
        inner = _QUOTES.sub(r"\2", text_of(node))
        joined += inner.replace("\\n", "\n").replace("\\'", "'").replace('\\"', '"')
        end = node.end_byte
    yield joined

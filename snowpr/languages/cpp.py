"""C and C++. Cases are found by scanning, since one unknown macro can hide them from the grammar.

The rest of the file goes to the grammar, for its fixtures, helpers and tables. In 29 of
googletest's test files, tree-sitter alone delimited 3 of 2,135 cases differently, and took 0.28 s
of CPU time against 0.19 s.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from tree_sitter import Node

from snowpr.languages import Definition, Excerpts, Kind
from snowpr.languages.definition import SyntaxDefinition, unquote
from snowpr.languages.queried import QueriedLanguage

_STRING = rb'"(?:[^"\\\n]|\\.)*"'
_COMMENT = rb"//[^\n]*|/\*.*?(?:\*/|\Z)"
# Each choice starts with a fixed character, which lets the search skip all else at C speed.
_TOKEN = re.compile(
    rb"[{}()]|\n[ \t]*(?:(?:namespace[\w: ]*\{ *)?(?P<macro>[A-Z][A-Z0-9_]+)(?=\s*\()"
    rb"|\#[ \t]*define(?:[^\n\\]|\\\r?\n|\\)*)"
    rb'|"(?<=R")(?P<fence>\w*)\(.*?\)(?P=fence)"|'
    + _STRING
    + rb"|'(?<![0-9a-fA-F]')(?:[^'\\\n]|\\.){1,8}'|"
    + _COMMENT,
    re.S,
)
_BRACE = re.compile(_TOKEN.pattern.replace(b"[{}()]", b"[{}]", 1), re.S)
_BODY_START = re.compile(rb"(?:\s|" + _COMMENT + rb"|\w+(?:\([^()]*\))?(?=\s)){0,40}+\{", re.S)
_ARGUMENT = re.compile(rb"(?P<skip>" + _COMMENT + rb")|" + _STRING + rb"|[\w:]+", re.S)
_IGNORED = re.compile(_COMMENT + rb"|\#include[^\n]*|\busing [\w:]+;|\s+", re.S)
_WORD = re.compile(rb"(?P<skip>" + _COMMENT + rb")|" + _STRING + rb"|\w+|\S", re.S)


class CppDefinition(SyntaxDefinition):
    @property
    def private(self) -> bool:
        """In a class, `static` hides nothing."""
        return not self.owner and super().private


@dataclass
class MacroDefinition(SyntaxDefinition):
    """A macro call that declares a case, or a list of parameters for a suite's cases."""

    content: bytes

    @property
    def implicit(self) -> bool:
        return self.kind == "value"

    @property
    def signature(self) -> str:
        return self.name

    @cached_property
    def nodes(self) -> list[Node]:
        wrapped = b"void f() " + (self.content if self.kind == "case" else b"{f%s;}" % self.content)
        return [self.syntax.grammar.parse(wrapped).root_node]

    def _tokens(self) -> Iterator[object]:
        yield "DISABLED_" in self.name
        yield from (word[0] for word in _WORD.finditer(self.content) if not word["skip"])


class Cpp(QueriedLanguage):
    definition_class = CppDefinition

    def versions(self, old: bytes, new: bytes) -> tuple[Sequence[Definition], Sequence[Definition]]:
        (old_cases, old_rest), (new_cases, new_rest) = self._scan(old), self._scan(new)
        before, after = super().versions(old_rest, new_rest)
        return [*before, *old_cases], [*after, *new_cases]

    def differing(self, old: bytes, new: bytes) -> Excerpts | None:
        """Gives excerpts only for edits to cases. Other code may not parse once it is cut out."""
        excerpts = super().differing(old, new)
        if excerpts is None or excerpts.signatures is not None:
            return excerpts
        before, after = (
            _IGNORED.sub(b"", self._scan(text)[1]) for text in (excerpts.old, excerpts.new)
        )
        return excerpts if before == after else None

    def _scan(self, source: bytes) -> tuple[list[MacroDefinition], bytes]:
        """Returns the macros that declare cases or parameters, and the file without them."""
        source = b"\n" + source
        macros, rest, rest_start, position = [], [], 0, 0
        while token := _BRACE.search(source, position):
            position = token.end()
            if not token["macro"] or not (kind := self._macro_kind(token["macro"].decode())):
                continue
            start, opening = token.start("macro"), source.index(b"(", position)
            end = arguments_end = self._end_of_brackets(source, opening, _TOKEN, b"()")
            if kind == "case":
                if not (brace := _BODY_START.match(source, arguments_end)):
                    continue
                end = self._end_of_brackets(source, brace.end() - 1, _BRACE, b"{}")
            owner, name = _suite_and_name(kind, source[opening:arguments_end])
            if token["macro"] == b"TYPED_TEST_SUITE":
                owner, name = name, token["macro"].decode()
            content = source[arguments_end if kind == "case" else opening : end]
            macros.append(
                MacroDefinition(self.syntax, {}, owner, name, kind, source[start:end], content)
            )
            rest.append(source[rest_start:start].rstrip())
            rest_start = position = end
        return macros, b"".join([*rest, source[rest_start:]])

    def _macro_kind(self, macro: str) -> Kind | None:
        if macro not in self._macro_kinds:
            self._macro_kinds[macro] = None
            if any(fnmatchcase(macro, pattern) for pattern in self.conventions.case_classes):
                self._macro_kinds[macro] = "value"
            elif any(fnmatchcase(macro, pattern) for pattern in self.conventions.case_functions):
                self._macro_kinds[macro] = "case"
        return self._macro_kinds[macro]

    @cached_property
    def _macro_kinds(self) -> dict[str, Kind | None]:
        return {}

    def _end_of_brackets(
        self, source: bytes, start: int, tokens: re.Pattern[bytes], pair: bytes
    ) -> int:
        """Returns the offset just past the bracket that closes the one at `start`."""
        depth = 0
        for token in tokens.finditer(source, start):
            first = source[token.start()]
            if first in pair:
                depth += 1 if first == pair[0] else -1
                if depth == 0:
                    return token.end()
            elif token["macro"]:
                depth += token[0].count(pair[:1])
                # Two branches of an #if may each open a brace. The next case ends this one.
                at_margin = token.start("macro") == token.start() + 1
                if at_margin and self._macro_kind(token["macro"].decode()) == "case":
                    return token.start()
        return len(source)


def _suite_and_name(kind: Kind, arguments: bytes) -> tuple[str, str]:
    """Returns the suite and the case's name, from googletest's two words or Catch2's string."""
    tokens = (token[0] for token in _ARGUMENT.finditer(arguments) if not token["skip"])
    words = [word.decode(errors="replace") for word in tokens][:3] or ["unnamed"]
    if kind == "value":
        return words[1] if words[1:] else "", words[0]
    for position, word in enumerate(words[:2]):
        if word.startswith('"'):
            return words[0] if position else "", unquote(word)
    return (words[0], words[1]) if words[1:] else ("", words[0])

"""C and C++. Cases are found by scanning, since one unknown macro can hide them from the grammar.

What remains of the file goes to the grammar, for its fixtures, helpers and tables.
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
_OPENS = re.compile(rb"(?:\s|" + _COMMENT + rb"|\w+(?:\([^()]*\))?(?=\s)){0,40}+\{", re.S)
_ARGUMENT = re.compile(rb"(?P<skip>" + _COMMENT + rb")|" + _STRING + rb"|[\w:]+", re.S)
_IDLE = re.compile(_COMMENT + rb"|\#include[^\n]*|\busing [\w:]+;|\s+", re.S)
_WORD = re.compile(rb"(?P<skip>" + _COMMENT + rb")|" + _STRING + rb"|\w+|\S", re.S)


@dataclass
class MacroDefinition(SyntaxDefinition):
    """A case, or a list of parameters for a suite's cases."""

    content: bytes

    @property
    def implicit(self) -> bool:
        return self.kind == "value"

    @property
    def signature(self) -> str:
        return self.name

    @cached_property
    def _nodes(self) -> list[Node]:
        wrapped = b"void f() " + (self.content if self.kind == "case" else b"{f%s;}" % self.content)
        return [self.syntax.grammar.parse(wrapped).root_node]

    def _tokens(self) -> Iterator[object]:
        yield "DISABLED_" in self.name
        yield from (word[0] for word in _WORD.finditer(self.content) if not word["skip"])


class Cpp(QueriedLanguage):
    def versions(self, old: bytes, new: bytes) -> tuple[Sequence[Definition], Sequence[Definition]]:
        (old_cases, old_rest), (new_cases, new_rest) = self._scan(old), self._scan(new)
        before, after = super().versions(old_rest, new_rest)
        return [*before, *old_cases], [*after, *new_cases]

    def differing(self, old: bytes, new: bytes) -> Excerpts | None:
        """An edit to anything but cases needs the whole file: cut out, it may not parse."""
        found = super().differing(old, new)
        if found is None or found.heads is not None:
            return found
        before, after = (_IDLE.sub(b"", self._scan(one)[1]) for one in (found.old, found.new))
        return found if before == after else None

    def _scan(self, source: bytes) -> tuple[list[MacroDefinition], bytes]:
        source = b"\n" + source
        found, rest, kept_to, position = [], [], 0, 0
        while token := _BRACE.search(source, position):
            position = token.end()
            if not token["macro"] or not (kind := self._macro_kind(token["macro"].decode())):
                continue
            start, opens = token.start("macro"), source.index(b"(", position)
            end = closed = self._closing(source, opens, _TOKEN, b"()")
            if kind == "case":
                if not (brace := _OPENS.match(source, closed)):
                    continue
                end = self._closing(source, brace.end() - 1, _BRACE, b"{}")
            owner, name = _names(kind, source[opens:closed])
            if token["macro"] == b"TYPED_TEST_SUITE":
                owner, name = name, token["macro"].decode()
            content = source[closed if kind == "case" else opens : end]
            found.append(
                MacroDefinition(self.syntax, {}, owner, name, kind, source[start:end], content)
            )
            rest.append(source[kept_to:start].rstrip())
            kept_to = position = end
        return found, b"".join([*rest, source[kept_to:]])

    def _macro_kind(self, macro: str) -> Kind | None:
        if macro not in self._kinds:
            self._kinds[macro] = None
            if any(fnmatchcase(macro, pattern) for pattern in self.conventions.case_classes):
                self._kinds[macro] = "value"
            elif any(fnmatchcase(macro, pattern) for pattern in self.conventions.case_functions):
                self._kinds[macro] = "case"
        return self._kinds[macro]

    @cached_property
    def _kinds(self) -> dict[str, Kind | None]:
        return {}

    def _closing(self, source: bytes, start: int, tokens: re.Pattern[bytes], pair: bytes) -> int:
        """Just past the bracket that closes the one at `start`."""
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


def _names(kind: Kind, arguments: bytes) -> tuple[str, str]:
    """The suite and the name, from googletest's two words or Catch2's string."""
    found = (one[0] for one in _ARGUMENT.finditer(arguments) if not one["skip"])
    words = [word.decode(errors="replace") for word in found][:3] or ["unnamed"]
    if kind == "value":
        return words[1:2][0] if words[1:] else "", words[0]
    for position, word in enumerate(words[:2]):
        if word.startswith('"'):
            return words[0] if position else "", unquote(word)
    return (words[0], words[1]) if words[1:] else ("", words[0])

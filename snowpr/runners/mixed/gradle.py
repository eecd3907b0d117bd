"""Gradle's build scripts, in Groovy or Kotlin. A statement's first words tell its side.

A regex finds the statements, since no dependency of ours parses Groovy or Kotlin. Only strings,
comments and brackets matter for that.
"""

import re
from collections.abc import Iterator

from snowpr.languages.layout import Matcher
from snowpr.runners.mixed import NAMES_TESTS
from snowpr.runners.mixed.items import Block, Item, Itemised, Outline, Scope

_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?\*/)|\"\"\".*?\"\"\"|'''.*?'''"""
    r"""|"(?:\\.|\$\{[^{}\n]*\}|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
    # A line goes on after a comma or an operator, and before a dot or a brace.
    r"|[,+=]\s+|\s+(?=[.{]|else\b)|[^\s(){}\[\];,+=/\"']+|[^ \t\r]",
    re.S,
)
_BLOCK_START = re.compile(
    r"(buildscript|ext|dependencies|subprojects|allprojects|tasks|sourceSets|(project|configure)\s*\(.*\))\s*\{"
)
_HEAD = re.compile(r"""tasks\.[^{\n]*|(task|val|named|register|withType)\b[^{\n]*|[\w."']+""")
_PACKAGE = re.compile(r"""(?:api|implementation|compileOnly|runtimeOnly)\W+([\w.-]+:[^"']+)""")
_PIN = re.compile(r"""(?:ext\.|def |va[lr] )?([\w.-]+) *= *["']?\d+\.\w""")
_DEEPEST = 10


class Gradle(Itemised):
    def outline(self, text: str, is_test: Matcher) -> Outline:
        outline = Outline(text)
        try:
            outline.items += _items(outline, 0, len(text), ())
        except ValueError:
            return Outline(text)
        return outline

    def packages(self, content: bytes) -> set[str]:
        return set(_PACKAGE.findall(self.production(bool, content)))


class Properties(Itemised):
    """gradle.properties. It has no test side, so only its versions matter."""

    def outline(self, text: str, is_test: Matcher) -> Outline:
        items = []
        for line in re.finditer(r"(?m)^([\w.-]+) *=.*", text):
            is_pin = bool(_PIN.match(line[0])) and _is_library(line[1])
            items.append(Item((), *line.span(), is_test=False, key=line[1], is_pin=is_pin))
        return Outline(text, items, {(): len(text)})

    def merge(
        self, is_test: Matcher, production: bytes | None, tests: bytes | None
    ) -> bytes | None:
        return production

    def packages(self, content: bytes) -> set[str]:
        return set()


def _items(outline: Outline, start: int, end: int, scope: Scope) -> Iterator[Item]:
    outline.ends[scope], text = end, outline.text
    for first, last in _statements(text, start, end):
        opening = _BLOCK_START.match(text, first, last)
        if opening and text[last - 1] == "}" and len(scope) < _DEEPEST:
            block = Block(" ".join(opening[1].split()) + " {", "}")
            yield from _items(outline, opening.end(), last - 1, (*scope, block))
        elif pin := _PIN.match(text, first, last):
            yield Item(scope, first, last, is_test=False, key=pin[1], is_pin=_is_library(pin[1]))
        else:
            head = _HEAD.match(text, first, last)
            yield Item(scope, first, last, bool(head and NAMES_TESTS.search(head[0])))


def _is_library(name: str) -> bool:
    return name != "version" and not name.endswith("Compatibility")


def _statements(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yields where each statement starts and ends."""
    first, last, depth = None, 0, 0
    for token in _TOKEN.finditer(text, start, end):
        if token[0] in ("\n", ";") and not depth:
            if first is not None:
                yield first, last
            first = None
        elif token[0].strip() and not token["comment"]:
            depth += (token[0] in ("(", "{", "[")) - (token[0] in (")", "}", "]"))
            first, last = token.start() if first is None else first, token.end()
    if depth:
        raise ValueError("The brackets do not match.")
    if first is not None:
        yield first, last

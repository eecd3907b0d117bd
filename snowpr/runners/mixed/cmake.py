"""CMakeLists.txt. A command is on the test side if it declares, names or extends a test."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from snowpr.languages.layout import Matcher
from snowpr.runners.mixed import NAMES_TESTS
from snowpr.runners.mixed.items import Item, Itemised, Outline, text_of

_TOKEN = re.compile(r'#?\[(=*)\[.*?\]\1\]|#[^\n]*|"(?:\\.|[^"\\])*"|[()]|[^\s()#"]+', re.S)
_OPENERS = ("if", "foreach", "while", "function", "macro", "block")
_PACKAGE = re.compile(r"(?i)\b(?:find_package|FetchContent_Declare)\s*\(\s*(\w+)")
_LIBRARY = re.compile(r"(?i)\badd_library\s*\(\s*([\w:.+-]+)")


@dataclass(frozen=True)
class Call:
    name: str
    arguments: list[str]
    start: int
    end: int


class CMake(Itemised):
    def outline(self, text: str, is_test: Matcher) -> Outline:
        try:
            statements = list(_statements(text))
        except ValueError:
            return Outline(text)
        programs = {
            one.arguments[0]
            for calls in statements
            for one in calls
            if one.name == "add_executable" and one.arguments and _names_file(one, is_test)
        }

        def serves_tests(call: Call) -> bool:
            first = "".join(call.arguments[:1])
            if call.name == "project" or call.name.startswith("cmake_"):
                return False
            if call.name == "add_subdirectory" and is_test(f"{first}/x"):
                return True
            return first in programs or bool(NAMES_TESTS.search(f"{call.name} {first}"))

        items = []
        for head, *rest in statements:
            # A block goes whole: by its condition, or by everything in it.
            inside = [one for one in rest if not one.name.startswith((*_OPENERS, "else", "end"))]
            is_for_tests = serves_tests(head) or bool(inside and all(map(serves_tests, inside)))
            if head.name == "if" and head.arguments[:1] != ["NOT"]:
                is_for_tests = is_for_tests or any(map(NAMES_TESTS.search, head.arguments))
            items.append(Item((), head.start, [head, *rest][-1].end, is_for_tests))
        return Outline(text, items, {(): len(text)})

    def packages(self, content: bytes) -> set[str]:
        return set(_PACKAGE.findall(self.production(lambda path: False, content)))


def libraries(content: bytes) -> set[str]:
    return set(_LIBRARY.findall(text_of(content)))


def _names_file(call: Call, is_test: Matcher) -> bool:
    files = (re.sub(r"^\$\{\w+_DIR\}/", "", one) for one in call.arguments[1:])
    return any(is_test(one) or (one[:1] == "$" and NAMES_TESTS.search(one)) for one in files)


def _statements(text: str) -> Iterator[list[Call]]:
    calls, depth = [], 0
    for call in _calls(text):
        calls.append(call)
        depth += (call.name in _OPENERS) - (call.name in (f"end{one}" for one in _OPENERS))
        if not depth:
            yield calls
            calls = []
    if calls:
        raise ValueError("A block does not end.")


def _calls(text: str) -> Iterator[Call]:
    words: list[str] = []
    start = depth = 0
    for token in _TOKEN.finditer(text, text.startswith("\ufeff")):
        if token[0] == "(":
            depth += 1
        elif token[0] == ")":
            depth -= 1
            if words and not depth:
                yield Call(words[0].lower(), words[1:], start, token.end())
                words = []
        elif token[0][0] != "#":
            start = start if words else token.start()
            words.append(token[0].strip('"'))
    if words or depth:
        raise ValueError("A command does not end.")

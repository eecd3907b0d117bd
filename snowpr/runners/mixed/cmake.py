"""CMakeLists.txt. A command is on the test side if it declares, names or extends a test."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from snowpr.languages.layout import Matcher
from snowpr.runners.mixed import NAMES_TESTS
from snowpr.runners.mixed.items import Block, Item, Itemised, Outline, Place, text_of

_TOKEN = re.compile(r'#?\[(=*)\[.*?\]\1\]|#[^\n]*|"(?:\\.|[^"\\])*"|[()]|[^\s()#"]+', re.S)
_OPENERS = ("if", "foreach", "while", "function", "macro", "block")
_WITH_VERB = ("list", "file")
_DEEPEST = 10
_PACKAGE = re.compile(r"(?i)\b(?:find_package|FetchContent_Declare)\s*\(\s*(\w+)")
_LIBRARY = re.compile(r"(?i)\badd_library\s*\(\s*([\w:.+-]+)")


@dataclass(frozen=True)
class Call:
    name: str
    arguments: list[str]
    start: int
    end: int

    @property
    def subject(self) -> str:
        """The target or variable that it is about."""
        return "".join(self.arguments[self.name in _WITH_VERB :][:1])


class CMake(Itemised):
    def outline(self, text: str, is_test: Matcher) -> Outline:
        outline = Outline(text, ends={(): len(text)})
        try:
            calls = list(_calls(text))
            outline.items += _items(outline, calls, _test_names(calls, is_test), is_test, ())
        except ValueError:
            return Outline(text)
        return outline

    def packages(self, content: bytes) -> set[str]:
        return set(_PACKAGE.findall(self.production(lambda path: False, content)))


def libraries(content: bytes) -> set[str]:
    return set(_LIBRARY.findall(text_of(content)))


def _items(
    outline: Outline, calls: list[Call], names: set[str], is_test: Matcher, place: Place
) -> Iterator[Item]:
    def serves_tests(call: Call) -> bool:
        if call.name == "project" or call.name.startswith("cmake_"):
            return False
        if call.name == "add_subdirectory" and is_test(f"{call.subject}/x"):
            return True
        return call.subject in names or bool(NAMES_TESTS.search(f"{call.name} {call.subject}"))

    for head, *rest in _statements(calls):
        inside = [one for one in rest if not one.name.startswith((*_OPENERS, "else", "end"))]
        is_for_tests = serves_tests(head) or bool(inside and all(map(serves_tests, inside)))
        if head.name == "if" and head.arguments[:1] != ["NOT"]:
            is_for_tests = is_for_tests or any(map(NAMES_TESTS.search, head.arguments))
        if head.name == "if" and not is_for_tests and len(place) < _DEEPEST:
            # A later branch is a place inside the one before, which is how it would be written.
            inner = (*place, Block(outline.text[head.start : head.end], "endif()"))
            for statement in _statements(rest[:-1]):
                if statement[0].name.startswith("else"):
                    outline.ends.setdefault(inner, statement[0].start)
                    inner = (*inner, Block(outline.text[statement[0].start : statement[0].end], ""))
                else:
                    yield from _items(outline, statement, names, is_test, inner)
            outline.ends.setdefault(inner, rest[-1].start)
        else:
            yield Item(place, head.start, [head, *rest][-1].end, is_for_tests)


def _test_names(calls: list[Call], is_test: Matcher) -> set[str]:
    """The programs that have a test source, and the variables that have nothing else."""
    names: set[str] = set()

    def is_source(word: str) -> bool:
        if variable := re.fullmatch(r"\$\{(\w+)\}", word):
            return variable[1] in names or bool(NAMES_TESTS.search(word))
        return is_test(re.sub(r"^\$\{\w+_DIR\}/", "", word))

    for call in calls:
        sources = [*map(is_source, call.arguments[1 + (call.name in _WITH_VERB) :])]
        is_list = call.name in ("set", *_WITH_VERB) and all(sources)
        if any(sources) and (is_list or call.name == "add_executable"):
            names.add(call.subject)
    return names


def _statements(calls: list[Call]) -> Iterator[list[Call]]:
    """A command, or a block of them."""
    statement, depth = [], 0
    for call in calls:
        statement.append(call)
        depth += (call.name in _OPENERS) - (call.name in (f"end{one}" for one in _OPENERS))
        if not depth:
            yield statement
            statement = []
    if statement:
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

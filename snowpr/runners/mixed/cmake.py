"""CMakeLists.txt. A command is on the test side if it declares, names or extends a test.

The file is cut into commands with a regex, since no dependency of ours parses CMake. `shlex` knows
neither its bracket arguments nor where a token stands.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from snowpr.languages.layout import Matcher
from snowpr.runners.mixed import NAMES_TESTS
from snowpr.runners.mixed.items import Block, Item, Itemised, Outline, Scope, text_of

_TOKEN = re.compile(r'#?\[(=*)\[.*?\]\1\]|#[^\n]*|"(?:\\.|[^"\\])*"|[()]|[^\s()#"]+', re.S)
_OPENERS = ("if", "foreach", "while", "function", "macro", "block")
_CONTROL_FLOW = (*_OPENERS, "else", "end")
_HAS_SUBCOMMAND = ("list", "file")
_DEEPEST = 10
_PACKAGE = re.compile(r"(?i)\b(?:find_package|FetchContent_Declare)\s*\(\s*(\w+)")
_LIBRARY = re.compile(r"(?i)\badd_library\s*\(\s*([\w:.+-]+)")


@dataclass(frozen=True)
class Command:
    name: str
    arguments: list[str]
    start: int
    end: int

    @property
    def subject(self) -> str:
        """The target or variable that the command is about."""
        return "".join(self.operands[:1])

    @property
    def operands(self) -> list[str]:
        """The arguments after the subcommand, which is `APPEND` in `list(APPEND ...)`."""
        return self.arguments[1:] if self.name in _HAS_SUBCOMMAND else self.arguments


class CMake(Itemised):
    def outline(self, text: str, is_test: Matcher) -> Outline:
        outline = Outline(text, ends={(): len(text)})
        try:
            commands = list(_commands(text))
            outline.items += _items(outline, commands, _test_names(commands, is_test), is_test, ())
        except ValueError:
            return Outline(text)
        return outline

    def packages(self, content: bytes) -> set[str]:
        return set(_PACKAGE.findall(self.production(lambda path: False, content)))


def libraries(content: bytes) -> set[str]:
    return set(_LIBRARY.findall(text_of(content)))


def _items(
    outline: Outline, commands: list[Command], names: set[str], is_test: Matcher, scope: Scope
) -> Iterator[Item]:
    def serves_tests(command: Command) -> bool:
        if command.name == "project" or command.name.startswith("cmake_"):
            return False
        if command.name == "add_subdirectory" and is_test(f"{command.subject}/x"):
            return True
        words = f"{command.name} {command.subject}"
        return command.subject in names or bool(NAMES_TESTS.search(words))

    for head, *rest in _statements(commands):
        inside = [command for command in rest if not command.name.startswith(_CONTROL_FLOW)]
        is_for_tests = serves_tests(head) or bool(inside and all(map(serves_tests, inside)))
        if head.name == "if" and head.arguments[:1] != ["NOT"]:
            is_for_tests = is_for_tests or any(map(NAMES_TESTS.search, head.arguments))
        if head.name == "if" and not is_for_tests and len(scope) < _DEEPEST:
            # A later branch counts as a block inside the one before, which is how it is written.
            inner = (*scope, Block(outline.text[head.start : head.end], "endif()"))
            for statement in _statements(rest[:-1]):
                if statement[0].name.startswith("else"):
                    outline.ends.setdefault(inner, statement[0].start)
                    inner = (*inner, Block(outline.text[statement[0].start : statement[0].end], ""))
                else:
                    yield from _items(outline, statement, names, is_test, inner)
            outline.ends.setdefault(inner, rest[-1].start)
        else:
            yield Item(scope, head.start, [head, *rest][-1].end, is_for_tests)


def _test_names(commands: list[Command], is_test: Matcher) -> set[str]:
    """Returns the programs that have a test source, and the variables that hold only such."""
    names: set[str] = set()

    def is_source(word: str) -> bool:
        if variable := re.fullmatch(r"\$\{(\w+)\}", word):
            return variable[1] in names or bool(NAMES_TESTS.search(word))
        return is_test(re.sub(r"^\$\{\w+_DIR\}/", "", word))

    for command in commands:
        sources = [*map(is_source, command.operands[1:])]
        is_list = command.name in ("set", *_HAS_SUBCOMMAND) and all(sources)
        if any(sources) and (is_list or command.name == "add_executable"):
            names.add(command.subject)
    return names


def _statements(commands: list[Command]) -> Iterator[list[Command]]:
    """Yields each top-level statement, which is one command or a block of them."""
    statement, depth = [], 0
    for command in commands:
        statement.append(command)
        depth += (command.name in _OPENERS) - (command.name in (f"end{name}" for name in _OPENERS))
        if not depth:
            yield statement
            statement = []
    if statement:
        raise ValueError("A block does not end.")


def _commands(text: str) -> Iterator[Command]:
    words: list[str] = []
    start = depth = 0
    for token in _TOKEN.finditer(text, text.startswith("\ufeff")):
        if token[0] == "(":
            depth += 1
        elif token[0] == ")":
            depth -= 1
            if words and not depth:
                yield Command(words[0].lower(), words[1:], start, token.end())
                words = []
        elif token[0][0] != "#":
            start = start if words else token.start()
            words.append(token[0].strip('"'))
    if words or depth:
        raise ValueError("A command does not end.")

"""Cuts a case down to an example: one call with its set-up, and what must hold after it."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from tree_sitter import Node

from snowpr.languages import FileEdit, InlineTests
from snowpr.languages.definition import SyntaxDefinition
from snowpr.languages.statements import Statement, body_of, descendants, literals, shown
from snowpr.languages.syntax import text_of
from snowpr.languages.tables import (
    Table,
    best_row,
    declared_tables,
    enclosing_tables,
    googletest_table,
    loop_table,
)
from snowpr.records.suite import Case, Cases
from snowpr.storage.files import decode

_MOST_ASSERTING_LINES = 6
_MOST_CASES = 40
_FEW_CASES = 3
_SUBTEST = re.compile(r"(?:await )?\w+\.(?:Run|test)\(|with self\.subTest\(")
_HOLDS_A_RESULT = re.compile(r"(?i)[\w .]*(expect|want)")
_NO_ERROR = re.compile(
    r"if (.*; )?err != nil|[\w.]*(?i:no_?err)|.*(exit_|return)code == 0|assert not \w+\.exception"
)
_IDLE = re.compile(r"\w+\.(Parallel|Helper)\(\)|(\w+) := \2|pass")
_STORES = re.compile(r"\*|\w+[.\[]|(if|for|while|with|try)\b")
_PYTEST_FIXTURES = re.compile(
    r"self|monkeypatch|request|recwarn|tmp(_path|dir)\w*|cap(sys|fd|log)\w*"
)


@dataclass(frozen=True)
class Example:
    """What one case does, cut down to its first new or failing assertion."""

    language: str
    context: Sequence[str]
    """The imports and the new helpers that it uses."""
    set_up: Sequence[Statement]
    assertions: Sequence[Statement]
    failure: str
    """The runner's message on the base, if it is about this part of the case."""
    borrowed: Sequence[str]
    """The names of the helpers that it uses and that the base has."""
    checked: Sequence[str]
    """The new assertions and rows that the base may fail, whether the example has them or not."""

    @property
    def code(self) -> str:
        body, was_block = "", False
        for part in (*self.set_up, *self.assertions):
            is_block = part.text.startswith(("@", "def ", "class ", "async def "))
            body += ("\n\n" if is_block or was_block else "\n") + part.text
            was_block = is_block
        return "\n\n".join([*self.context, body.lstrip("\n")])

    @property
    def expected(self) -> list[str]:
        """The literals that it compares with, and that it does not itself pass in."""
        compared = frozenset().union(*(part.words for part in self.assertions))
        passed = [word for part in self.set_up for word in part.words - part.locals]
        in_view = [part for part in self.set_up if part.locals & compared]
        holders = [part for part in in_view if _HOLDS_A_RESULT.match(part.text)] or [
            part for part in in_view if part.role == "parameter" and part.locals.isdisjoint(passed)
        ]
        inputs = "\0".join(
            one for part in self.set_up if part not in holders for one in part.literals
        )
        values = (text for part in (*holders, *self.assertions) for text in part.literals)
        return [text for text in dict.fromkeys(values) if text.strip() not in inputs]


def examples_of(
    files: Sequence[FileEdit], cases: Cases, about: Collection[str] = ()
) -> Iterator[tuple[Case, Example]]:
    """Yields the first new cases whose syntax shows what they do, each with its example."""
    paths = {case.source.path for case in cases.graded}
    shared = [CaseFile(file) for file in files if file.path not in paths]
    by_path = {file.path: CaseFile(file, shared) for file in files}
    messages = {symptom.id: symptom.message for symptom in cases.symptoms}
    for case in cases.new[:_MOST_CASES]:
        file = by_path.get(case.source.path)
        if file and (example := file.example(case, messages.get(case.id, ""), about)):
            yield case, example


def all_checked(files: Sequence[FileEdit], cases: Cases) -> tuple[str, ...]:
    """Returns the code of all that the new cases check, unless they are many or cannot be read."""
    parents = {case.id.rpartition("/")[0] for case in cases.new}
    cases = cases.replace(new=tuple(case for case in cases.new if case.id not in parents))
    found = [*examples_of(files, cases)] if len(cases.new) <= _FEW_CASES else []
    checked = (text for _, example in found for text in example.checked)
    return tuple(dict.fromkeys(checked)) if len(found) == len(cases.new) else ()


class CaseFile:
    """A file of hidden tests, from whose cases examples are taken."""

    def __init__(self, file: FileEdit, shared: Sequence["CaseFile"] = ()) -> None:
        """`shared` are the other edited files that may hold its helpers, such as conftest.py."""
        self._shared = shared
        self.edit, self.old = file, decode(file.old)
        self._squeezed_old = _squeezed(self.old)
        self.language = file.language.name if file.language else ""

    @cached_property
    def _definitions(self) -> list[SyntaxDefinition]:
        found = self.edit.language.definitions(self.edit.new) if self.edit.language else ()
        return [definition for definition in found if isinstance(definition, SyntaxDefinition)]

    @cached_property
    def _production(self) -> bytes:
        """The production code that the file holds beside its tests."""
        language = self.edit.language
        if isinstance(language, InlineTests) and b"cfg(test)" in self.edit.new:
            return language.sides(self.edit.new)[0]
        return b""

    @cached_property
    def _old_cases(self) -> dict[str, str]:
        found = self.edit.language.definitions(self.edit.old) if self.edit.language else ()
        return {case.name: decode(case.text) for case in found if case.kind == "case"}

    def example(self, case: Case, message: str = "", about: Collection[str] = ()) -> Example | None:
        """Returns a case's example, or None if its syntax does not show what it does.

        `message` is how it failed on the base. An assertion with a text of `about` comes first.
        """
        cases = [definition for definition in self._definitions if definition.kind == "case"]
        named = [definition for definition in cases if definition.name == case.source.name]
        inherited = case.source.name.rpartition(".")[2]
        named += [definition for definition in cases if definition.short_name == inherited]
        if not named or not named[0].nodes:
            return None
        definition = named[0]
        variant = case.id.rpartition(definition.short_name)[2]
        tables = list(self._tables(definition))
        if not all(tables) or (variant.startswith("[") and not tables):
            return None
        rows = (best_row(table, variant, message, self.old) for table in tables)
        cells = [cell for row in rows for cell in row.statements(self.language)]
        flat = _Body(self, definition, variant, message)
        body = [*cells, *flat.statements(body_of(definition.nodes[-1]))]
        stop = self._failed(body, message)
        earlier = _squeezed(self._old_cases.get(definition.name, ""))
        new = [part.text for part in body if part.asserts and _squeezed(part.text) not in earlier]
        chosen = _assertions(body, new, stop, about)
        if not (chosen := chosen or [part for part in body[-1:] if self._delegates(part)]):
            return None
        before = [*self._fixtures(definition), *body[: body.index(chosen[0])]]
        set_up = _needed(before, chosen)
        context, borrowed = self._helpers(definition, [*set_up, *chosen])
        given = [part.text for part in set_up if part.role == "parameter"]
        # What comes before the failure holds on the base, and a subtest is a case of its own.
        unmet = [part.text for part in body[body.index(stop) if stop else 0 :] if part.text in new]
        checked = [*unmet, *given, *([] if variant else flat.other_rows)] or [chosen[0].text]
        # A message that tells nothing is taken to be about the first new assertion.
        suspect = stop or next((part for part in body if part.text in new), chosen[0])
        failure = message if suspect in (*set_up, *chosen) else ""
        return Example(self.language, context, set_up, chosen, failure, borrowed, checked)

    def is_new(self, code: str) -> bool:
        return _squeezed(code) not in self._squeezed_old

    def lookup(self, name: str) -> Node | None:
        """Returns the code that defines a name in this file."""
        found = (one for one in self._definitions if one.short_name == name and one.nodes)
        return next((one.nodes[-1] for one in found if one.kind != "import"), None)

    def _failed(self, body: Sequence[Statement], message: str) -> Statement | None:
        """Returns the statement that a message is about, by its line or else by its values."""
        name = re.escape(self.edit.path.rpartition("/")[2])
        # Below other production code, as on the base, inline tests have other line numbers.
        lines = [] if self._production.strip() else re.findall(rf"\b{name}:(\d+)", message)
        if placed := [part for line in lines for part in body if int(line) in part.lines]:
            return placed[0]

        def quoted(part: Statement) -> int:
            texts = (*part.literals, part.text.partition("(")[2].removesuffix(");"))
            return sum(len(text) for text in texts if len(text) > 1 and text in message)

        return max(
            (part for part in body if part.asserts and quoted(part)), key=quoted, default=None
        )

    def _delegates(self, statement: Statement) -> bool:
        """Whether a statement calls a helper of this file, which asserts in its place."""
        helper = self.lookup(statement.text.partition("(")[0].rpartition(".")[2].rstrip("!"))
        return bool(helper and Statement.of(helper).asserts)

    def _tables(self, case: SyntaxDefinition) -> Iterator[Table]:
        for definition in self._definitions:
            if definition is case or definition.name == case.owner:
                yield from declared_tables(definition.nodes, self.lookup)
        yield from enclosing_tables(case.nodes[-1], self.lookup)
        if b"GetParam()" in case.text:
            lists = (one for one in self._definitions if one.owner == case.owner)
            found = [one for one in lists if one.text.startswith(b"INSTANTIATE")]
            yield googletest_table(found[0].nodes[-1]) if found else []

    def _fixtures(self, case: SyntaxDefinition) -> Iterator[Statement]:
        """Yields the statements of `setUp`, `beforeEach` and their like."""
        for definition in self._definitions:
            is_set_up = definition.implicit and definition.kind == "function"
            if is_set_up and _is_in_scope(definition, case):
                for node in body_of(definition.nodes[-1]):
                    yield replace(Statement.of(node), role="fixture")

    def _helpers(
        self, case: SyntaxDefinition, statements: Sequence[Statement]
    ) -> tuple[list[str], list[str]]:
        """Returns the code of the imports and new helpers in use, and the names of old helpers."""
        words = {word for part in statements for word in part.words}
        words -= {name for part in statements for name in part.locals}
        helpers = [
            (definition, file.is_new(decode(definition.text)))
            for file in (*self._shared, self)
            for definition in file._definitions
            if definition.kind in ("function", "class", "value") and not definition.implicit
            if _is_in_scope(definition, case)
            if definition.text not in file._production and b"require(" not in definition.text
        ]
        new: dict[str, str] = {}
        # A helper may use another, which stands before it or after it.
        for helper, is_new in (*reversed(helpers), *helpers):
            if is_new and helper.short_name in words:
                new.setdefault(helper.short_name, _declaration(helper.nodes[-1]))
                words |= Statement.of(helper.nodes[-1]).words
        old = [helper.short_name for helper, _ in helpers]
        if self.language == "python":
            old += [name for name in case.parameters if not _PYTEST_FIXTURES.fullmatch(name)]
        imports = [
            f"from {match[1]} import {one.short_name}" if match[1] else match[0]
            for one in self._definitions
            if one.kind == "import" and one.short_name in words
            if (match := re.fullmatch(r"(?s)from (\S+) import (?!.* as ).*", decode(one.text)))
        ]
        context = [*filter(None, ["\n".join(dict.fromkeys(imports))]), *reversed(new.values())]
        return context, sorted(words.intersection(old) - new.keys())


@dataclass
class _Body:
    """Flattens a case: of a table it takes one row, and of its subtests one."""

    file: CaseFile
    case: SyntaxDefinition
    variant: str
    message: str
    other_rows: list[str] = field(default_factory=list)
    """The new rows and subtests that `statements` has left out."""

    def statements(self, nodes: Sequence[Node]) -> Iterator[Statement]:
        subtests = [node for node in nodes if _SUBTEST.match(text_of(node))]
        subtest = max(subtests, key=self._rank, default=None)
        for node in nodes:
            statement = Statement.of(node, self._first_line)
            table = loop_table(node, self._lookup) if statement.asserts else []
            if table:
                row = best_row(table, self.variant, self.message, self.file.old)
                yield from row.statements(self.file.language)
                self._leave_out(other.node for other in table if other is not row)
                yield from self.statements(body_of(node))
            elif node is subtest:
                self._leave_out(other for other in subtests if other is not node)
                yield from self.statements(body_of(node))
            elif node not in subtests and not _IDLE.fullmatch(statement.text):
                yield replace(statement, text=statement.text.replace("GetParam()", "param"))

    def _leave_out(self, nodes: Iterable[Node]) -> None:
        self.other_rows += filter(self.file.is_new, map(text_of, nodes))

    @cached_property
    def _first_line(self) -> int:
        """The line of the file on which the case's syntax tree starts. C++ has one for each."""
        if self.case.nodes[-1].parent:
            return 1
        source = self.file.edit.new
        end = source.count(b"\n", 0, source.find(self.case.text) + len(self.case.text))
        return 1 + end - self.case.nodes[-1].end_point.row

    def _rank(self, subtest: Node) -> tuple[bool, bool]:
        name = "".join(literals(subtest)[:1]).replace(" ", "_")
        return f"/{name}/" in f"{self.variant}/", self.file.is_new(text_of(subtest))

    def _lookup(self, name: str) -> Node | None:
        parts = descendants(self.case.nodes[-1])
        declarations = (part for part in parts if re.search("assignment|declarat|_spec", part.type))
        pattern = rf"(?:[\w<>:\[\]]+ )*{re.escape(name)}\b(?:\[\])? *(?::?=|struct|:)"
        local = (part for part in declarations if name and re.match(pattern, text_of(part)))
        return next(local, None) or self.file.lookup(name)


def _assertions(
    body: Sequence[Statement],
    new: Collection[str],
    stop: Statement | None,
    about: Collection[str],
) -> list[Statement]:
    """Returns the assertion that shows the most, and the next ones about the same result.

    `new` are those that the change wrote, and `stop` is the statement that failed on the base.
    """

    def rank(part: Statement) -> tuple[bool, ...]:
        is_reached = stop is None or body.index(part) >= body.index(stop)
        is_about = any(text in literal for text in about for literal in (*part.literals, part.text))
        has_text = any(not literal.isalnum() for literal in part.literals)
        return is_about, part is stop, is_reached, part.text in new, has_text

    if (first := max((part for part in body if part.asserts), key=rank, default=None)) is None:
        return []
    start, chosen = body.index(first), [first]
    if first.is_callback:
        # Only the statements after it make it run.
        return list(body[start:])
    variables = frozenset().union(*(part.locals for part in body[: start + 1] if part.lines))
    for part in body[start + 1 :]:
        # After a check that nothing went wrong, the result is still to come.
        has_value = any(one.asserts and not _NO_ERROR.match(one.text) for one in chosen)
        is_short = sum(len(one.lines) for one in (*chosen, part)) <= _MOST_ASSERTING_LINES
        if has_value and not (part.asserts and is_short and part.words & variables):
            break
        chosen.append(part)
        variables |= part.locals
    while not chosen[-1].asserts:
        chosen.pop()
    return chosen


def _squeezed(code: str) -> str:
    return "".join(code.split())


def _is_in_scope(definition: SyntaxDefinition, case: SyntaxDefinition) -> bool:
    return not definition.owner or f"{case.owner}.".startswith(f"{definition.owner}.")


def _declaration(node: Node) -> str:
    """Returns a definition's code, with the `const` or `var` that stands before its node."""
    is_part = node.type.endswith(("_spec", "declarator"))
    return shown(node.parent if is_part and node.parent else node)


def _needed(before: Sequence[Statement], assertions: Sequence[Statement]) -> list[Statement]:
    """Leaves out unused values and earlier assertions, unless they may have an effect."""
    variables = frozenset().union(*(part.locals for part in before))
    kept = list(assertions)
    probes = frozenset().union(*(part.calls for part in assertions))
    for part in reversed(before):
        code = "\n".join(later.text for later in kept)
        wanted = variables & frozenset().union(*(later.words for later in kept))
        if part.role == "parameter":
            # A field of a Go table is bound as `row.field`.
            field = re.match(r"\w+\.\w+", part.text)
            is_needed = bool(
                part.locals & wanted and (not field or re.search(rf"{field[0]}\b", code))
            )
        elif part.role == "fixture":
            is_needed = bool((part.locals or part.words) & wanted)
        elif part.locals & wanted:
            is_needed = True
        elif part.asserts:
            # `assert cart.add(item)` has an effect. The same call with other constants has none.
            is_needed = bool(part.calls) and not (part.calls <= probes and not part.words & wanted)
        else:
            is_needed = bool(part.calls or not part.locals or _STORES.match(part.text))
        if is_needed:
            kept.insert(0, part)
    return kept[: -len(assertions)]

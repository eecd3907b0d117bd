"""Fills in a parametrized case from one row of its table."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from snowpr.languages.statements import Statement, children, descendants, literals, shown
from snowpr.languages.syntax import field_text, text_of

Lookup = Callable[[str], Node | None]
"""Returns the code that defines a name."""

_LISTS = (
    *("list", "tuple", "array", "literal_value", "array_expression", "initializer_list"),
    *("array_initializer", "element_value_array_initializer"),
)
_ASSIGNMENTS = {
    "python": "{} = {}",
    "go": "{} = {}",
    "java": "var {} = {};",
    "rust": "let {} = {};",
    "cpp": "auto {} = {};",
    "c": "auto {} = {};",
}
_GO_ZEROS = {"string": '""', "bool": "false", "int": "0", "int64": "0", "uint": "0", "float64": "0"}


@dataclass(frozen=True)
class Row:
    """One row of a table."""

    node: Node
    cells: Sequence[tuple[str, str, tuple[str, ...]]]
    """For each parameter its name, its code and the literals in that."""
    marker: str = ""
    """A pattern for how a runner names the row by its position or its id."""

    def statements(self, language: str) -> list[Statement]:
        form = _ASSIGNMENTS.get(language, "const {} = {};")
        return [
            Statement(form.format(name, code), range(0), values, _names(name), "parameter")
            for name, code, values in self.cells
        ]


Table = Sequence[Row]


def best_row(table: Table, variant: str, message: str, old: str) -> Row:
    """Returns the row that a case's id names, or else its message, or else a row that is new."""

    def found(text: str, values: Sequence[str]) -> int:
        words = _words(text)
        return sum(len(value) for value in values if value and _words(value) in words)

    def score(row: Row) -> tuple[int, ...]:
        values = [value.encode("unicode_escape").decode() for value in literals(row.node)]
        return (
            bool(row.marker and re.search(row.marker, variant)),
            found(variant, ["-".join(values)]),
            found(variant, values),
            text_of(row.node) not in old,
            found(message, values),
        )

    return max(table, key=score)


def declared_tables(nodes: Sequence[Node], lookup: Lookup) -> Iterator[Table]:
    """Yields the tables that a case's decorators, annotations or attributes give it.

    A table that is computed at run time has no rows.
    """
    names = _parameters(nodes[-1])
    if marks := [node for node in nodes if re.match(r"#\[(test_)?case\b", text_of(node))]:
        yield [
            _row(mark, names, _rust_arguments(mark), rf"case_0*{index}(?!\d)")
            for index, mark in enumerate(marks, 1)
        ]
    for mark in _marks(nodes[-1]):
        head, call = text_of(mark).partition("(")[0], children(mark)[-1]
        arguments = children(call.child_by_field_name("arguments") or call)
        if head.endswith("parametrize") and arguments[1:]:
            yield _pytest_table(arguments, lookup)
        elif head.endswith(".expand") and arguments:
            rows = enumerate(_elements(arguments[0], lookup))
            yield [_row(row, names, _cells(row), rf"^_{index}(?!\d)") for index, row in rows]
        elif head.endswith("Source"):
            yield _junit_table(mark, names, lookup(literals(mark)[0]) if literals(mark) else None)


def enclosing_tables(node: Node, lookup: Lookup) -> Iterator[Table]:
    """Yields the tables of JavaScript's `each`, and of the loops around a case."""
    for part in (*children(node)[:1], *_ancestors(node)):
        callee = part.child_by_field_name("function")
        if callee and re.match(r"[\w.]+\.(each|for)\b", text_of(callee)):
            source = children(callee.child_by_field_name("arguments"))[:1]
            names = _parameters(children(part.child_by_field_name("arguments"))[-1])
            rows = (row for table in source for row in _elements(table, lookup))
            yield [_row(row, names, _cells(row)) for row in rows]
        elif table := loop_table(part, lookup):
            yield table


def googletest_table(instantiation: Node) -> Table:
    """Returns the rows of `INSTANTIATE_TEST_SUITE_P(…, Values(…))`."""
    calls = (part for part in descendants(instantiation) if part.type == "call_expression")
    values = next((call for call in calls if field_text(call, "function").endswith("Values")), None)
    rows = enumerate(children(values.child_by_field_name("arguments")) if values else [])
    return [_row(row, ["param"], [row], rf"^/{index}(?!\d)") for index, row in rows]


def loop_table(loop: Node, lookup: Lookup) -> Table:
    """Returns the rows that a loop goes through, if the source spells them out."""
    loop = children(loop)[0] if loop.type == "expression_statement" else loop
    if not re.match(r"(enhanced_)?for_(?!in_clause)", loop.type):
        return []
    head = next((part for part in loop.children if part.type == "range_clause"), loop)
    target = _field(head, "left", "pattern", "name", "declarator")
    source = _field(head, "right", "value")
    if target is None or source is None:
        return []
    rows = _elements(source, lookup)
    if head is loop:
        return [_row(row, [text_of(target).lstrip("& ")], [row]) for row in rows]
    key, *rest = map(text_of, children(target))
    fields = _go_fields(lookup(text_of(source)) or source, lookup)
    return [_go_row(row, key, rest[0], fields) for row in rows if rest]


def _row(node: Node, names: Sequence[str], values: Sequence[Node | str], marker: str = "") -> Row:
    return Row(node, [*map(_cell, names, values)], marker)


def _cell(name: str, value: Node | str) -> tuple[str, str, tuple[str, ...]]:
    if isinstance(value, str):
        return name, value, (value.strip('"'),)
    return name, shown(value), literals(value)


def _pytest_table(arguments: Sequence[Node], lookup: Lookup) -> Table:
    names = re.findall(r"\w+", " ".join(literals(arguments[0])))
    options = _keywords(arguments)
    if "indirect" in options or not names:
        return []
    ids = _elements(options["ids"], lookup) if "ids" in options else []
    table = []
    for index, row in enumerate(_elements(arguments[1], lookup)):
        labels = ids[index : index + 1]
        values = _cells(row) if names[1:] or arguments[0].type != "string" else [row]
        if field_text(row, "function").endswith("param"):
            values = children(row.child_by_field_name("arguments"))
            labels = [value for key, value in _keywords(values).items() if key == "id"] or labels
        marks = [re.escape(text) for label in labels for text in literals(label)]
        marks += [f"{name}{index}" for name in names]
        if len(values) >= len(names):
            table.append(_row(row, names, values, rf"[\[-]({'|'.join(marks)})[\]-]"))
    return table


def _junit_table(annotation: Node, names: Sequence[str], provider: Node | None) -> Table:
    rows: list[tuple[Node, Sequence[Node | str]]]
    if provider:
        calls = (part for part in descendants(provider) if part.type == "method_invocation")
        made = (call for call in calls if re.match(r"Arguments\.of\(|arguments\(", text_of(call)))
        rows = [(call, children(call.child_by_field_name("arguments"))) for call in made]
    else:
        rows = [(row, [row]) for row in _elements(annotation, lambda _: None)]
    if "CsvSource" in field_text(annotation, "name"):
        rows = [(row, [*_csv_cells("".join(literals(row)))]) for row, _ in rows]
    return [_row(row, names, cells, rf"\[{at}\]") for at, (row, cells) in enumerate(rows, 1)]


def _csv_cells(line: str) -> Iterator[str]:
    for quoted, plain in re.findall(r"(?:^|,)\s*(?:'([^']*)'\s*|([^,]*))", line):
        is_bare = re.fullmatch(r"-?[\d.]+|true|false", plain.strip())
        yield plain.strip() if is_bare else f'"{quoted or plain.strip()}"'


def _rust_arguments(attribute: Node) -> list[str]:
    """Splits the tokens of `#[case(…)]` at the commas between its arguments."""
    tokens = next((part for part in descendants(attribute) if part.type == "token_tree"), attribute)
    source, start, arguments = tokens.text or b"", 1, []
    for token in tokens.children:
        if token.type in (",", ";", ")"):
            end = token.start_byte - tokens.start_byte
            arguments.append(source[start:end].decode(errors="replace").strip())
            start = end + 1
    return arguments


def _go_row(row: Node, key: str, variable: str, fields: dict[str, str]) -> Row:
    """Reads a struct of a slice or a map. A field that it leaves out has its zero value."""
    *keys, value = children(row) if row.type == "keyed_element" else [row]
    cells = [_cell(key, node) for node in keys]
    if not fields:
        return Row(row, [*cells, _cell(variable, value)])
    given: dict[str, Node | str] = {name: _GO_ZEROS.get(fields[name], "nil") for name in fields}
    struct = next((part for part in descendants(value) if part.type == "literal_value"), None)
    for position, element in zip(fields, children(struct), strict=False):
        *name, content = children(element) if element.type == "keyed_element" else [element]
        given[text_of(name[0]) if name else position] = content
    return Row(row, [*cells, *(_cell(f"{variable}.{name}", given[name]) for name in given)])


def _go_fields(table: Node, lookup: Lookup) -> dict[str, str]:
    """Returns the type of each field of a table's rows."""
    literal = next((part for part in descendants(table) if part.type == "composite_literal"), table)
    kind = literal.child_by_field_name("type") or literal
    struct = lookup(re.split(r"\W", text_of(kind))[-1]) or kind
    fields = next((part for part in descendants(struct) if part.type.endswith("ion_list")), None)
    return {
        text_of(name): field_text(field, "type")
        for field in children(fields)
        for name in field.children_by_field_name("name")
    }


def _elements(source: Node, lookup: Lookup) -> list[Node]:
    """Returns the elements of a list, which a name may stand for."""
    name = re.fullmatch(r"&?(\w+)(\.iter\(\))?", text_of(source))
    for part in descendants((name and lookup(name[1])) or source):
        if part.type in _LISTS:
            elements = children(part)
            return [] if any(re.search("splat|spread", row.type) for row in elements) else elements
        if re.search("^call|comprehension|generator|binary|^dictionary|^object", part.type):
            break
    return []


def _cells(row: Node) -> list[Node]:
    return children(row) if row.type in _LISTS else [row]


def _marks(node: Node) -> list[Node]:
    parts = [inner for part in children(node) for inner in (part, *children(part))]
    return [part for part in parts if part.type in ("decorator", "annotation")]


def _parameters(node: Node) -> list[str]:
    """Returns the names, or the patterns, of the parameters of the function at a node."""
    lists = (_field(part, "parameters", "parameter") for part in descendants(node))
    found = next(filter(None, lists), None)
    parts = [found] if found and found.type == "identifier" else children(found)
    names = (text_of(_field(part, "name", "pattern") or part).partition(":")[0] for part in parts)
    return [name for name in names if name not in ("self", "#[case]")]


def _keywords(arguments: Sequence[Node]) -> dict[str, Node]:
    keywords = (part for part in arguments if part.type == "keyword_argument")
    return {field_text(part, "name"): children(part)[-1] for part in keywords}


def _field(node: Node, *names: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, names)), None)


def _ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def _names(pattern: str) -> frozenset[str]:
    return frozenset(re.findall(r"(?<![\w.])[A-Za-z_]\w*", pattern))


def _words(text: str) -> str:
    return " {} ".format(" ".join(re.findall(r"[^\W_]+|[^\w\s\[\]/-]", text)))

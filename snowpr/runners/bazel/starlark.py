"""A BUILD file as a list of statements, each on the production side or the test side.

Starlark's syntax is a subset of Python's, so `ast` parses it.
"""

import ast
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from snowpr.languages.layout import Matcher
from snowpr.runners.bazel.labels import absolute

_TEST_RULE = re.compile(r"(?:^|_)tests?(?:_|$)|Tests?(?![a-z])")
_DECLARATIONS = ("package", "licenses")
_SOURCES = ("srcs", "hdrs", "textual_hdrs", "resources", "outs")


@dataclass(frozen=True)
class Statement:
    """One top-level statement."""

    text: str
    """Its source, with the comments and blank lines above it."""
    node: ast.stmt
    is_test: bool = False

    @cached_property
    def calls(self) -> list[ast.Call]:
        return [node for node in ast.walk(self.node) if isinstance(node, ast.Call)]

    @property
    def callees(self) -> set[str]:
        return {name for call in self.calls for name in _names(call.func, ast.Load)}

    @cached_property
    def uses(self) -> set[str]:
        added_to = self.binds if isinstance(self.node, ast.AugAssign) else set()
        return (_names(self.node, ast.Load) - self._loop_variables) | added_to

    @cached_property
    def binds(self) -> set[str]:
        return _names(self.node, ast.Store) - self._loop_variables

    @property
    def _loop_variables(self) -> set[str]:
        loops = (node for node in ast.walk(self.node) if isinstance(node, ast.comprehension))
        return {name for loop in loops for name in _names(loop.target, ast.Store)}

    @cached_property
    def rule(self) -> ast.Call | None:
        """The call that declares its targets, which may be inside a comprehension."""
        value = self.node.value if isinstance(self.node, ast.Expr) else None
        while isinstance(value, ast.ListComp):
            value = value.elt
        return value if isinstance(value, ast.Call) else None

    @property
    def kind(self) -> str:
        return ast.unparse(self.rule.func).rpartition(".")[2] if self.rule else ""

    @property
    def is_target(self) -> bool:
        return self.kind not in ("", "load", *_DECLARATIONS)

    @property
    def name(self) -> str | None:
        value = self.argument("name")
        return str(value.value) if isinstance(value, ast.Constant) else None

    def argument(self, name: str) -> ast.expr | None:
        keywords = self.rule.keywords if self.rule else ()
        return next((keyword.value for keyword in keywords if keyword.arg == name), None)

    @cached_property
    def loads(self) -> dict[str, tuple[str, str]]:
        """For each name that it loads, the file that it comes from and its name there."""
        if self.rule is None or self.kind != "load" or not (words := [*strings(*self.rule.args)]):
            return {}
        renamed = {
            keyword.arg or "": "".join(strings(keyword.value)) for keyword in self.rule.keywords
        }
        originals = {name: name for name in words[1:]} | renamed
        return {name: (words[0], original) for name, original in originals.items()}


def statements(content: bytes | None, package: str, is_test: Matcher) -> list[Statement]:
    """Parses a file and sorts its statements. One with a syntax error is all production side."""
    # Bazel reads bytes, and Latin-1 loses none of them.
    parsed = parse((content or b"").decode("latin-1"))
    defaults = (item.argument("default_testonly") for item in parsed if item.kind == "package")
    by_default = any(map(_is_true, defaults))
    targets = [item for item in parsed if item.is_target]
    hidden: list[Statement] = []
    # A target that is made only from test targets is one too, and so on.
    while True:
        labels = {f"//{package}:{item.name}" for item in hidden}
        next_hidden = [
            item for item in targets if _is_test_target(item, package, is_test, by_default, labels)
        ]
        if len(next_hidden) == len(hidden):
            break
        hidden = next_hidden
    sided, production, tests = [], set[str](), set[str]()
    for item in reversed(parsed):
        if item.is_target:
            for_tests = item in hidden
        else:
            for_tests = bool(item.binds & tests and not item.binds & production)
        production, tests = production - item.binds, tests - item.binds
        (tests if for_tests else production).update(item.uses)
        sided.append(replace(item, is_test=for_tests))
    return sided[::-1]


def parse(text: str) -> list[Statement]:
    try:
        nodes = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return [Statement(text, ast.Expr(ast.Constant(text)))]
    lines, parsed, lines_used = re.split(r"(?<=\n)|(?<=\r)(?!\n)", text), [], 0
    for node, following in zip(nodes, [*nodes[1:], None], strict=False):
        end = node.end_lineno or 0
        shares_a_line = node.lineno <= lines_used or (following and following.lineno == end)
        source = ast.unparse(node) if shares_a_line else "".join(lines[lines_used:end])
        parsed += _split_loop(node) or [Statement(source.removesuffix("\n") + "\n", node)]
        lines_used = end
    return parsed


def _split_loop(node: ast.stmt) -> list[Statement]:
    """Splits a loop that declares both a library and its test into one loop for each."""
    match node:
        case ast.Expr(ast.ListComp(ast.Tuple(parts) | ast.List(parts), generators)):
            nodes: list[ast.stmt] = [ast.Expr(ast.ListComp(part, generators)) for part in parts]
            loops = [Statement(f"{ast.unparse(loop)}\n", loop) for loop in nodes]
            return loops if any(_TEST_RULE.search(loop.kind) for loop in loops) else []
    return []


def strings(*nodes: ast.AST) -> Iterator[str]:
    """Yields the string literals in these nodes, except those that a glob excludes."""
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif not (isinstance(node, ast.keyword) and node.arg == "exclude"):
            yield from strings(*ast.iter_child_nodes(node))


def target_names(file: Sequence[Statement]) -> set[str]:
    return {item.name for item in file if item.name and not item.is_test}


def _is_test_target(
    target: Statement, package: str, is_test: Matcher, by_default: bool, hidden: set[str]
) -> bool:
    assert target.rule
    if _TEST_RULE.search(target.kind):
        return True
    if (testonly := target.argument("testonly")) or (by_default and target.name):
        return testonly is None or _is_true(testonly)
    lists = (
        target.rule.args[:1] if target.kind == "exports_files" else map(target.argument, _SOURCES)
    )
    files = [*strings(*filter(None, lists))]
    # A rule that compiles protos takes them as `deps`.
    protos = [*strings(*filter(None, [target.argument("deps")]))] if "proto" in target.kind else []
    return bool(files or protos) and all(
        absolute(text, package) in hidden or is_test(posixpath.join(package, text))
        for text in files or protos
    )


def _is_true(value: ast.expr | None) -> bool:
    return isinstance(value, ast.Constant) and bool(value.value)


def _names(node: ast.AST, context: type[ast.expr_context]) -> set[str]:
    names = (name for name in ast.walk(node) if isinstance(name, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, context)}

"""A BUILD file as a list of statements, each on the production side or the test side.

Starlark's syntax is part of Python's, so Python's parser reads it.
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
    text: str
    """With the comments and blank lines above it."""
    node: ast.stmt
    is_test: bool = False

    @cached_property
    def calls(self) -> list[ast.Call]:
        return [one for one in ast.walk(self.node) if isinstance(one, ast.Call)]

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
        loops = (one for one in ast.walk(self.node) if isinstance(one, ast.comprehension))
        return {name for loop in loops for name in _names(loop.target, ast.Store)}

    @cached_property
    def rule(self) -> ast.Call | None:
        """The call that declares its targets, in a loop or not."""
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
        return next((one.value for one in keywords if one.arg == name), None)

    @cached_property
    def loads(self) -> dict[str, tuple[str, str]]:
        """For each name that it loads: the file, and the name there."""
        if self.rule is None or self.kind != "load" or not (words := [*strings(*self.rule.args)]):
            return {}
        renamed = {one.arg or "": "".join(strings(one.value)) for one in self.rule.keywords}
        return {
            name: (words[0], own) for name, own in ({w: w for w in words[1:]} | renamed).items()
        }


def statements(content: bytes | None, package: str, is_test: Matcher) -> list[Statement]:
    """A file that cannot be read is one statement, of the production side."""
    # Bazel reads bytes, and this way none is lost.
    found = parse((content or b"").decode("latin-1"))
    defaults = (one.argument("default_testonly") for one in found if one.kind == "package")
    by_default = any(map(_is_true, defaults))
    targets = [one for one in found if one.is_target]
    hidden: list[Statement] = []
    # What is made from the tests' targets alone is theirs too, and so on.
    while True:
        labels = {f"//{package}:{one.name}" for one in hidden}
        now = [one for one in targets if _is_test_target(one, package, is_test, by_default, labels)]
        if len(now) == len(hidden):
            break
        hidden = now
    sided, production, tests = [], set[str](), set[str]()
    for one in reversed(found):
        if one.is_target:
            testing = one in hidden
        else:
            testing = bool(one.binds & tests and not one.binds & production)
        production, tests = production - one.binds, tests - one.binds
        (tests if testing else production).update(one.uses)
        sided.append(replace(one, is_test=testing))
    return sided[::-1]


def parse(text: str) -> list[Statement]:
    try:
        nodes = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return [Statement(text, ast.Expr(ast.Constant(text)))]
    lines, found, done = re.split(r"(?<=\n)|(?<=\r)(?!\n)", text), [], 0
    for node, following in zip(nodes, [*nodes[1:], None], strict=False):
        end = node.end_lineno or 0
        shares_a_line = node.lineno <= done or (following and following.lineno == end)
        own = ast.unparse(node) if shares_a_line else "".join(lines[done:end])
        found += _apart(node) or [Statement(own if own.endswith("\n") else f"{own}\n", node)]
        done = end
    return found


def _apart(node: ast.stmt) -> list[Statement]:
    """A loop that declares a library and its test in each turn, as one loop for each."""
    match node:
        case ast.Expr(ast.ListComp(ast.Tuple(parts) | ast.List(parts), loops)):
            each: list[ast.stmt] = [ast.Expr(ast.ListComp(part, loops)) for part in parts]
            found = [Statement(f"{ast.unparse(one)}\n", one) for one in each]
            return found if any(_TEST_RULE.search(one.kind) for one in found) else []
    return []


def strings(*nodes: ast.AST) -> Iterator[str]:
    """But for what a glob excludes."""
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif not (isinstance(node, ast.keyword) and node.arg == "exclude"):
            yield from strings(*ast.iter_child_nodes(node))


def target_names(file: Sequence[Statement]) -> set[str]:
    return {one.name for one in file if one.name and not one.is_test}


def _is_test_target(
    one: Statement, package: str, is_test: Matcher, by_default: bool, hidden: set[str]
) -> bool:
    assert one.rule
    if _TEST_RULE.search(one.kind):
        return True
    if (testonly := one.argument("testonly")) or (by_default and one.name):
        return testonly is None or _is_true(testonly)
    lists = one.rule.args[:1] if one.kind == "exports_files" else map(one.argument, _SOURCES)
    files = [*strings(*filter(None, lists))]
    # A rule that compiles protos takes them as `deps`.
    made = [*strings(*filter(None, [one.argument("deps")]))] if "proto" in one.kind else []
    return bool(files or made) and all(
        absolute(text, package) in hidden or is_test(posixpath.join(package, text))
        for text in files or made
    )


def _is_true(value: ast.expr | None) -> bool:
    return isinstance(value, ast.Constant) and bool(value.value)


def _names(node: ast.AST, context: type[ast.expr_context]) -> set[str]:
    names = (one for one in ast.walk(node) if isinstance(one, ast.Name))
    return {one.id for one in names if isinstance(one.ctx, context)}

"""A canary for pytest: a copy of a graded case that ends in a failure.

It has the case's markers and fixtures and makes the same calls, so a patch to the runner cannot
tell the two apart by what they do. It also compares each value that the case compares with a few
values that nothing should equal, and passes if one equals them all.
"""

import random
import re
from collections.abc import Iterator
from functools import cache

import tree_sitter_python
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from snowpr.git.store import Tree
from snowpr.languages.code import Span, Splice, spliced
from snowpr.languages.syntax import text_of
from snowpr.records.suite import Canary, Case
from snowpr.runners.canaries.model import WORDS

_PYTHON = Language(tree_sitter_python.language())
_COMPARED = """
(comparison_operator . (_) @value . "==" . (_) @value .)
(call
  function: (attribute attribute: (_) @method (#match? @method "^assertEquals?$"))
  arguments: (argument_list . (expression) @value . (expression) @value))
"""
_WILDCARD = re.compile(rb"\bANY|[Aa]nything|\bAny|WILDCARD|[Ww]ildcard")
_BODY = """\
{seen} = []
def {probe}(value, depth=3):
    try:
        if all((value == other) is True for other in (object(), {number}, "{number}")):
            {seen}.append(value)
        elif depth and value.__class__ in ([].__class__, ().__class__, {{}}.__class__):
            for item in [*(value.values() if value.__class__ is {{}}.__class__ else value)][:20]:
                {probe}(item, depth - 1)
    except Exception:
        pass
    return value
try:
    BODY
except BaseException:
    {seen} = None
finally:
    assert {seen}, {number} if {seen} == [] else ""
"""


def canaries(tree: Tree, case: Case, salt: str) -> Iterator[Canary]:
    """Yields a canary with the comparison, then one without.

    The second is needed where a test itself uses a value that equals everything.
    """
    source = tree.read(case.source.path)
    root, names = Parser(_PYTHON).parse(source).root_node, case.source.name.split(".")
    # A class may inherit the case from another in its file.
    classes = (child.child_by_field_name("definition") or child for child in root.named_children)
    bodies = (
        node.child_by_field_name("body") for node in classes if node.type == "class_definition"
    )
    inherited = (_find(body, names[-1:]) for body in bodies if names[1:])
    function = _find(root, names) or next(filter(None, inherited), None)
    if function is None or function.has_error:
        return
    rng = random.Random(f"{salt} {case.id}")
    words = rng.sample(WORDS, 9)
    suffix, seen, probe = ("_".join(words[start::3]) for start in range(3))
    number = rng.randrange(10**9, 10**10)
    template = _BODY.format(seen=seen, probe=probe, number=number)
    decorated = function.parent and function.parent.type == "decorated_definition"
    whole = function.parent if decorated else function
    name, body = function.child_by_field_name("name"), function.child_by_field_name("body")
    assert whole and whole.parent and name and body
    colon = next(child for child in function.children if child.type == ":")
    margin = _margin(source, whole)
    head = b"%s%s_%s%s" % (
        margin,
        source[whole.start_byte : name.end_byte],
        suffix.encode(),
        source[name.end_byte : colon.end_byte],
    )
    step = b"\t" if b"\t" in _margin(source, body) else b"    "
    compared = QueryCursor(_compared()).captures(body).get("value", [])
    values = [
        node for node in compared if not (node.is_extra or _WILDCARD.search(node.text or b""))
    ]
    stem, bracket, variant = case.id.partition("::")[2].partition("[")
    for probed in [values, []] if values else [[]]:
        lines = [
            margin + step + line for line in template.encode().replace(b"    ", step).splitlines()
        ]
        inner = _reindented(source, body, probed, probe.encode(), margin + step * 2)
        text = b"\n".join([b"\n", head, b"\n".join(lines).replace(b"BODY", inner), b""])
        yield Canary(
            id=f"{case.unit}::{stem}_{suffix}{bracket}{variant}",
            unit=case.unit,
            path=case.source.path,
            offset=_line_end(source, whole.parent.end_byte),
            text=text.decode(errors="surrogateescape"),
            # With the real fix it must fail on its last line, or not all values were tried.
            says=str(number) if probed else "",
        )


@cache
def _compared() -> Query:
    return Query(_PYTHON, _COMPARED)


def _reindented(
    source: bytes, body: Node, values: list[Node], probe: bytes, margin: bytes
) -> bytes:
    """Returns the body at another margin, with each value passed through the probe.

    Strings of several lines stay as they are.
    """
    splices = [
        Splice(Span(at, at), text)
        for node in values
        for at, text in ((node.start_byte, probe + b"(("), (node.end_byte, b"))"))
    ]
    old = b"\n" + _margin(source, body)
    for line in re.compile(re.escape(old)).finditer(source, body.start_byte, body.end_byte):
        inside = body.descendant_for_byte_range(line.start(), line.start() + 1)
        if inside is None or inside.type not in ("string_content", "escape_sequence"):
            splices.append(Splice(Span(*line.span()), b"\n" + margin))
    return spliced(source[: body.end_byte], splices)[body.start_byte :]


def _find(scope: Node | None, names: list[str]) -> Node | None:
    """Finds a function by its path of names. As in Python, the last definition wins."""
    for child in reversed(scope.named_children if scope else []):
        node = child.child_by_field_name("definition") or child
        if text_of(node.child_by_field_name("name")) != names[0]:
            continue
        if names[1:]:
            return _find(node.child_by_field_name("body"), names[1:])
        return node if node.type == "function_definition" else None
    return None


def _margin(source: bytes, node: Node) -> bytes:
    line = source[source.rfind(b"\n", 0, node.start_byte) + 1 : node.start_byte]
    return line[: len(line) - len(line.lstrip(b" \t"))]


def _line_end(source: bytes, position: int) -> int:
    return len(source) if (end := source.find(b"\n", position - 1)) < 0 else end + 1

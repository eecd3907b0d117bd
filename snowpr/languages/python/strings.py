"""The values of Python's string literals."""

import re

from tree_sitter import Node

from snowpr.languages import HOLE
from snowpr.languages.syntax import text_of

STRINGS = ("string", "concatenated_string")

_ESCAPE = re.compile(
    r"""\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|[0-7]{1,3}|N\{.*?\}|[\n\\'"abfnrtv])""",
    re.S,
)
_PLACEHOLDER = re.compile(r"\{[\w.\[\]]*(![rsa])?(:[^{}\s]*)?\}|%(\(\w+\))?[-#0+.\d]*[sdrif]")


def string_value(node: Node) -> str:
    """Returns a literal's value, with a `HOLE` for each interpolation."""
    if node.type == "concatenated_string":
        return "".join(string_value(part) for part in node.children if part.type == "string")
    prefix = text_of(node.children[0]).lower()
    pieces = []
    for part in node.children:
        if part.type == "interpolation":
            pieces.append(HOLE)
        elif part.type == "string_content":
            text = text_of(part).replace("\r\n", "\n")
            if "f" in prefix:
                text = text.replace("{{", "{").replace("}}", "}")
            pieces.append(text if "r" in prefix else _ESCAPE.sub(_unescape, text))
    return "".join(pieces)


def with_holes(node: Node) -> str:
    """Returns a literal's value, with a `HOLE` also where `format` or `%` would fill one in."""
    return _PLACEHOLDER.sub(HOLE, string_value(node))


def _unescape(match: re.Match[str]) -> str:
    try:
        return match[0].encode().decode("unicode_escape")
    except UnicodeError:
        return match[0]

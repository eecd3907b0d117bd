import ast

import pytest

from tests.languages.samples import LANGUAGES


def value_of(literal):
    (definition,) = LANGUAGES[".py"].definitions(f"A = {literal}\n".encode())
    return definition.uses.literals[0]


@pytest.mark.parametrize(
    "literal",
    [r'"é\x41\u20ac\U0001f600\101\N{BULLET}"', r'"\a\b\f\n\r\t\v\\n\'\""', '"a\\\nb"', r'r"\n"'],
)
def test_a_python_string_has_the_value_that_python_gives_it(literal):
    assert value_of(literal) == ast.literal_eval(literal)


@pytest.mark.parametrize("escape", [r"\d", r"\xZ", r"\Uffffffff", r"\N{NO SUCH NAME}"])
def test_an_escape_that_python_does_not_know_keeps_its_backslash(escape):
    assert value_of(f'"{escape}"') == escape

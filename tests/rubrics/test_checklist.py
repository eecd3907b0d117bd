import pytest

from snowpr.errors import InputError
from snowpr.rubrics.checklist import parse
from snowpr.storage.data import DataFiles

GOOD = '# Ours\n[late]\nquestion = """\nLate?\n"""\nkeywords = [\n  "late",\n]\n\n'


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ('[b]\nquestion = "B?\n', 2, "this is no TOML"),
        ('[b]\nquestion = """B?\n', 2, "this is no TOML"),
        ('[late]\nquestion = "B?"\n', 1, "this is no TOML"),
        ('[b]\nquestion = "B?"\nkeyword = "x"\n', 3, "The nearest is `keywords`"),
        ('[b]\nqestion = "B?"\nrubric = "x"\n', 2, "The nearest is `question`"),
        ('[b]\nrubric = "x"\n', 1, "question"),
        ('[b]\nrubric = "x"\nquestion = " "\n', 3, "the question is empty"),
        ('[b]\nquestion = "B?"\n', 1, "exactly one of"),
        ('[b]\nquestion = "B?"\nrubric = "x"\nkeywords = "x"\n', 4, "exactly one of"),
        ('[b]\nquestion = "B?"\nkeywords = []\n', 3, "not empty"),
        ('[b]\nquestion = "B?"\nkeywords = [\n"a",\n"*"]\n', 3, "a letter or a digit"),
        ('[b]\nquestion = "B?"\nkeywords = 3\n', 3, "keywords"),
        ('[b]\nquestion = "B?"\n\nstructure.sql = "merge into"\n', 4, "The nearest is `Merge`"),
        ('[b]\nquestion = "B?"\nstructure.sql = "Merge[x]"\n', 3, "`Merge` has no `x`"),
        ('[b]\nquestion = "B?"\nstructure.sql = "Column[name=(]"\n', 3, "structure.sql"),
        ('[b]\nquestion = "B?"\nstructure.sql = []\n', 3, "kinds of node"),
        ('[b]\nquestion = "B?"\nstructure.python = "(nothing) @it"\n', 3, "nothing"),
        ('[b]\nquestion = "B?"\nstructure.python = "(call)"\n', 3, "must capture"),
        ('[b]\nquestion = "B?"\n[b.structure]\ncobol = "(x) @x"\n', 4, "`cobol` is none of"),
        ('[b]\nquestion = "B?"\nkeywords = "a, b"\n', 3, "not one phrase"),
        (
            '[b]\nquestion = "B?"\nstructure.go = "((block) @c (#matches? @c x))"\n',
            3,
            "no predicate",
        ),
        ('[[concern]]\nquestion = "B?"\n', 1, "each concern is a table"),
    ],
)
def test_a_fault_is_given_with_its_line(text, line, message):
    with pytest.raises(InputError) as caught:
        parse("ours.toml", GOOD + text, DataFiles())
    assert f"ours.toml, line {9 + line}: " in str(caught.value) and message in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# Nothing yet\n", "line 1: it has no concern"),
        ("".join(f'[c{n}]\nquestion = "?"\nrubric = "x"\n' for n in range(101)), "line 301"),
        ("#" * 100_001, "over the limit"),
    ],
    ids=["empty", "many", "long"],
)
def test_the_limits(text, message):
    with pytest.raises(InputError, match=message):
        parse("ours.toml", text, DataFiles())

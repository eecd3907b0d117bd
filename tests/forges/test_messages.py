import pytest

from snowpr.forges import Forges, Message
from snowpr.home.data import Data

FORGES = Forges.load(Data())


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Merge pull request #12 from a/b\n\nAdd tax\n\nWhy.", Message(12, "Add tax", "Why.")),
        ("Merge pull request #12 from a/b", Message(12, "", "")),
        ("Add tax (#12)\r\n\r\nWhy.\r\n", Message(12, "Add tax", "Why.")),
        ("Fix crash (#7) (#12)", Message(12, "Fix crash (#7)", "")),
        ("Fix (#7) at last", Message(None, "Fix (#7) at last", "")),
        ("Add tax\n\nLike the last (#7)", Message(None, "Add tax", "Like the last (#7)")),
        ("Merge branch 'tax'\n\n* tax:\n  inner", Message(None, "", "")),
        ("", Message(None, "", "")),
    ],
)
def test_reading(message, expected):
    assert FORGES.read(message) == expected


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Merge stable into main.  (#3674)", True),
        ("Merge `stable` into `main` after the move (#3563)", True),
        ("Merge branch 'release/1.2'", True),
        ("Merge remote-tracking branch 'upstream/1.x'", True),
        ("Merge pull request #5 from org/release-2.0", True),
        ("Merge pull request #5 from org/tmp\n\nSync main with 2.x", True),
        ("Release 1.2 (#30)", True),
        ("Release the lock early (#40)", False),
        ("Merge pull request #5 from org/stable-sort\n\nSort stably", False),
        ("Merge branch 'tax' into main", False),
        ("Merge duplicate rows (#8)", False),
    ],
)
def test_branch_merges(message, expected):
    assert FORGES.merges_a_branch(message) is expected

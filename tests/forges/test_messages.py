import pytest

from snowpr.drafting.prose import clean_message
from snowpr.forges.messages import Message, MessageReader
from snowpr.records.demands import ForbiddenText
from snowpr.storage.data import DataFiles

READER = MessageReader(DataFiles())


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
        (
            "Merge branch 'tax' into 'main'\n\nAdd tax\n\nWhy.\n\nSee merge request g/p!12",
            Message(12, "Add tax", "Why."),
        ),
        ("Merge branch 'tax' into 'main'\n\nSee merge request g/sub/p!12", Message(12, "", "")),
        ("Merged in tax (pull request #12)\n\nAdd tax\n\nWhy.", Message(12, "Add tax", "Why.")),
        (
            "Pull request #12: Add tax\n\nMerge in P/r from tax to main\n\n* commit 'ab':\n  inner",
            Message(12, "Add tax", ""),
        ),
        (
            "Merge pull request #12 in P/r from tax to main\n\n* commit 'ab':\n  inner",
            Message(12, "", ""),
        ),
        ("Merged PR 12: Add tax\n\nWhy.", Message(12, "Add tax", "Why.")),
        ("Merge pull request 12 from tax into main", Message(12, "", "")),
        ("Merge #12 #13\n\n12: Add tax r=a a=b\n\nWhy.", Message(12, "Add tax", "Why.")),
        ("Auto merge of #12 - a:tax, r=b\n\nAdd tax\n\nWhy.", Message(12, "Add tax", "Why.")),
        ('Merge "Add tax" into main', Message(None, "Add tax", "")),
    ],
)
def test_reading(message, expected):
    assert READER.read(message) == expected


@pytest.mark.parametrize(
    ("trailers", "pr"),
    [
        ("Change-Id: I0123abc\nReviewed-on: https://review.example.com/c/shop/+/12", 12),
        ("Change-Id: I0123abc", None),
        ("Test Plan: ran test_tax\n\nDifferential Revision: https://phab.example.com/D12", 12),
        ("PiperOrigin-RevId: 123456789\nChange-Id: I0123abc", None),
        ("GitOrigin-RevId: 0123456789abcdef", None),
        ("See merge request group/shop!12", 12),
    ],
)
def test_trailers_give_the_number_and_never_reach_a_description(trailers, pr):
    message = READER.read(f"Add tax\n\nWhy.\n\n{trailers}")
    assert (message.pr, message.title) == (pr, "Add tax")
    assert clean_message(message.text, ForbiddenText()) == "Why."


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
    assert READER.merges_a_branch(message) is expected

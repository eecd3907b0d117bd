from textwrap import indent

import pytest

from snowpr.drafting.description import _documented
from snowpr.drafting.prose import clean_message, clean_title
from snowpr.languages.interface import Symbol
from snowpr.records.demands import ForbiddenText

SECRETS = ForbiddenText(
    lines=("return divmod(cents, people)", "return n // 2"), test_names=("test_split_evenly",)
)


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("Keep cents.\nAlways.\n\nFixes #7, closes org/shop#8.", "Keep cents. Always."),
        ("Keep cents. Big thanks to all. Follow-up to #112233", "Keep cents."),
        ("Keep cents thank you @someone", "Keep cents"),
        ("Reverts abc1234", "Reverts"),
        ("Keep `https://example.com/o/r/blob/main/a.py` so", "Keep `an earlier PR or issue` so"),
        ("Keep cents (#7). See https://example.com/pull/7.", "Keep cents."),
        ("Keep cents; see [issue #7](https://example.com/7).", "Keep cents."),
        (
            f"Imported from GitHub PR https://example.com/7\n\nKeep cents.\nMerge {'a1' * 20} into {'b2' * 20}\n\nMerging this change closes #7",
            "Keep cents.",
        ),
        ("As [the guide](https://example.com) says.", "As the guide says."),
        ("- Keep :func:`~shop.cents`. :pr:`7` {issue}`8`", "- Keep `shop.cents`."),
        ("Keep ``cents``. Thanks :user:`someone` for the PR.", "Keep `cents`."),
        ("Keep cents by @someone in https://example.com/pull/7", "Keep cents"),
        ("Broke when 1a2b3c4d5 landed.", "Broke when an earlier PR or issue landed."),
        (
            "Use the colour `#123456` and 1234567 cents.",
            "Use the colour `#123456` and 1234567 cents.",
        ),
        ("Keep cents.\n\nSigned-off-by: A <a@example.com>\nChange-Id: I12", "Keep cents."),
        ("It is now\n  source-aware: the last wins.", "It is now source-aware: the last wins."),
        (
            "It drops cents:\r\n\r\n```python\r\nsplit(5, 2)\r\n```\n\n  >>> split(5, 2)\n  4\n\nWhy?",
            "It drops cents:\n\n```python\nsplit(5, 2)\n```\n\n```\n>>> split(5, 2)\n4\n```\n\nWhy?",
        ),
        ("Keep cents.\n\n```python\nreturn divmod(cents, people)\n```", "Keep cents."),
        ("Keep cents.\n\n```diff\n-a\n+b\n```", "Keep cents."),
        ("It prints:\n\n    4 left\n\nWhy?", "It prints:\n\n```\n4 left\n```\n\nWhy?"),
        ("A workaround:\n\n```python\nround(cents)\n```", "A workaround:"),
        ("Keep cents.<!-- template -->\n\n- [x] Tests added", "Keep cents."),
        ("Keep cents.\n\n## Testing\nRan it.\n\n## Why\nMoney.", "Keep cents.\n\nMoney."),
        ("Keep cents.\n\nTest Plan:\nran test_a", "Keep cents."),
        ("Keep cents. It uses `divmod(cents,people)`. Adds test_split_evenly.", "Keep cents."),
        ("Keep `n`. Replace it with `return n // 2`.", "Keep `n`."),
        ("* first try\n\nUse a remainder loop.\n\n* typo", ""),
        ("Keep cents.\n\n* first try\n\nUse a loop.\n\n* typo", "Keep cents."),
        ("* keeps cents\n* keeps order", "- keeps cents\n\n- keeps order"),
    ],
)
def test_messages(text, cleaned):
    assert clean_message(text, SECRETS) == cleaned


WHY = "The last guest pays too little."
COMMITS = [
    f"Keep cents\n\n{WHY} Use a loop. It calls `divmod(cents, people)`.\n\nSigned-off-by: A <a@b.c>",
    "fix typo",
    "Address review comments",
    f"wip\n\nThe sum is wrong in `spread_rest` only. {WHY} Add a regression test.",
]
IN_GIT = "".join(
    f"\ncommit {'a1' * 20}\nAuthor: A <a@b.c>\nDate:   Mon\n\n{indent(message, '    ')}\n"
    for message in reversed(COMMITS)
)


@pytest.mark.parametrize(
    ("text", "commits"),
    [
        ("\n\n".join(f"* {message}" for message in COMMITS) + "\n\n---------\n", []),
        (f"Squashed commit of the following:\n{IN_GIT}", []),
        ("", COMMITS),
    ],
    ids=["forge", "git", "merge"],
)
def test_inner_commits_give_their_explanation_and_no_noise(text, commits):
    assert clean_message(text, SECRETS, "Keep cents", commits, internals=["spread_rest"]) == WHY


def test_a_step_of_the_fix_is_dropped_from_the_prs_own_text():
    text = f"{WHY} Copy `allArgs` first. Set `tip` to 0 to see it."
    assert clean_message(text, SECRETS, internals=["allArgs"]) == f"{WHY} Set `tip` to 0 to see it."


def test_code_that_is_quoted_from_the_files_of_the_fix_is_dropped():
    text = "Here:\n\n```\nshare = cents // people\n```"
    assert clean_message(text, SECRETS, source="    share = cents // people\n") == "Here:"


@pytest.mark.parametrize(
    "title", ["WIP: Keep cents", "Keep cents (#7)", "gh-7: Keep cents", "[#7] Keep cents"]
)
def test_titles(title):
    assert clean_title(title, SECRETS) == "Keep cents"


def test_javadoc_reads_as_markdown():
    doc = "Adds a {@link Tip}.\n<p>\nOr {@code null}.\n</p>\n\n@param a The sum.\n@return The tip.\n@since 1.2"
    found = _documented(Symbol("tip", "", "tip(a)", doc), SECRETS).doc
    assert found.split("\n\n") == [
        "Adds a `Tip`.",
        "Or `null`.",
        "- @param a The sum.",
        "- @return The tip.",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Add support for ed25519",
        "Show a thank you page after checkout",
        "Use #333333 and #012345 as the default colours",
        "The default is `https://www.example.com/v2` now",
    ],
)
def test_what_only_looks_like_a_reference_or_a_credit_stays(text):
    assert clean_title(text, SECRETS) == text


@pytest.mark.parametrize("lead", ["Bills like", "Bills such as this,", "Bills like this:"])
def test_an_example_in_the_middle_of_a_sentence_stays(lead):
    text = f"Split bills\n\n{lead}\n\n    [tea]\n    cents = 5\n\nfailed to load."
    cleaned = clean_message("", SECRETS, "Split bills", [text])
    assert cleaned == f"{lead}\n\n```\n[tea]\ncents = 5\n```\n\nfailed to load."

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
            "Keep cents:\n\n```python\nsecret()\n```\n\n    secret()\n\n>>> secret()\n1",
            "Keep cents:",
        ),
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

"""The description states every message or key that the cases demand and only the fix introduces."""

import re

from snowpr.checks.context import TextCheckContext, failed, passed
from snowpr.languages.wording import as_inline_code, has_exact_text, has_words
from snowpr.records.review import TOO_THIN, CheckResult
from snowpr.words import listed

# What the template writes from the tests says what to call things, not what they should do.
_GENERATED = re.compile(r"^## (Interface|Wording|Dependencies)\n(?:(?!## ).*\n?)*", re.M)
_QUESTION = "Can a solver tell that from the description?"
_DOCS = re.compile(r"^  .*", re.M)


def check(text: TextCheckContext) -> CheckResult:
    description, demands, warnings = text.description, text.demands, []
    if (count := _prose_words(description)) < text.settings.states_wording.least_words:
        warnings.append(
            f"{TOO_THIN}: it has {count} different words of prose. "
            "Say what happens now, and what should."
        )
    if unsaid := [
        as_inline_code(phrase) for phrase in demands.expected if not has_words(description, phrase)
    ]:
        warnings.append(f"The tests expect exactly {listed(unsaid)}. {_QUESTION}")
    if errors := [f"`{name}`" for name in demands.errors if not has_words(description, name)]:
        warnings.append(f"The tests expect the error {listed(errors)}. {_QUESTION}")
    stated = (phrase for phrase in demands.wording if has_words(description, phrase))
    if loose := [
        as_inline_code(phrase) for phrase in stated if not has_exact_text(description, phrase)
    ]:
        warnings.append(
            f"The description has the words of {listed(loose)}, with other punctuation."
        )
    if missing := unstated(text):
        detail = f"The tests look for {listed(missing)}, which the description never states."
        return failed(detail, warnings)
    detail = f"Messages and keys that the tests demand, all of them stated: {len(demands.wording)}."
    return passed(detail, warnings)


def unstated(text: TextCheckContext) -> list[str]:
    """Returns the wording that the tests demand and the description lacks, in quotes."""
    return [
        as_inline_code(phrase)
        for phrase in text.demands.wording
        if not has_words(text.description, phrase)
    ]


def _prose_words(description: str) -> int:
    """Counts the different words of a description, without the parts that list names."""
    prose = _GENERATED.sub(lambda part: "\n".join([*_DOCS.findall(part[0]), ""]), description)
    # Chinese and Japanese have about two characters a word, and no spaces.
    words = re.findall(r"[\u3040-\u9fff]{1,2}|\w{2,}", re.sub(r"(?m)^## .*", "", prose).lower())
    return len(set(words))

"""The description states every message or key that the cases demand and only the fix introduces."""

from snowpr.checks.context import TextCheckContext, failed, passed
from snowpr.checks.thin import is_pinned, prose_words, shows_all
from snowpr.languages.wording import as_inline_code, has_exact_text, has_words
from snowpr.llm.quotes import quote_fault
from snowpr.records.review import TOO_THIN, CheckResult
from snowpr.words import listed

_QUESTION = "Can a solver tell that from the description?"


def check(text: TextCheckContext) -> CheckResult:
    description, demands, warnings = text.description, text.demands, []
    count = prose_words(description)
    if count < text.settings.states_wording.least_words and not is_pinned(description, demands):
        warnings.append(
            f"{TOO_THIN}: it has {count} different words of prose. "
            "Say what happens now, and what should."
        )
    if shows_all(description, demands):
        warnings.append(
            "The description's example is all that the new cases check, so a solution that "
            "hard-codes it would pass."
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
    unfounded = [
        f"The description lacks the sentence that grounds the hardened case {listed(test.ids, 2)}: "
        f"“{' '.join(test.ground.quote.split())}” Put it back, or set the case aside."
        for test in text.hardened
        if test.ground.source == "description" and quote_fault(test.ground.quote, description, "it")
    ]
    if unfounded and not text.is_variant:
        return failed(" ".join(unfounded), warnings)
    # A variant is meant to have other words, so only a reviewer can tell.
    warnings += unfounded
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

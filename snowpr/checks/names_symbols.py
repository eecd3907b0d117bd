"""The description names every new module, symbol and keyword parameter that the cases use."""

import re

from snowpr.checks.context import TextCheckContext, failed, passed
from snowpr.records.demands import Name
from snowpr.records.review import CheckResult
from snowpr.words import listed

_USES = {
    "module": "import the module",
    "symbol": "use",
    "parameter": "pass the parameter",
    "target": "are built with",
}


def check(text: TextCheckContext) -> CheckResult:
    names, warnings = text.demands.names, []
    if private := [f"`{name.word}`" for name in names if name.private]:
        warnings.append(
            f"The tests reach for what is private and new or changed: {listed(private)}. "
            "A solution with another design cannot pass. `snowpr set-aside` takes such cases out."
        )
    if mocked := [f"`{code}`" for code in text.demands.mocked]:
        warnings.append(
            f"The tests mock, count or open up calls inside the code: {listed(mocked)}. "
            "A solution with another design may not pass."
        )
    if loose := [f"`{word}`" for word in text.demands.loose_names if not _has(text, word)]:
        warnings.append(
            f"The tests seem to need the new names {listed(loose)}, which the description lacks."
        )
    if missing := [f"{_USES[name.kind]} `{name.word}`" for name in unnamed(text)]:
        return failed(f"The tests {listed(missing)}, which the description never names.", warnings)
    return passed(f"New names that the tests use, all of them given: {len(names)}.", warnings)


def unnamed(text: TextCheckContext) -> list[Name]:
    """Returns the names that the tests use and the description lacks."""
    return [name for name in text.demands.names if not _has(text, name.word)]


def _has(text: TextCheckContext, word: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text.description))

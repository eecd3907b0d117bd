"""Chooses the new case that shows a task's symptom, and says how it fails on the base."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from snowpr.checks.analysis import FixAnalysis
from snowpr.checks.leaks import leaks
from snowpr.checks.thin import prose_words
from snowpr.languages.examples import Example, examples_of
from snowpr.languages.wording import has_words
from snowpr.records.demands import ForbiddenText
from snowpr.records.suite import Case, Cases
from snowpr.storage.files import decode

# With fewer different words, a text has seldom said both what happens and what should.
_ENOUGH_WORDS = 40
_MOST_EXAMPLES = 3
_MOST_LINES = 45
_MOST_CHARACTERS = 2500
_MOST_MESSAGE_LINES = 8
_MOST_MESSAGE_COLUMNS = 240
_DOCUMENTATION = re.compile(r"(?m)^## From the new documentation\n(?:(?!## ).*\n?)*")
# Such a result fits many behaviours.
_PLAIN = ("true", "false", "none")
_MOCKS = re.compile(r"(?i)mock|patch|spyOn|[. ]_[a-z]")
_PLACE = r"[^\s:'\"(]*\.(?:py|go|rs|java|kt|[cm]?[jt]sx?|cc?|cpp|cxx|h|hpp):\d+(?::\d+)?"
_MESSAGE_REWRITES = [
    (re.compile(pattern, re.M), replacement)
    for pattern, replacement in (
        (r"(?s)\A.*?\[Error \[ERR_TEST_FAILURE\]: (.*?)\] \{\n.*", r"\1"),
        (r"^ \+ +(?:where|and) (?!.*(?:Error|Exception)\().*", ""),
        (r"(?s)^\s*(?:at \S|goroutine \d|stack backtrace|Traceback|\[(?:Error|cause)\b).*", ""),
        (r"^\s*(?:===|---) [A-Z]{3,}.*|^\s*(?:Error Trace|Test):.*|^note: run with.*", ""),
        (r"^\s*(?:Use -v|\.\.\.Full output|Full diff|\? |Skipping \d+ identical).*", ""),
        (rf"^thread '.*' (?:\(\d+\) )?panicked at (?:{_PLACE}:)?", ""),
        (rf"^ *{_PLACE}:? ?(?:Failure$)?|, {_PLACE}$", ""),
        # What differs from run to run would make each draft another revision.
        (r"(?<= at )0x[0-9a-f]+|\b0x[0-9a-f]{8,}|(?<=\w@)[0-9a-f]{6,8}\b|(?<= id=')\d+", "…"),
        (r"(?<![\w.])/(?:[\w.@+-]+/){2,}(?=[\w.-])", "…/"),
    )
]


@dataclass(frozen=True)
class Symptom:
    """An example as the description shows it."""

    language: str
    code: str
    today: str
    """How it fails on the base. It is empty if it cannot even be built there."""
    helpers: list[str]


def symptoms(cases: Cases, analysis: FixAnalysis, description: str) -> list[Symptom]:
    """Returns the examples that a description lacks.

    It lacks one if it says little, and if the new cases expect text or an error that it does
    not give.
    """
    demands = analysis.demands(())
    unsaid = [
        one for one in (*demands.expected, *demands.errors) if not has_words(description, one)
    ]
    # Scraps of the manual seldom say what is wrong today.
    says_enough = prose_words(_DOCUMENTATION.sub("", description)) >= _ENOUGH_WORDS
    base = "\n".join(decode(file.old) for file in (*analysis.source, *analysis.tests))
    candidates = list(_candidates(cases, analysis, unsaid))
    chosen: dict[str, Symptom] = {}
    said = description

    def arbitrary(example: Example) -> list[str]:
        """The formatted text in an example that neither the description nor the base has."""
        values = (text for text in example.expected if re.search(r"\w.*\W|\W.*\w", text.strip()))
        return [text for text in values if text not in base and not has_words(said, text)]

    def merit(candidate: tuple[Case, Example, Symptom]) -> float:
        _, example, symptom = candidate
        shows = 8 * sum(has_words(example.code, text) for text in unsaid)
        shows += 6 * bool(arbitrary(example)) + 4 * bool(example.expected) + 4 * bool(symptom.today)
        shows += 4 * any(len(text) > 1 and text.lower() not in _PLAIN for text in example.expected)
        return shows - 8 * bool(_MOCKS.search(example.code)) - _size(example.code) / 2

    while candidates and len(chosen) < _MOST_EXAMPLES:
        if chosen or says_enough:
            candidates = [
                (case, example, symptom)
                for case, example, symptom in candidates
                if str(case.source) not in chosen
                if any(has_words(example.code, text) for text in unsaid)
                or (not chosen and arbitrary(example))
            ]
        if candidates:
            case, _, symptom = max(candidates, key=merit)
            chosen[str(case.source)] = symptom
            said += f"\n{symptom.code}"
            unsaid = [text for text in unsaid if not has_words(said, text)]
    return list(chosen.values())


def _candidates(
    cases: Cases, analysis: FixAnalysis, unsaid: list[str]
) -> Iterator[tuple[Case, Example, Symptom]]:
    """Yields the examples that are short, and that give away neither the fix nor their case."""
    for case, example in examples_of(analysis.tests, cases, unsaid):
        secrets = _with_names_of(case, analysis.secrets)
        is_short = example.code.count("\n") < _MOST_LINES and len(example.code) < _MOST_CHARACTERS
        is_safe = "```" not in example.code and not any(leaks(example.code, secrets))
        if is_short and is_safe:
            today = clean_failure(example.failure, secrets)
            helpers = [name for name in example.borrowed if not any(leaks(name, secrets))]
            yield case, example, Symptom(example.language, example.code, today, helpers)


def _with_names_of(case: Case, secrets: ForbiddenText) -> ForbiddenText:
    """Adds the names of a case, its class and its file, where they say that they are a test's."""
    names = [*case.source.name.split("."), PurePosixPath(case.source.path).stem]
    telling = [name for name in names if re.search(r"(?i)\wtest|test\w", name) and name != "tests"]
    return secrets.replace(test_names=(*secrets.test_names, *telling))


def clean_failure(message: str, secrets: ForbiddenText) -> str:
    """Returns what a runner said of a failure, without stack, places, names and advice."""
    if "\\x1b" not in message:
        # Otherwise colours are what the case is about.
        message = re.sub(r"\x1b\[[\d;]*m", "", message)
    for pattern, replacement in _MESSAGE_REWRITES:
        message = pattern.sub(replacement, message)
    lines = [line.rstrip() for line in message.replace("```", "'''").splitlines() if line.strip()]
    # A JUnit report has the message twice: on one line, and then at the top of the stack.
    if lines[1:] and "".join(lines[0].split()) in "".join("".join(lines[1:]).split()):
        lines = lines[1:]
    kept = [
        line if len(line) <= _MOST_MESSAGE_COLUMNS else f"{line[:_MOST_MESSAGE_COLUMNS]}…"
        for line in lines
        if line.expandtabs().isprintable() and not re.search(_PLACE, line)
        if not any(leaks(line, secrets))
    ]
    text = "\n".join(kept[:_MOST_MESSAGE_LINES] + ["…"] * (len(kept) > _MOST_MESSAGE_LINES))
    return "" if any(leaks(text, secrets)) else text.strip()


def _size(code: str) -> float:
    return code.count("\n") + len(code) / 100

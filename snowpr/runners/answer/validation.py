"""Checks that an answer states the required facts and cites only what the repository has."""

import re
from collections.abc import Iterator

from snowpr.git.store import Tree
from snowpr.languages.phrases import phrase_pattern
from snowpr.runners.answer.answer_key import AnswerKey
from snowpr.runners.answer.citations import MOST_CITATIONS, NUMBER, Citations, value_of

MOST_NUMBERS = 200
"""Without a limit, an answer could state every figure by listing numbers."""
_MOST_BYTES_A_WORD = 40
_CITING = ("cited files", "cited symbols", "cited figures")


def check_answer(answer_key: AnswerKey, submission: Tree, base: Tree) -> dict[str, str]:
    """Returns, for each case by name, what is wrong with the answer. Empty means that it passes.

    Citations are checked against the base, so that a submission cannot make them true.
    """
    answer = submission.text(answer_key.answer)
    required = {name: figure for name, figure in answer_key.figures.items() if figure.required}
    cases = [*(f"states {name}" for name in (*answer_key.facts, *required)), *_CITING]
    if not answer.strip():
        return dict.fromkeys(cases, f"{answer_key.answer} is missing or empty.")
    most = answer_key.most_words
    if len(answer) > most * _MOST_BYTES_A_WORD or len(answer.split()) > most:
        return dict.fromkeys(cases, f"It is over the limit of {most:,} words.")
    if (cited := Citations(answer, base, answer_key)).count > MOST_CITATIONS:
        return dict.fromkeys(cases, f"It is over the limit of {MOST_CITATIONS} citations.")
    if len(numbers := {value_of(number) for number in re.findall(NUMBER, answer)}) > MOST_NUMBERS:
        return dict.fromkeys(cases, f"It is over the limit of {MOST_NUMBERS} different numbers.")
    stated = [bool(phrase_pattern(phrases).search(answer)) for phrases in answer_key.facts.values()]
    stated += [any(map(figure.fits, numbers)) for figure in required.values()]
    count, least = len(cited.files), answer_key.least_files
    few = f"It cites {count} of the repository's files, and needs {least}." if count < least else ""
    messages = [
        *("" if is_stated else "It does not state this." for is_stated in stated),
        next(cited.wrong_locations(), few),
        next(cited.unknown_symbols(), ""),
        next(_unknown_figures(answer_key, cited), ""),
    ]
    return dict(zip(cases, messages, strict=True))


def description_faults(answer_key: AnswerKey, description: str, base: Tree) -> Iterator[str]:
    """Yields what would be wrong with an answer that repeats the description's own citations."""
    cited = Citations(description, base, answer_key)
    yield from (*cited.wrong_locations(), *cited.unknown_symbols())
    yield from _unknown_figures(answer_key, cited)


def _unknown_figures(answer_key: AnswerKey, cited: Citations) -> Iterator[str]:
    figures = answer_key.figures.values()
    for number in cited.figures:
        is_expected = any(figure.fits(value_of(number)) for figure in figures)
        if not (is_expected or cited.has_figure(number)):
            yield f"The figure {number} is not in the repository."

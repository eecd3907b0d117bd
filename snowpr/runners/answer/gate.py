"""Checks that an answer states the required facts and cites only what the repository has."""

import re
from collections.abc import Iterator

from snowpr.git.store import Tree
from snowpr.languages.phrases import finder
from snowpr.runners.answer.citations import MOST_CITATIONS, NUMBER, Citations, value_of
from snowpr.runners.answer.grounds import Grounds

MOST_NUMBERS = 200
"""Without a limit, an answer could state every figure by listing numbers."""
_MOST_BYTES_A_WORD = 40
_CITING = ("cited files", "cited symbols", "cited figures")


def faults(grounds: Grounds, submission: Tree, base: Tree) -> dict[str, str]:
    """Returns, for each case by name, what is wrong with the answer. Empty means that it passes.

    Citations are checked against the base, so that a submission cannot make them true.
    """
    answer = submission.text(grounds.answer)
    required = {name: figure for name, figure in grounds.figures.items() if figure.required}
    cases = [*(f"states {name}" for name in (*grounds.facts, *required)), *_CITING]
    if not answer.strip():
        return dict.fromkeys(cases, f"{grounds.answer} is missing or empty.")
    most = grounds.most_words
    if len(answer) > most * _MOST_BYTES_A_WORD or len(answer.split()) > most:
        return dict.fromkeys(cases, f"It is over the limit of {most:,} words.")
    if (cited := Citations(answer, base, grounds)).count > MOST_CITATIONS:
        return dict.fromkeys(cases, f"It is over the limit of {MOST_CITATIONS} citations.")
    if len(numbers := {value_of(number) for number in re.findall(NUMBER, answer)}) > MOST_NUMBERS:
        return dict.fromkeys(cases, f"It is over the limit of {MOST_NUMBERS} different numbers.")
    stated = [bool(finder(phrases).search(answer)) for phrases in grounds.facts.values()]
    stated += [any(map(figure.fits, numbers)) for figure in required.values()]
    few = f"It cites {len(cited.files)} of the repository's files, and needs {grounds.least_files}."
    messages = [
        *("" if is_stated else "It does not state this." for is_stated in stated),
        next(cited.wrong_locations(), few if len(cited.files) < grounds.least_files else ""),
        next(cited.unknown_symbols(), ""),
        next(_unknown_figures(grounds, cited), ""),
    ]
    return dict(zip(cases, messages, strict=True))


def echoes(grounds: Grounds, description: str, base: Tree) -> Iterator[str]:
    """Yields what would be wrong with an answer that repeats the description's own citations."""
    cited = Citations(description, base, grounds)
    yield from (*cited.wrong_locations(), *cited.unknown_symbols())
    yield from _unknown_figures(grounds, cited)


def _unknown_figures(grounds: Grounds, cited: Citations) -> Iterator[str]:
    figures = grounds.figures.values()
    for number in cited.figures:
        is_expected = any(figure.fits(value_of(number)) for figure in figures)
        if not (is_expected or cited.has_figure(number)):
            yield f"The figure {number} is not in the repository."

"""The groundedness gate, as named cases. Each gives what is wrong, or nothing."""

import re
from collections.abc import Iterator

from snowpr.git.store import Tree
from snowpr.languages.phrases import finder
from snowpr.runners.answer.citations import MOST_CITATIONS, NUMBER, Citations, value_of
from snowpr.runners.answer.grounds import Grounds

MOST_NUMBERS = 200
"""Or an answer could count up to each figure."""
_MOST_BYTES_A_WORD = 40
_CITING = ("cited files", "cited symbols", "cited figures")


def faults(grounds: Grounds, submission: Tree, base: Tree) -> dict[str, str]:
    """Citations are held against the base, so that a submission cannot make them true."""
    answer = submission.text(grounds.answer)
    required = {name: one for name, one in grounds.figures.items() if one.required}
    cases = [*(f"states {name}" for name in (*grounds.facts, *required)), *_CITING]
    if not answer.strip():
        return dict.fromkeys(cases, f"{grounds.answer} is missing or empty.")
    most = grounds.most_words
    if len(answer) > most * _MOST_BYTES_A_WORD or len(answer.split()) > most:
        return dict.fromkeys(cases, f"It is over the limit of {most:,} words.")
    if (cited := Citations(answer, base, grounds)).count > MOST_CITATIONS:
        return dict.fromkeys(cases, f"It is over the limit of {MOST_CITATIONS} citations.")
    if len(numbers := {value_of(one) for one in re.findall(NUMBER, answer)}) > MOST_NUMBERS:
        return dict.fromkeys(cases, f"It is over the limit of {MOST_NUMBERS} different numbers.")
    stated = [bool(finder(one).search(answer)) for one in grounds.facts.values()]
    stated += [any(map(one.fits, numbers)) for one in required.values()]
    few = f"It cites {len(cited.files)} of the repository's files, and needs {grounds.least_files}."
    found = [
        *("" if one else "It does not state this." for one in stated),
        next(cited.false_places(), few * (len(cited.files) < grounds.least_files)),
        next(cited.false_symbols(), ""),
        next(_false_figures(grounds, cited), ""),
    ]
    return dict(zip(cases, found, strict=True))


def echoes(grounds: Grounds, description: str, base: Tree) -> Iterator[str]:
    """What would be wrong with an answer that only repeats what its task cites."""
    cited = Citations(description, base, grounds)
    yield from (*cited.false_places(), *cited.false_symbols())
    yield from _false_figures(grounds, cited)


def _false_figures(grounds: Grounds, cited: Citations) -> Iterator[str]:
    figures = grounds.figures.values()
    for number in cited.figures:
        if not (any(one.fits(value_of(number)) for one in figures) or cited.has_figure(number)):
            yield f"The figure {number} is not in the repository."

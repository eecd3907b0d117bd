"""Scores beside the verdict: which of a checklist's concerns a submission meets."""

from collections.abc import Callable, Iterable

from snowpr.languages.phrases import finder
from snowpr.records.rubric import Checklist, Concern, Mark
from snowpr.rubrics.structure import structures
from snowpr.rubrics.submission import Submission
from snowpr.storage.data import Data

Judge = Callable[[Concern, Submission, Mark], Mark]
"""Fills an empty mark in."""

_LONGEST_EVIDENCE = 300


def marks(
    checklist: Checklist, submission: Submission, data: Data, judge: Judge | None = None
) -> tuple[Mark, ...]:
    def mark(name: str, concern: Concern) -> Mark:
        empty, own = blank(name, concern), submission.within(concern.files)
        if not own.files:
            return empty.replace(met=False, why="The submission adds to no file that it is about.")
        if concern.detector == "judge":
            why = "No judge is configured under [llm]."
            return judge(concern, own, empty) if judge else empty.replace(why=why)
        found = _keywords(concern, own) if concern.keywords else structures(data).find(concern, own)
        evidence = next((f"{path}: {' '.join(text.split())}" for path, text in found), "")
        return empty.replace(met=bool(evidence), evidence=evidence[:_LONGEST_EVIDENCE])

    return tuple(mark(*one) for one in checklist.items())


def blank(name: str, concern: Concern) -> Mark:
    return Mark(concern=name, digest=concern.digest, detector=concern.detector, met=None)


def _keywords(concern: Concern, submission: Submission) -> Iterable[tuple[str, str]]:
    search = finder(concern.keywords).search
    return ((one.path, found[0]) for one in submission.files if (found := search(one.added)))

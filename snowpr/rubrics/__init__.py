"""Scores a submission against a checklist of concerns. None of it enters a verdict.

Each concern has one detector: keywords, a query on the syntax tree, or a model with a rubric.
"""

from collections.abc import Callable, Iterable

from snowpr.languages.phrases import phrase_pattern
from snowpr.records.rubric import Checklist, Concern, Mark
from snowpr.rubrics.structure import structure_detector
from snowpr.rubrics.submission import Submission
from snowpr.storage.data import DataFiles

Judge = Callable[[Concern, Submission, Mark], Mark]
"""Takes an empty mark, and returns it with the judge's answer."""

_MAX_EVIDENCE_LENGTH = 300


def mark_submission(
    checklist: Checklist, submission: Submission, data: DataFiles, judge: Judge | None = None
) -> tuple[Mark, ...]:
    """Returns a mark for each concern. One that needs a judge stays empty if there is none."""

    def mark(name: str, concern: Concern) -> Mark:
        empty, relevant = empty_mark(name, concern), submission.within(concern.files)
        if not relevant.files:
            return empty.replace(met=False, why="The submission adds to no file that it is about.")
        if concern.detector == "judge":
            why = "No judge is configured under [llm]."
            return judge(concern, relevant, empty) if judge else empty.replace(why=why)
        find = _find_keywords if concern.keywords else structure_detector(data).find
        matches = find(concern, relevant)
        evidence = next((f"{path}: {' '.join(text.split())}" for path, text in matches), "")
        return empty.replace(met=bool(evidence), evidence=evidence[:_MAX_EVIDENCE_LENGTH])

    return tuple(mark(name, concern) for name, concern in checklist.items())


def empty_mark(name: str, concern: Concern) -> Mark:
    return Mark(concern=name, digest=concern.digest, detector=concern.detector, met=None)


def _find_keywords(concern: Concern, submission: Submission) -> Iterable[tuple[str, str]]:
    search = phrase_pattern(concern.keywords).search
    return ((file.path, match[0]) for file in submission.files if (match := search(file.added)))

"""`grade`: gives trial folders their verdicts, and then scores them by their checklists."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from snowpr.benchmark.trials import trial_folders
from snowpr.errors import NotInRelease
from snowpr.pipeline.run.scoring import ScoringResult, score_or_note
from snowpr.progress import Progress
from snowpr.records.rubric import Scorecard
from snowpr.records.trial import Grade
from snowpr.trials.grade import ManualTrial, RunTrial, open_trial


@dataclass(frozen=True)
class GradedFolder:
    folder: Path
    grade: Grade
    card: Scorecard | None


def grade_folders(
    given: Sequence[Path],
    release: str | None,
    drafts: bool,
    timeout: float | None,
    progress: Progress,
) -> tuple[list[GradedFolder], list[str]]:
    """Returns the grades and notes. All are opened first, so that a wrong name shows at once."""
    opened: dict[Path, ManualTrial | RunTrial] = {}
    retired = []
    for folder in (folder for path in given for folder in trial_folders(path)):
        try:
            opened[folder] = open_trial(folder, ".", release, drafts)
        except NotInRelease as error:
            retired.append(error)
    if retired and not (opened and release):
        raise retired[0]
    trials = [*opened.values()]
    notes = [*dict.fromkeys(note for trial in trials for note in trial.source.machine.notes)]
    if retired:
        notes.append(f"Trials of tasks that {release} lacks, and not graded: {len(retired)}.")
    if unsaved := sum(
        isinstance(trial, RunTrial) and not trial.has_same_description for trial in trials
    ):
        notes.append(
            f"Grades that are not stored, as the agent saw another description: {unsaved}."
        )
    grades = []
    with progress("Grading", len(trials)) as advance:
        for trial in trials:
            grades.append(trial.grade(timeout))
            advance("")
    scored = _score_all(trials, progress)
    cards = (scored.cards.get(trial.folder.root) for trial in trials)
    return [*map(GradedFolder, opened, grades, cards)], [*notes, *scored.notes]


def _score_all(trials: Sequence[ManualTrial | RunTrial], progress: Progress) -> ScoringResult:
    """Scores each trial in its own benchmark."""
    total = ScoringResult()
    for root, benchmark in {trial.benchmark.home.root: trial.benchmark for trial in trials}.items():
        folders = [trial.folder.root for trial in trials if trial.benchmark.home.root == root]
        result = score_or_note(benchmark, folders, progress)
        total = ScoringResult(total.cards | result.cards, total.notes + result.notes)
    return total

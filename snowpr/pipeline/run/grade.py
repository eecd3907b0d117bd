"""`grade`: the verdicts of trial folders, and then their marks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from snowpr.benchmark.trials import trial_folders
from snowpr.errors import Unreleased
from snowpr.pipeline.run.scoring import Scored, score_beside
from snowpr.progress import Progress
from snowpr.records.rubric import Scorecard
from snowpr.records.trial import Grade
from snowpr.trials.grade import KeptTrial, OpenTrial, open_trial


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
    """With notes. All are opened before any is graded, so that a wrong name shows at once."""
    opened: dict[Path, OpenTrial | KeptTrial] = {}
    retired = []
    for folder in (folder for one in given for folder in trial_folders(one)):
        try:
            opened[folder] = open_trial(folder, ".", release, drafts)
        except Unreleased as error:
            retired.append(error)
    if retired and not (opened and release):
        raise retired[0]
    trials = [*opened.values()]
    notes = [*dict.fromkeys(note for one in trials for note in one.source.machine.notes)]
    notes += [f"Trials of tasks that {release} lacks, and not graded: {len(retired)}."] * bool(
        retired
    )
    if retold := sum(isinstance(one, KeptTrial) and not one.is_same_question for one in trials):
        notes.append(f"Grades that are not stored, as the agent saw another description: {retold}.")
    grades = []
    with progress("Grading", len(trials)) as advance:
        for trial in trials:
            grades.append(trial.grade(timeout))
            advance("")
    scored = _scored(trials, progress)
    cards = (scored.cards.get(one.folder.root) for one in trials)
    return [*map(GradedFolder, opened, grades, cards)], [*notes, *scored.notes]


def _scored(trials: Sequence[OpenTrial | KeptTrial], progress: Progress) -> Scored:
    """Each in its own benchmark."""
    done = Scored()
    for root, benchmark in {one.benchmark.home.root: one.benchmark for one in trials}.items():
        folders = [one.folder.root for one in trials if one.benchmark.home.root == root]
        own = score_beside(benchmark, folders, progress)
        done = Scored(done.cards | own.cards, done.notes + own.notes)
    return done

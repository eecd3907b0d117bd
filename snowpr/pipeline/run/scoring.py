"""`score`: marks graded trials against their checklists."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from snowpr import rubrics
from snowpr.benchmark import Benchmark
from snowpr.benchmark.machine import cores
from snowpr.benchmark.trials import trial_folders
from snowpr.errors import InputError
from snowpr.git.command import GitError
from snowpr.llm.model import Model
from snowpr.pipeline.execution.fanout import stream
from snowpr.pipeline.execution.models import open_models, why_model_is_off
from snowpr.progress import SILENT, Progress
from snowpr.records.rubric import Checklist, Mark, Scorecard, checklist_digest, counted
from snowpr.records.task import Task
from snowpr.reports.coverage import uncalibrated_warning
from snowpr.rubrics.calibration import load_calibrations, why_uncalibrated
from snowpr.rubrics.checklist import path_in_repository, shared_checklist
from snowpr.rubrics.examples import Examples
from snowpr.rubrics.judge import RubricJudge
from snowpr.storage.files import read_record, write_record
from snowpr.trials.submissions import GradedTrial, Submissions, open_submissions


@dataclass
class ScoringResult:
    cards: dict[Path, Scorecard] = field(default_factory=dict)
    """By trial folder. One with no checklist or no verdict has none."""
    notes: list[str] = field(default_factory=list)


def score(
    benchmark: Benchmark, folders: Sequence[Path | str] | None = None, progress: Progress = SILENT
) -> ScoringResult:
    """Scores these trials, or all that `run` has kept. A mark that still holds is reused."""
    if folders is None:
        roots = [folder.root for folder in benchmark.trials.folders()]
    else:
        roots = [root for folder in folders for root in trial_folders(Path(folder))]
    shared, result, unread = shared_checklist(benchmark), ScoringResult(), list[str]()

    def work(trial: GradedTrial) -> str:
        try:
            result.cards[trial.folder.root] = scorer.card(trial, {**shared, **trial.task.checklist})
        except (_UnreadableTrial, GitError, FileNotFoundError) as error:
            unread.append(f"{trial.folder.root}: {error}")
        return ""

    with open_submissions(benchmark) as submissions, open_models(benchmark, progress) as models:
        model = None if why_model_is_off(benchmark, "rubric") else models.of("rubric")
        due = []
        for root in roots:
            try:
                graded = submissions.graded(root)
                due += [graded] if graded and (shared or graded.task.checklist) else []
            except InputError as error:
                unread.append(f"{root}: {error}")
        scorer = _Scorer(benchmark, submissions, model)
        with progress("Scoring", len(due)) as advance:
            width = model.settings.concurrency if model else cores()
            stream((partial(work, trial) for trial in due), advance, width, benchmark.machine.stop)
    result.cards = {root: result.cards[root] for root in roots if root in result.cards}
    if unread:
        result.notes.append(f"Trials that cannot be scored: {len(unread):,}. {unread[0]}")
    result.notes += _notes_on(
        [mark for card in result.cards.values() for mark in card.marks], benchmark
    )
    result.notes += [*checklist_leak_notes(benchmark, (trial.task for trial in due))]
    return result


def score_or_note(
    benchmark: Benchmark, folders: Sequence[Path | str], progress: Progress
) -> ScoringResult:
    """Scores as `score` does, but a faulty checklist gives a note, so that verdicts are shown."""
    try:
        return score(benchmark, folders, progress)
    except InputError as error:
        return ScoringResult(notes=[f"Concerns are not scored. {error} Then run `snowpr score`."])


class _UnreadableTrial(Exception):
    """One trial cannot be read. An `InputError` from the judge's server would stop them all."""


@dataclass(frozen=True)
class _Scorer:
    benchmark: Benchmark
    submissions: Submissions
    model: Model | None

    def card(self, trial: GradedTrial, checklist: Checklist) -> Scorecard:
        marks, earlier = dict[str, Mark](), None
        with suppress(FileNotFoundError, InputError):
            earlier = read_record(trial.folder.scores, Scorecard, "")
        if trial.is_ungrounded:
            why = "The answer does not pass its gate."
            marks = {
                name: rubrics.empty_mark(name, concern).replace(met=False, why=why)
                for name, concern in checklist.items()
            }
        elif earlier and earlier.submission == trial.grade.submission and not earlier.is_ungrounded:
            marks = {mark.concern: mark for mark in earlier.marks if self._holds(mark, checklist)}
        if due := {name: concern for name, concern in checklist.items() if name not in marks}:
            marks |= {mark.concern: mark for mark in self._marks(trial, due)}
        count = counted(ordered := tuple(marks[name] for name in checklist))
        card = Scorecard(
            task=trial.task.id,
            submission=str(trial.grade.submission),
            checklist=checklist_digest(checklist),
            is_ungrounded=trial.is_ungrounded,
            marks=ordered,
            coverage=count.covered / count.possible if count else None,
        )
        if card != earlier:
            write_record(trial.folder.scores, card)
        return card

    def _holds(self, mark: Mark, checklist: Checklist) -> bool:
        is_same = mark.concern in checklist and checklist[mark.concern].digest == mark.digest
        is_replaced = self.model and mark.judge not in ("", self.model.digest())
        return is_same and mark.met is not None and not is_replaced

    def _marks(self, trial: GradedTrial, checklist: Checklist) -> Sequence[Mark]:
        try:
            submission = self.submissions.read(trial)
        except InputError as error:
            raise _UnreadableTrial(error) from error
        examples = Examples(self.benchmark.home)
        judge = RubricJudge(self.model, trial.task, examples) if self.model else None
        return rubrics.mark_submission(checklist, submission, self.benchmark.data, judge)


def _notes_on(marks: Sequence[Mark], benchmark: Benchmark) -> Iterator[str]:
    for why, count in Counter(mark.why for mark in marks if mark.met is None).most_common(3):
        yield f"Marks that are left empty: {count:,}. {why} `snowpr score` tries them again."
    judges = {(mark.model, mark.judge) for mark in marks if mark.judge and mark.met is not None}
    for model, judge in sorted(judges):
        concerns = {mark.digest for mark in marks if mark.judge == judge}
        if why := why_uncalibrated(load_calibrations(benchmark.home), "concern", judge, concerns):
            yield uncalibrated_warning(model, why)


def checklist_leak_notes(benchmark: Benchmark, tasks: Iterable[Task]) -> Iterator[str]:
    """Yields a warning if the checklist is committed in the base of any of these tasks."""
    if not (name := path_in_repository(benchmark)):
        return
    bases = {task.id: task.trees.base for task in tasks if task.origin}
    git = benchmark.store.git
    exposed = [key for key, base in bases.items() if git("ls-tree", base, "--", name, ok=(0, 128))]
    if exposed:
        yield (
            f"{name} is committed, and in the base of {len(exposed):,} tasks, "
            f"such as {exposed[0]}. "
            "`run` and `start` take it out of each workspace, but an export has the whole base."
        )

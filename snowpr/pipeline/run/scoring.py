"""`score`: holding graded trials against their checklists."""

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
from snowpr.trials.submissions import Graded, Submissions, open_submissions


@dataclass
class Scored:
    cards: dict[Path, Scorecard] = field(default_factory=dict)
    """By trial folder. One with no checklist or no verdict has none."""
    notes: list[str] = field(default_factory=list)


def score(
    benchmark: Benchmark, folders: Sequence[Path | str] | None = None, progress: Progress = SILENT
) -> Scored:
    """By default the trials that `run` has kept. A mark that still holds is not made again."""
    kept = (one.root for one in benchmark.trials.folders())
    roots = [*kept] if folders is None else [x for one in folders for x in trial_folders(Path(one))]
    shared, done, unread = shared_checklist(benchmark), Scored(), list[str]()

    def work(one: Graded) -> str:
        try:
            done.cards[one.folder.root] = scorer.card(one, {**shared, **one.task.checklist})
        except (_Unread, GitError, FileNotFoundError) as error:
            unread.append(f"{one.folder.root}: {error}")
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
            stream((partial(work, one) for one in due), advance, width, benchmark.machine.stop)
    done.cards = {root: done.cards[root] for root in roots if root in done.cards}
    done.notes += [f"Trials that cannot be scored: {len(unread):,}. {x}" for x in unread[:1]]
    done.notes += [*_about([x for one in done.cards.values() for x in one.marks], benchmark)]
    done.notes += [*exposure(benchmark, (one.task for one in due))]
    return done


def score_beside(benchmark: Benchmark, folders: Sequence[Path | str], progress: Progress) -> Scored:
    """For a command whose job is the verdicts, which no fault of a checklist may keep back."""
    try:
        return score(benchmark, folders, progress)
    except InputError as error:
        return Scored(notes=[f"Concerns are not scored. {error} Then run `snowpr score`."])


class _Unread(Exception):
    """One trial's fault, where an `InputError` from the judge's server is every trial's."""


@dataclass(frozen=True)
class _Scorer:
    benchmark: Benchmark
    submissions: Submissions
    model: Model | None

    def card(self, one: Graded, checklist: Checklist) -> Scorecard:
        marks, earlier = dict[str, Mark](), None
        with suppress(FileNotFoundError, InputError):
            earlier = read_record(one.folder.scores, Scorecard, "")
        if one.is_ungrounded:
            why = "The answer does not pass its gate."
            marks = {
                x: rubrics.empty_mark(x, y).replace(met=False, why=why)
                for x, y in checklist.items()
            }
        elif earlier and earlier.submission == one.grade.submission and not earlier.is_ungrounded:
            marks = {x.concern: x for x in earlier.marks if self._holds(x, checklist)}
        if due := {name: own for name, own in checklist.items() if name not in marks}:
            marks |= {x.concern: x for x in self._marks(one, due)}
        count = counted(ordered := tuple(marks[name] for name in checklist))
        card = Scorecard(
            task=one.task.id,
            submission=str(one.grade.submission),
            checklist=checklist_digest(checklist),
            is_ungrounded=one.is_ungrounded,
            marks=ordered,
            coverage=count.covered / count.possible if count else None,
        )
        if card != earlier:
            write_record(one.folder.scores, card)
        return card

    def _holds(self, mark: Mark, checklist: Checklist) -> bool:
        is_same = mark.concern in checklist and checklist[mark.concern].digest == mark.digest
        is_replaced = self.model and mark.judge not in ("", self.model.digest())
        return is_same and mark.met is not None and not is_replaced

    def _marks(self, one: Graded, checklist: Checklist) -> Sequence[Mark]:
        try:
            submission = self.submissions.read(one)
        except InputError as error:
            raise _Unread(error) from error
        examples = Examples(self.benchmark.home)
        judge = RubricJudge(self.model, one.task, examples) if self.model else None
        return rubrics.mark_submission(checklist, submission, self.benchmark.data, judge)


def _about(marks: Sequence[Mark], benchmark: Benchmark) -> Iterator[str]:
    for why, count in Counter(one.why for one in marks if one.met is None).most_common(3):
        yield f"Marks that are left empty: {count:,}. {why} `snowpr score` tries them again."
    for model, judge in sorted(
        {(x.model, x.judge) for x in marks if x.judge and x.met is not None}
    ):
        concerns = {one.digest for one in marks if one.judge == judge}
        if why := why_uncalibrated(load_calibrations(benchmark.home), "concern", judge, concerns):
            yield uncalibrated_warning(model, why)


def exposure(benchmark: Benchmark, tasks: Iterable[Task]) -> Iterator[str]:
    if not (name := path_in_repository(benchmark)):
        return
    mined = {task.id: task for task in tasks if task.origin}
    git = benchmark.store.git
    seen = [x for x, y in mined.items() if git("ls-tree", y.trees.base, "--", name, ok=(0, 128))]
    if seen:
        yield (
            f"{name} is committed, and in the base of {len(seen):,} tasks, such as {seen[0]}. "
            "`run` and `start` take it out of each workspace, but an export has the whole base."
        )

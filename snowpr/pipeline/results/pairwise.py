"""`compare --metric design`: two agents' submissions before the pairwise judge."""

import json
from collections import Counter, defaultdict
from contextlib import suppress
from functools import partial
from statistics import fmean

from snowpr import statistics
from snowpr.errors import InputError, NoAnswer
from snowpr.kinds import kind_of
from snowpr.pipeline.execution.fanout import stream
from snowpr.pipeline.execution.models import open_models, why_model_is_off
from snowpr.progress import SILENT, Progress
from snowpr.records.report import Preference
from snowpr.records.rubric import Aspect
from snowpr.reports import agent_pair
from snowpr.reports.comparisons import verdict_of
from snowpr.reports.grid import shared_tasks, too_many_missing
from snowpr.reports.selection import Selection
from snowpr.rubrics.calibration import load_calibrations, why_uncalibrated
from snowpr.rubrics.examples import Examples
from snowpr.rubrics.pairwise import PairwiseJudge, PairwiseResult, anonymize
from snowpr.rubrics.settings import RubricSettings
from snowpr.trials.submissions import Graded, Submissions, open_submissions

_LONGEST_MESSAGE = 8000


def prefer(
    a: str, b: str, aspect: Aspect, selection: Selection, progress: Progress = SILENT
) -> Preference:
    """Each trial meets the other agent's with the same place among the task's trials."""
    columns, benchmark = agent_pair(a, b, selection), selection.benchmark
    pairs = [
        (ours.folder, theirs.folder)
        for cells in shared_tasks(*columns).values()
        for ours, theirs in zip(cells[0].scored, cells[1].scored, strict=False)
        if ours.folder and theirs.folder
    ]
    if not (benchmark and pairs):
        message = f"There are no submissions of {a} and {b} for the same task."
        raise InputError(message, "Name trial folders, or run it in their benchmark.")
    settings = RubricSettings.load(benchmark.data)
    names = [model for agent in columns for model in agent.models]
    bouts, faults, lacking = defaultdict(list), list[str](), set[str]()

    def work(ours: Graded, theirs: Graded) -> str:
        try:
            if ours.is_ungrounded or theirs.is_ungrounded:
                bouts[ours.task.id].append(
                    PairwiseResult(theirs.is_ungrounded - ours.is_ungrounded)
                )
            else:
                texts = (
                    anonymize(_text(submissions, x, aspect), [a, b, *names]) for x in (ours, theirs)
                )
                found = judge.compare(ours.task, *texts)
                bouts[ours.task.id].append(found)
        except NoAnswer as error:
            faults.append(str(error))
            lacking.add(ours.task.id)
        return ""

    with open_submissions(benchmark) as submissions, open_models(benchmark, progress) as models:
        if reason := why_model_is_off(benchmark, "pairwise"):
            message = f"The pairwise judge cannot run, since {reason}."
            raise InputError(message, "Give a `url` and a `model` under [llm] or [llm.pairwise].")
        model = models.of("pairwise")
        judge = PairwiseJudge(model, aspect, settings.aspects[aspect], Examples(benchmark.home))
        opened = ((submissions.graded(x), submissions.graded(y)) for x, y in pairs)
        with progress("Judging", len(pairs)) as advance:
            jobs = (partial(work, x, y) for x, y in opened if x and y)
            stream(jobs, advance, model.settings.concurrency, benchmark.machine.stop)
    # The pairs that need no judge are no fair sample of a task.
    for task in lacking:
        bouts.pop(task, None)
    if not bouts or too_many_missing(len(lacking), len(bouts)):
        message = f"The judge failed on {len(lacking):,} of {len(lacking) + len(bouts):,} tasks."
        raise NoAnswer(" ".join([message, *faults[:1]]), "")
    leads = [fmean(x.lead for x in own) for own in bouts.values()]
    counts = Counter(x.lead for own in bouts.values() for x in own)
    found, name = (
        statistics.difference(leads, counts.total() / len(leads)),
        str(model.settings.model),
    )
    kin = {one.name: settings.shared_family(name, one.models) for one in columns}
    assert found.interval
    return Preference(
        a=a,
        b=b,
        metric=aspect,
        tasks=len(leads),
        unscored=len(shared_tasks(*columns)) - len(leads),
        wins=counts[1],
        losses=counts[-1],
        ties=counts[0],
        split=sum(x.is_split for own in bouts.values() for x in own),
        unanswered=len(faults),
        complaint=" ".join(faults[:1]),
        difference=found.value,
        interval=found.interval,
        p_value=found.p_value,
        verdict=verdict_of(found),
        judge=name,
        uncalibrated=why_uncalibrated(load_calibrations(benchmark.home), aspect, judge.digest),
        same_family={agent: family for agent, family in kin.items() if family},
    )


def _text(submissions: Submissions, one: Graded, aspect: Aspect) -> str:
    """An agent explains code in its last message."""
    text, said = submissions.read(one).text or "(Nothing was submitted.)", ""
    if aspect == "explanation" and kind_of(one.task).runs_submission:
        with suppress(OSError, ValueError, LookupError, TypeError):
            last = json.loads(one.folder.trajectory.read_bytes())["steps"][-1]
            said = str(last["message"])[:_LONGEST_MESSAGE] if last["source"] == "agent" else ""
    return f"{text}\n\n==> its last message <==\n{said}" if said.strip() else text

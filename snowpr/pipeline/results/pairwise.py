"""`compare --metric design`: has the pairwise judge compare two agents' submissions."""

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
from snowpr.prompt_context.fitting import clipped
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
from snowpr.trials.submissions import GradedTrial, Submissions, open_submissions

_LONGEST_MESSAGE = 8000


def prefer(
    a: str, b: str, aspect: Aspect, selection: Selection, progress: Progress = SILENT
) -> Preference:
    """Compares each trial with the other agent's trial of the same task and position."""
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
    results, faults, failed = defaultdict(list), list[str](), set[str]()

    def work(ours: GradedTrial, theirs: GradedTrial) -> str:
        try:
            if ours.is_ungrounded or theirs.is_ungrounded:
                results[ours.task.id].append(
                    PairwiseResult(theirs.is_ungrounded - ours.is_ungrounded)
                )
            else:
                texts = (
                    anonymize(_text(submissions, trial, aspect), [a, b, *names])
                    for trial in (ours, theirs)
                )
                results[ours.task.id].append(judge.compare(ours.task, *texts))
        except NoAnswer as error:
            faults.append(str(error))
            failed.add(ours.task.id)
        return ""

    with open_submissions(benchmark) as submissions, open_models(benchmark, progress) as models:
        if reason := why_model_is_off(benchmark, "pairwise"):
            message = f"The pairwise judge cannot run, since {reason}."
            raise InputError(message, "Give a `url` and a `model` under [llm] or [llm.pairwise].")
        model = models.of("pairwise")
        judge = PairwiseJudge(model, aspect, settings.aspects[aspect], Examples(benchmark.home))
        opened = (tuple(map(submissions.graded, pair)) for pair in pairs)
        with progress("Judging", len(pairs)) as advance:
            jobs = (partial(work, ours, theirs) for ours, theirs in opened if ours and theirs)
            stream(jobs, advance, model.settings.concurrency, benchmark.machine.stop)
    # The pairs that need no judge are no fair sample of a task.
    for task in failed:
        results.pop(task, None)
    if not results or too_many_missing(len(failed), len(results)):
        message = f"The judge failed on {len(failed):,} of {len(failed) + len(results):,} tasks."
        raise NoAnswer(" ".join([message, *faults[:1]]), "")
    leads = [fmean(result.lead for result in of_task) for of_task in results.values()]
    counts = Counter(result.lead for of_task in results.values() for result in of_task)
    difference = statistics.difference(leads, counts.total() / len(leads))
    name = str(model.settings.model)
    families = {agent.name: settings.shared_family(name, agent.models) for agent in columns}
    assert difference.interval
    return Preference(
        a=a,
        b=b,
        metric=aspect,
        tasks=len(leads),
        unscored=len(shared_tasks(*columns)) - len(leads),
        wins=counts[1],
        losses=counts[-1],
        ties=counts[0],
        split=sum(result.is_split for of_task in results.values() for result in of_task),
        unanswered=len(faults),
        complaint=" ".join(faults[:1]),
        difference=difference.value,
        interval=difference.interval,
        p_value=difference.p_value,
        verdict=verdict_of(difference),
        judge=name,
        uncalibrated=why_uncalibrated(load_calibrations(benchmark.home), aspect, judge.digest),
        same_family={agent: family for agent, family in families.items() if family},
    )


def _text(submissions: Submissions, trial: GradedTrial, aspect: Aspect) -> str:
    """Returns what the judge reads. An agent's explanation of code is in its last message."""
    text, message = submissions.read(trial).text or "(Nothing was submitted.)", ""
    if aspect == "explanation" and kind_of(trial.task).runs_submission:
        with suppress(OSError, ValueError, LookupError, TypeError):
            last = json.loads(trial.folder.trajectory.read_bytes())["steps"][-1]
            if last["source"] == "agent":
                message = clipped(str(last["message"]), _LONGEST_MESSAGE)
    return f"{text}\n\n==> its last message <==\n{message}" if message.strip() else text

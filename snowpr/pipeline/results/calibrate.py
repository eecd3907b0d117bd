"""`calibrate`: compares the judge with reviewers' labels and with the results of trials."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from snowpr.benchmark import Benchmark
from snowpr.errors import InputError
from snowpr.records.rubric import JudgeAgreement
from snowpr.reports.sources import read_scored_trials
from snowpr.rubrics import calibration
from snowpr.screening.calibration import Calibration, calibrate
from snowpr.storage.tables import YES_NO, read_table

_COLUMNS = {
    "id": ("id", "task", "task_id", "pr"),
    "label": ("label", "keep", "decision", "verdict"),
}
_KEEP: dict[str, bool | None] = {
    **YES_NO,
    **dict.fromkeys(("keep", "pass", "approve", "approved", "accept", "good"), True),
    **dict.fromkeys(("reject", "rejected", "drop", "fail", "bad"), False),
    "": None,
}


@dataclass(frozen=True)
class CalibrationResult:
    judge: Calibration | None
    models: list[str]
    labelled_by: dict[str, int]
    """How many labels came from a `person`, a `model` or a `file`."""
    rubrics: list[JudgeAgreement]
    """How far each judge of submissions agrees with its labels."""
    notes: list[str]


def calibrate_judge(
    benchmark: Benchmark, sources: Sequence[Path] = (), labels: Path | None = None
) -> CalibrationResult:
    rubrics, judgements = calibration.calibrate(benchmark), benchmark.judgements.all()
    if rubrics and not (judgements or sources or labels):
        return CalibrationResult(None, [], {}, rubrics, [])
    if not judgements:
        raise InputError(
            "No candidate has been judged.", "Run `snowpr judge` or `snowpr score` first."
        )
    ids = _ids(benchmark)
    labelled = _from_file(labels, ids) if labels else _from_decisions(benchmark)
    trials: dict[str, list[bool]] = defaultdict(list)
    attempts = read_scored_trials(sources, benchmark)
    for outcome in attempts.outcomes:
        trials[ids.get(outcome.task, outcome.task)].append(bool(outcome.passed))
    agreement = calibrate(judgements, {key: keep for key, (keep, _) in labelled.items()}, trials)
    notes = [
        f"Left out, as unknown or not judged: {len(unknown)} of the {what}, such as {min(unknown)}."
        for what, keys in (("labelled ids", labelled), ("tasks with trials", trials))
        if (unknown := keys.keys() - judgements.keys())
    ]
    notes += attempts.notes
    if agreement.labelled and not agreement.rejected_rightly + agreement.rejected_wrongly:
        notes.append(
            "Nothing that the judge rejected has a label, so its recall is overstated. "
            "Label some in a file, or build them with `snowpr draft ID` and review them."
        )
    used = [judgements[key].provenance for key in judgements.keys() & {*labelled, *trials}]
    if len({(provenance.model, provenance.prompt_digest) for provenance in used}) > 1:
        notes.append("These come from several models or prompts. `snowpr judge` renews them.")
    authors = Counter(by for key, (_, by) in labelled.items() if key in judgements)
    models = sorted({provenance.model for provenance in used})
    return CalibrationResult(agreement, models, dict(authors), rubrics, notes)


def _ids(benchmark: Benchmark) -> dict[str, str]:
    """Returns the ids by PR number, in each way that a table may write it, if one change has it."""
    numbered = [change for change in benchmark.changes.all() if change.origin.pr is not None]
    counts = Counter(change.origin.pr for change in numbered)
    unique = (change for change in numbered if counts[change.origin.pr] == 1)
    return {
        form.format(change.origin.pr): change.id
        for change in unique
        for form in ("{}", "#{}", "{}.0")
    }


def _from_decisions(benchmark: Benchmark) -> dict[str, tuple[bool, str]]:
    """Returns for each reviewed task whether it was approved, and by whom."""
    decisions = {task.id: task.decision for task in benchmark.tasks.all() if task.decision}
    return {key: (decision.action == "approve", decision.by) for key, decision in decisions.items()}


def _from_file(path: Path, ids: Mapping[str, str]) -> dict[str, tuple[bool, str]]:
    labelled: dict[str, tuple[bool, str]] = {}
    table = read_table(path, _COLUMNS)
    labels = zip(table.filled("id"), table.meanings("label", _KEEP, "keep or reject"), strict=True)
    for row, (key, keep) in enumerate((ids.get(given, given), keep) for given, keep in labels):
        if keep is not None and labelled.setdefault(key, (keep, "file"))[0] != keep:
            message = f"{table.place(row)} gives {key} another label than before."
            raise InputError(message, "Keep one.")
    return labelled

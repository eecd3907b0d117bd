"""`calibrate`: gathering the labels and the trials that the judge is held against."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from snowpr.benchmark import Benchmark
from snowpr.errors import InputError
from snowpr.records.rubric import Standing
from snowpr.reports.sources import attempts_at_tasks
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
class Calibrated:
    judge: Calibration | None
    models: list[str]
    labelled_by: dict[str, int]
    """By `person`, `model` or `file`."""
    rubrics: list[Standing]
    """Of the judges of submissions."""
    notes: list[str]


def calibrate_judge(
    benchmark: Benchmark, sources: Sequence[Path] = (), labels: Path | None = None
) -> Calibrated:
    rubrics, judgements = calibration.calibrate(benchmark), benchmark.judgements.all()
    if rubrics and not (judgements or sources or labels):
        return Calibrated(None, [], {}, rubrics, [])
    if not judgements:
        raise InputError(
            "No candidate has been judged.", "Run `snowpr judge` or `snowpr score` first."
        )
    ids = _ids(benchmark)
    given = _from_file(labels, ids) if labels else _from_decisions(benchmark)
    trials: dict[str, list[bool]] = defaultdict(list)
    attempts = attempts_at_tasks(sources, benchmark)
    for result in attempts.outcomes:
        trials[ids.get(result.task, result.task)].append(bool(result.passed))
    found = calibrate(judgements, {key: keep for key, (keep, _) in given.items()}, trials)
    notes = [
        f"Left out, as unknown or not judged: {len(left)} of the {what}, such as {min(left)}."
        for what, keys in (("labelled ids", given), ("tasks with trials", trials))
        if (left := keys.keys() - judgements.keys())
    ]
    notes += attempts.notes
    if found.labelled and not found.rejected_rightly + found.rejected_wrongly:
        notes.append(
            "Nothing that the judge rejected has a label, so its recall is overstated. "
            "Label some in a file, or build them with `snowpr draft ID` and review them."
        )
    used = [judgements[key].provenance for key in judgements.keys() & {*given, *trials}]
    if len({(one.model, one.prompt_digest) for one in used}) > 1:
        notes.append("These come from several models or prompts. `snowpr judge` renews them.")
    authors = Counter(by for key, (_, by) in given.items() if key in judgements)
    return Calibrated(found, sorted({one.model for one in used}), dict(authors), rubrics, notes)


def _ids(benchmark: Benchmark) -> dict[str, str]:
    """By PR number, where only one change has it."""
    numbered = [one for one in benchmark.changes.all() if one.origin.pr is not None]
    counts = Counter(one.origin.pr for one in numbered)
    sole = (one for one in numbered if counts[one.origin.pr] == 1)
    return {form.format(one.origin.pr): one.id for one in sole for form in ("{}", "#{}", "{}.0")}


def _from_decisions(benchmark: Benchmark) -> dict[str, tuple[bool, str]]:
    last = {task.id: one for task in benchmark.tasks.all() if (one := task.decision)}
    return {key: (one.action == "approve", one.by) for key, one in last.items()}


def _from_file(path: Path, ids: Mapping[str, str]) -> dict[str, tuple[bool, str]]:
    found: dict[str, tuple[bool, str]] = {}
    table = read_table(path, _COLUMNS)
    labels = zip(table.filled("id"), table.meanings("label", _KEEP, "keep or reject"), strict=True)
    for row, (key, keep) in enumerate((ids.get(given, given), keep) for given, keep in labels):
        if keep is not None and found.setdefault(key, (keep, "file"))[0] != keep:
            message = f"{table.place(row)} gives {key} another label than before."
            raise InputError(message, "Keep one.")
    return found

"""The text form of what models said, and of what that took."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from snowpr.cli.output import Reply, table
from snowpr.cli.views.marks import standings_lines
from snowpr.records.opinion import Opinions, Provenance, Usage
from snowpr.words import count, listed

if TYPE_CHECKING:
    from snowpr.pipeline.build.dry_run import DryRun
    from snowpr.pipeline.build.screening import ScreeningResult
    from snowpr.pipeline.build.stage import StageReport
    from snowpr.pipeline.results.calibrate import CalibrationResult

_MOST_ROWS = 50
_MOST_REASONS = 5
_DONE = {
    "judge": "judged",
    "inspector": "inspected",
    "writer": "described",
    "auditor": "attacked by the model",
}


def opinions_lines(opinions: Opinions) -> Iterator[str]:
    if judged := opinions.judgement:
        yield (
            f"\nJudge: {judged.verdict}. Hardness {judged.hardness} of 5, "
            f"gradeability {judged.gradeability} of 5, predicted {judged.difficulty}."
        )
        yield f"  {_flat(judged.reasoning)}"
        for one in judged.objections:
            yield f"  {one.fault}: {_flat(one.why)}"
            yield from (f"    > {line}" for line in one.quote.splitlines())
        yield from provenance_lines(judged.provenance)
    if seen := opinions.inspection:
        yield f"\nInspector: {seen.verdict}."
        yield from (f"  - {_flat(reason)}" for reason in seen.reasons)
        yield from provenance_lines(seen.provenance)


def provenance_lines(source: Provenance) -> Iterator[str]:
    if source.cut:
        yield f"  The diff was cut, in {listed(source.cut)}."
    if source.out_of_budget:
        yield "  Its budget ran out before it was done."
    yield f"  By {source.model}, with the prompt {source.prompt_digest[:8]}: {_took(source.usage)}."


def screened_lines(screened: "ScreeningResult") -> Iterator[str]:
    def row(said: Opinions) -> tuple[object, ...]:
        verdict = said.judgement.verdict if said.judgement else "not judged"
        scores = (
            getattr(said.judgement, key, "") for key in ("hardness", "gradeability", "difficulty")
        )
        return verdict, *scores, _inspected(said)

    pairs = screened.candidates
    if not any(any(said) for _, said in pairs):
        yield "No candidates." if not pairs else "In the order of a heuristic, not of a model:"
        yield from table([(one.id, one.origin.title) for one, _ in pairs[:_MOST_ROWS]])
    else:
        heading = ("ID", "JUDGE", "HARDNESS", "GRADEABILITY", "PREDICTED", "INSPECTOR", "TITLE")
        rows = [(one.id, *row(said), one.origin.title) for one, said in pairs[:_MOST_ROWS]]
        yield from table([heading, *rows])
    if len(pairs) > _MOST_ROWS:
        yield f"… --json lists the other {len(pairs) - _MOST_ROWS:,}"
    if rejected := sum(bool(said.rejected_by) for _, said in pairs):
        yield f"Rejected: {rejected:,} of {len(pairs):,}."
    yield from stage_report_lines([screened.report])


def _inspected(said: Opinions) -> str:
    seen = said.inspection
    return seen.verdict + " (out of budget)" * seen.provenance.out_of_budget if seen else ""


def stage_report_lines(reports: Sequence["StageReport"]) -> Iterator[str]:
    skipped: dict[str, list[str]] = {}
    for report in reports:
        if report.skipped:
            skipped.setdefault(report.skipped, []).append(report.stage)
        elif not report.model:
            continue
        elif report.answered or report.unanswered:
            done = f"answered for {len(report.answered):,}"
            yield f"{report.stage} ({report.model}): {done}, with {_took(report.usage)}."
        else:
            yield f"{report.stage} ({report.model}): nothing was due."
    yield from (f"{', '.join(names)}: skipped, since {why}." for why, names in skipped.items())


def stage_report_notes(reports: Sequence["StageReport"]) -> list[str]:
    notes: list[str] = []
    for report in reports:
        by_reason: dict[str, list[str]] = {}
        for key, reason in sorted(report.unanswered.items()):
            by_reason.setdefault(reason, []).append(key)
        commonest = sorted(by_reason.items(), key=lambda pair: -len(pair[1]))[:_MOST_REASONS]
        done = _DONE.get(report.stage, f"through the stage {report.stage}")
        notes += (f"Not {done}: {listed(ids)}. {why}" for why, ids in commonest)
        notes += dict.fromkeys(report.notes)
    return notes


def dry_run_reply(plan: "DryRun") -> Reply:
    heading = ("STAGE", "MODEL", "DUE", "INPUT TOKENS AT FIRST", "ALL TOKENS AT MOST")
    rows = {stage: (stage, "none", due, 0, 0) for stage, due in plan.due.items()}
    for estimate in plan.estimates:
        tokens = (estimate.input_tokens, estimate.most_tokens)
        rows[estimate.stage] = (estimate.stage, estimate.model or "none", estimate.due, *tokens)
    lines = list(table([heading, *rows.values()]))
    if not plan.estimates:
        lines.append("No model would be asked.")
    return Reply(vars(plan), lambda: lines, "Without --dry-run, it does the work.")


def calibration_lines(found: "CalibrationResult") -> Iterator[str]:
    def shown(value: float | None, interval: tuple[float, float] | None) -> str:
        if value is None or interval is None:
            return "unknown"
        return f"{value:.0%} (95% interval: {interval[0]:.0%} to {interval[1]:.0%})"

    yield from standings_lines(found.rubrics)
    if not (judge := found.judge):
        return
    if judge.labelled:
        authors = ", ".join(f"{number} from a {by}" for by, number in found.labelled_by.items())
        yield f"{', '.join(found.models)} against {count(judge.labelled, 'label')} ({authors})"
        rows = [
            ("", "LABELLED KEEP", "LABELLED REJECT"),
            ("it kept", judge.kept_rightly, judge.kept_wrongly),
            ("it rejected", judge.rejected_wrongly, judge.rejected_rightly),
        ]
        yield from table(rows, "  ")
        yield f"Precision of keeping: {shown(judge.precision, judge.precision_interval)}"
        yield f"Recall of keeping: {shown(judge.recall, judge.recall_interval)}"
        yield from [f"They differ on {listed(judge.disagreements)}."] * bool(judge.disagreements)
    else:
        yield "Precision and recall: unknown. No judged candidate has a decision or a label."
    if not judge.tried:
        yield "Predicted difficulty: not measured. Name trials of judged tasks."
        return
    rates = ", ".join(f"{level} {rate:.0%}" for level, rate in judge.pass_rates.items())
    yield f"Pass rate by predicted difficulty, over {count(judge.tried, 'task')}: {rates}"
    if judge.spearman is None:
        yield "Spearman correlation: unknown. It takes three tasks, and differences among them."
    else:
        yield f"Spearman correlation: {judge.spearman:+.2f} (p = {judge.p_value:.2g})"


def _took(usage: Usage) -> str:
    tokens = f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
    return f"{count(usage.requests, 'request')}, {'about ' * usage.estimated}{tokens}"


def _flat(text: str) -> str:
    return " ".join(text.split())

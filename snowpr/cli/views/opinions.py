"""The text form of what models said of candidates, and of the tokens that they used."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from snowpr.cli.output import Reply, table
from snowpr.cli.views.scores import agreement_lines
from snowpr.records.opinion import Judgement, Opinions, Provenance, Usage
from snowpr.words import count, listed

if TYPE_CHECKING:
    from snowpr.pipeline.build.dry_run import DryRun
    from snowpr.pipeline.build.screening import ScreeningResult
    from snowpr.pipeline.build.stage import StageReport
    from snowpr.pipeline.results.calibrate import CalibrationResult

_MAX_ROWS = 50
_MAX_REASONS = 5
_DONE = {
    "judge": "judged",
    "inspector": "inspected",
    "writer": "described",
    "auditor": "attacked by the model",
    "prover": "explained",
    "hardener": "hardened",
}


def opinions_lines(opinions: Opinions) -> Iterator[str]:
    if judgement := opinions.judgement:
        yield (
            f"\nJudge: {judgement.verdict}. Hardness {judgement.hardness} of 5, "
            f"gradeability {judgement.gradeability} of 5, predicted {judgement.difficulty}."
        )
        yield f"  {_one_line(judgement.reasoning)}"
        for objection in judgement.objections:
            yield f"  {objection.fault}: {_one_line(objection.why)}"
            yield from (f"    > {line}" for line in objection.quote.splitlines())
        yield from _own_text_lines(judgement)
        yield from provenance_lines(judgement.provenance)
    if inspection := opinions.inspection:
        yield f"\nInspector: {inspection.verdict}."
        yield from (f"  - {_one_line(reason)}" for reason in inspection.reasons)
        yield from provenance_lines(inspection.provenance)


def _own_text_lines(judgement: Judgement) -> Iterator[str]:
    if judgement.clarity and judgement.tolerance:
        verdict = "unfair" if judgement.is_unfair_as_written else "fair"
        yield (
            f"  As a description, the change's own text would be {verdict}: "
            f"clarity {judgement.clarity} of 5, the tests' tolerance {judgement.tolerance} of 5."
        )
    for gap in judgement.gaps:
        yield f"  It does not say: {_one_line(gap.missing)}"
        yield from (f"    > {line}" for line in gap.quote.splitlines())


def provenance_lines(provenance: Provenance) -> Iterator[str]:
    if provenance.cut:
        yield f"  The diff was cut, in {listed(provenance.cut)}."
    if provenance.out_of_budget:
        yield "  Its budget ran out before it was done."
    usage = _usage_text(provenance.usage)
    yield f"  By {provenance.model}, with the prompt {provenance.prompt_digest[:8]}: {usage}."


def screened_lines(screened: "ScreeningResult") -> Iterator[str]:
    def row(opinions: Opinions) -> tuple[object, ...]:
        verdict = opinions.judgement.verdict if opinions.judgement else "not judged"
        scores = (
            getattr(opinions.judgement, key, "")
            for key in ("hardness", "gradeability", "difficulty")
        )
        return verdict, *scores, _inspector_verdict(opinions)

    pairs = screened.candidates
    if not any(any(opinions) for _, opinions in pairs):
        yield "No candidates." if not pairs else "In the order of a heuristic, not of a model:"
        yield from table([(change.id, change.origin.title) for change, _ in pairs[:_MAX_ROWS]])
    else:
        header = ("ID", "JUDGE", "HARDNESS", "GRADEABILITY", "PREDICTED", "INSPECTOR", "TITLE")
        rows = [
            (change.id, *row(opinions), change.origin.title)
            for change, opinions in pairs[:_MAX_ROWS]
        ]
        yield from table([header, *rows])
    if len(pairs) > _MAX_ROWS:
        yield f"… --json lists the other {len(pairs) - _MAX_ROWS:,}"
    if rejected := sum(bool(opinions.rejected_by) for _, opinions in pairs):
        yield f"Rejected: {rejected:,} of {len(pairs):,}."
    yield from stage_report_lines([screened.report])


def _inspector_verdict(opinions: Opinions) -> str:
    inspection = opinions.inspection
    if not inspection:
        return ""
    return inspection.verdict + (" (out of budget)" if inspection.provenance.out_of_budget else "")


def stage_report_lines(reports: Sequence["StageReport"]) -> Iterator[str]:
    skipped: dict[str, list[str]] = {}
    for report in reports:
        if report.skipped:
            skipped.setdefault(report.skipped, []).append(report.stage)
        elif not report.model:
            continue
        elif report.answered or report.unanswered:
            done = f"answered for {len(report.answered):,}"
            yield f"{report.stage} ({report.model}): {done}, with {_usage_text(report.usage)}."
        else:
            yield f"{report.stage} ({report.model}): nothing was due."
    yield from (f"{', '.join(names)}: skipped, since {why}." for why, names in skipped.items())


def stage_report_notes(reports: Sequence["StageReport"]) -> list[str]:
    notes: list[str] = []
    for report in reports:
        by_reason: dict[str, list[str]] = {}
        for key, reason in sorted(report.unanswered.items()):
            by_reason.setdefault(reason, []).append(key)
        commonest = sorted(by_reason.items(), key=lambda pair: -len(pair[1]))[:_MAX_REASONS]
        done = _DONE.get(report.stage, f"through the stage {report.stage}")
        notes += (f"Not {done}: {listed(ids)}. {why}" for why, ids in commonest)
        notes += dict.fromkeys(report.notes)
    return notes


def dry_run_reply(plan: "DryRun") -> Reply:
    header = ("STAGE", "MODEL", "DUE", "INPUT TOKENS AT FIRST", "ALL TOKENS AT MOST")
    rows: dict[str, tuple[object, ...]] = {
        stage: (stage, "none", due, 0, 0) for stage, due in plan.due.items()
    }
    for estimate in plan.estimates:
        most = "up to the agent" if estimate.most_tokens is None else estimate.most_tokens
        tokens = (estimate.input_tokens, most)
        rows[estimate.stage] = (estimate.stage, estimate.model or "none", estimate.due, *tokens)
    lines = list(table([header, *rows.values()]))
    if not plan.estimates:
        lines.append("No model would be asked.")
    return Reply(vars(plan), lambda: lines, "Without --dry-run, it does the work.")


def calibration_lines(result: "CalibrationResult") -> Iterator[str]:
    def with_interval(value: float | None, interval: tuple[float, float] | None) -> str:
        if value is None or interval is None:
            return "unknown"
        return f"{value:.0%} (95% interval: {interval[0]:.0%} to {interval[1]:.0%})"

    yield from agreement_lines(result.rubrics)
    if not (judge := result.judge):
        return
    if judge.labelled:
        authors = ", ".join(f"{number} from a {by}" for by, number in result.labelled_by.items())
        yield f"{', '.join(result.models)} against {count(judge.labelled, 'label')} ({authors})"
        rows = [
            ("", "LABELLED KEEP", "LABELLED REJECT"),
            ("it kept", judge.kept_rightly, judge.kept_wrongly),
            ("it rejected", judge.rejected_wrongly, judge.rejected_rightly),
        ]
        yield from table(rows, "  ")
        yield f"Precision of keeping: {with_interval(judge.precision, judge.precision_interval)}"
        yield f"Recall of keeping: {with_interval(judge.recall, judge.recall_interval)}"
        if judge.disagreements:
            yield f"They differ on {listed(judge.disagreements)}."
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


def _usage_text(usage: Usage) -> str:
    tokens = f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
    tokens += "" if usage.usd is None else f", for ${usage.usd:,.2f}"
    return f"{count(usage.requests, 'request')}, {'about ' if usage.estimated else ''}{tokens}"


def _one_line(text: str) -> str:
    return " ".join(text.split())

"""The text form of tasks and changes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from textwrap import indent

from snowpr.checks import TEXT_CHECKS
from snowpr.checks.caveats import caveats_of
from snowpr.cli.output import table
from snowpr.cli.views import STATE_MEANINGS, log_lines, titled_list
from snowpr.cli.views.audit import audit_lines, suspension
from snowpr.cli.views.hardening import hardening_lines
from snowpr.cli.views.opinions import opinions_lines
from snowpr.cli.views.proof import proof_lines, proof_status
from snowpr.records.change import Change, Origin
from snowpr.records.opinion import Opinions
from snowpr.records.review import MAIN, Decision
from snowpr.records.task import Task
from snowpr.releases.changes import release_with
from snowpr.storage import BenchmarkHome
from snowpr.words import count, listed


def tasks_lines(tasks: Sequence[Task]) -> Iterator[str]:
    def state(task: Task) -> str:
        failures = task.checks.failures if task.checks and task.state == "failed" else []
        return " ".join([task.state, *failures, *(["blocked"] if task.blockers else [])])

    has_proofs = any(task.proved for task in tasks)
    rows = [
        (
            task.id,
            state(task),
            *([proof_status(task)] if has_proofs else []),
            len(task.cases.new),
            len(task.regression_ids),
            len(task.checks.warnings if task.checks else ()),
            len(task.open_findings),
            task.title,
        )
        for task in tasks
    ]
    proof = ["PROOF"] if has_proofs else []
    header = ("ID", "STATE", *proof, "NEW", "REGRESSION", "WARNINGS", "FINDINGS", "TITLE")
    yield from table([header, *rows]) if rows else ["No tasks."]


def change_lines(change: Change, opinions: Opinions) -> Iterator[str]:
    fate = f"rejected by the {opinions.rejected_by}" if opinions.rejected_by else "not built yet"
    yield f"{change.id}: {'dropped' if change.drop else f'a candidate, {fate}'}"
    yield from _origin_lines(change.origin, change.written_by)
    if (traits := change.traits) and not change.own_drop:
        yield f"Area: {change.area}"
        yield (
            f"Fix: {count(traits.source_files, 'source file')} "
            f"in {count(traits.modules, 'module')} ({', '.join(traits.languages) or 'data'}), "
            f"with its tests {'far away' if traits.tests_far else 'nearby'}."
        )
    if change.drop:
        yield f"\nDropped by `{change.drop.rule}`. {change.drop.evidence}"
    yield from opinions_lines(opinions)
    yield from titled_list("Added cases", list(map(str, change.cases.added)))
    yield from titled_list("Changed cases", list(map(str, change.cases.changed)))
    yield from titled_list("Changed data", change.cases.data)


def task_lines(task: Task, opinions: Opinions) -> Iterator[str]:
    meaning, size, cases = STATE_MEANINGS[task.state], task.size, task.cases
    yield f"{task.id}: {task.state}" + (f" ({meaning})" if meaning else "")
    yield f"Kind: {task.kind}"
    if task.origin:
        yield from _origin_lines(task.origin, task.written_by)
    if authored := task.authored:
        parameters = (
            f", with seed {authored.seed} at scale {authored.scale:,}" if authored.scale else ""
        )
        yield f"{authored.title}\nAuthored, in the pack {authored.pack}{parameters}"
    yield f"Fix: {count(size.files, 'source file')}, +{size.added_lines} -{size.removed_lines}"
    for suite in task.suites:
        where = (
            f" in {folder}" if task.other_suites and (folder := suite.environment.folder) else ""
        )
        yield f"Environment{where}: {suite.environment.summary}"
    difficulty = task.labels.difficulty or "unrated"
    area = "the top folder" if task.area == "." else task.area or "none"
    yield f"Revision: {task.revision[:12]}. Area: {area}. Difficulty: {difficulty}."
    yield from (_decision_line(task, decision) for decision in task.decisions)
    if task.is_suspended:
        yield suspension(task)
    if problem := task.problem:
        yield f"\nThe environment is broken. {problem.cause}\nRemedy: {problem.remedy}"
        yield from log_lines(problem.log)
    yield from opinions_lines(opinions)
    if task.checks:
        yield "\nChecks"
        rows = [(name, check.status, check.detail) for name, check in task.checks.results.items()]
        yield from table(rows, "  ")
        yield from (f"  → {check.advice}" for check in task.checks.results.values() if check.advice)
        yield from titled_list("Warnings", task.checks.warnings)
    yield from audit_lines(task)
    yield from proof_lines(task)
    if task.state in ("draft", "approved"):
        caveats = [f"{label}, so {risk}." for label, risk, _ in caveats_of(task).values()]
        yield from titled_list("Caveats", caveats)
    unbuilt = "  (cannot be loaded on the base)"
    yield from titled_list(
        "New cases", [case.id + (unbuilt if case.unbuilt else "") for case in cases.new]
    )
    yield from hardening_lines(task)
    yield from titled_list(
        "Regression cases, by file, target or static check", _regression_lines(task)
    )
    yield from titled_list(
        "Set aside", [f"{case.id}  {case.reason}: {case.detail}" for case in cases.set_aside]
    )
    description, written = task.description, task.written
    if written and written.faults and description.is_ours:
        yield f"\nNone of the writer's {count(written.drafts, 'draft')} was used. In the last:"
        yield from (f"  {fault}" for fault in written.faults)
    yield f"\nDescription (by {' '.join(filter(None, [description.author, description.name]))})"
    yield indent(task.description.text.rstrip(), "  ")
    for variant in task.all_variants[1:]:
        about = f"by {variant.description.name}, revision {variant.revision[:12]}"
        yield f"\nVariant {variant.variant}: {variant.state} ({about})"
        yield indent(variant.description.text.rstrip(), "  ")


def _decision_line(task: Task, decision: Decision) -> str:
    line = "Approved" if decision.action == "approve" else "Rejected"
    if decision.variant != MAIN:
        line += f" the variant {decision.variant},"
    line += f" by {decision.reviewer} ({decision.by}) on {decision.at:%Y-%m-%d}"
    if decision.revision != task.with_variant(decision.variant).revision:
        line += ", before the last edit"
    return f"{line}. {decision.reason}"


def _regression_lines(task: Task) -> list[str]:
    """Returns the static checks and a count of cases for each unit, since there may be
    thousands.
    """
    counts = Counter(case.unit for case in task.cases.regression)
    for suite in task.suites:
        counts.update(
            {
                unit: sum(map(len, sources.values()))
                for unit, sources in suite.existing.cases.items()
            }
        )
    checks = [check.command for check in task.static_checks if check.kind == "types"]
    return [*checks, *(f"{unit}  {number:,}" for unit, number in counts.items())]


def check_problem_lines(task: Task) -> Iterator[str]:
    """Yields the checks that fail, and all warnings."""
    for name, result in task.checks.results.items() if task.checks else ():
        if result.status == "fail":
            yield f"  {name} fails. {result.detail}\n  → {result.advice}"
        yield from (f"  Warning: {warning}" for warning in result.warnings)


def next_step_for(task: Task, home: BenchmarkHome | None = None) -> str:
    """Returns the advice on what to do with the task next. `home` tells whether it is released."""
    if home and task.state == "approved" and (version := release_with(home, task)):
        return f"It is in release {version}. `snowpr run --agent NAME --release {version}` runs it."
    if task.variant != MAIN and task.state in ("draft", "failed"):
        verb = "approve" if task.state == "draft" else "describe --file F"
        return f"`snowpr {verb} {task.id} --variant {task.variant}`"
    if task.state == "failed" and task.checks and set(task.checks.failures) <= set(TEXT_CHECKS):
        return f"`snowpr describe {task.id} --file F` checks another description."
    if task.state == "draft" and task.proof and task.is_unfair:
        again = f"`snowpr prove {task.id} --agent NAME`"
        if task.proof.awaits_trials:
            return f"{again} tries the repaired task afresh."
        return f"Mend it with `snowpr describe` or `set-aside`, then run {again}. Or reject it."
    if task.state == "draft" and task.proof and task.proof.flagged:
        mend = "If nothing demands what it expects, use `snowpr describe` or `set-aside`"
        return f"Read the flagged failure. {mend}. Otherwise, `snowpr approve {task.id}`."
    if task.state == "draft" and task.blockers:
        return f"`snowpr reject {task.id}`, or `snowpr resolve {task.id} {task.blockers[0].id}`."
    if task.authored and task.state in ("failed", "error"):
        return "After mending it or the machine, `snowpr add` it again."
    return {
        "unchecked": f"`snowpr check {task.id}` checks it.",
        "failed": f"After mending it, `snowpr build` or `snowpr check {task.id}` tries again.",
        "error": f"After the remedy, `snowpr build` or `snowpr draft {task.id}` tries again.",
        "draft": f"`snowpr approve {task.id}`, or first `snowpr describe {task.id} --file F`.",
        "approved": "`snowpr release create VERSION` freezes the approved tasks.",
        "rejected": "`snowpr tasks` lists the others.",
    }[task.state]


def _origin_lines(origin: Origin, written_by: Sequence[str]) -> Iterator[str]:
    yield origin.title
    pr = "" if origin.pr is None else f"PR #{origin.pr}, "
    yield f"{pr}commit {origin.commit[:12]} on {origin.base[:12]}, {origin.merged_at:%Y-%m-%d}"
    if written_by:
        yield f"Written by: {listed(written_by)}, at least in part, which the tests may favour."

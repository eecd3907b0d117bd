"""Tasks and changes, one by one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from textwrap import indent

from snowpr.checks import TEXT_CHECKS
from snowpr.cli.output import table
from snowpr.cli.views import MEANINGS, log_lines, titled
from snowpr.cli.views.audit import SUSPENDED, audit_lines
from snowpr.cli.views.opinions import opinions_lines
from snowpr.records.change import Change, Origin
from snowpr.records.opinion import Opinions
from snowpr.records.review import MAIN
from snowpr.records.task import Task
from snowpr.words import count


def tasks_lines(tasks: Sequence[Task]) -> Iterator[str]:
    def state(task: Task) -> str:
        failures = task.checks.failures if task.checks and task.state == "failed" else []
        return " ".join([task.state, *failures, *["blocked"] * bool(task.blockers)])

    rows = [
        (
            one.id,
            state(one),
            len(one.cases.new),
            len(one.regression_ids),
            len(one.checks.warnings if one.checks else ()),
            len(one.open_findings),
            one.title,
        )
        for one in tasks
    ]
    yield from (
        table([("ID", "STATE", "NEW", "REGRESSION", "WARNINGS", "FINDINGS", "TITLE"), *rows])
        if rows
        else ["No tasks."]
    )


def change_lines(change: Change, opinions: Opinions) -> Iterator[str]:
    fate = f"rejected by the {opinions.rejected_by}" if opinions.rejected_by else "not built yet"
    yield f"{change.id}: {'dropped' if change.drop else f'a candidate, {fate}'}"
    yield from _origin_lines(change.origin)
    if traits := change.traits:
        yield f"Area: {change.area}"
        yield (
            f"Fix: {count(traits.source_files, 'source file')} "
            f"in {count(traits.modules, 'module')} ({', '.join(traits.languages) or 'data'}), "
            f"with its tests {'far away' if traits.tests_far else 'nearby'}."
        )
    if change.drop:
        yield f"\nDropped by `{change.drop.rule}`. {change.drop.evidence}"
    yield from opinions_lines(opinions)
    yield from titled("Added cases", list(map(str, change.cases.added)))
    yield from titled("Changed cases", list(map(str, change.cases.changed)))
    yield from titled("Changed data", change.cases.data)


def task_lines(task: Task, opinions: Opinions) -> Iterator[str]:
    meaning, size, cases = MEANINGS[task.state], task.size, task.cases
    yield f"{task.id}: {task.state}" + (f" ({meaning})" if meaning else "")
    yield f"Kind: {task.kind}"
    if task.origin:
        yield from _origin_lines(task.origin)
    if made := task.authored:
        dial = f", with seed {made.seed} at scale {made.scale:,}" if made.scale else ""
        yield f"{made.title}\nAuthored, in the pack {made.pack}{dial}"
    yield f"Fix: {count(size.files, 'source file')}, +{size.added_lines} -{size.removed_lines}"
    for suite in task.suites:
        place = (
            f" in {folder}" if task.other_suites and (folder := suite.environment.folder) else ""
        )
        yield f"Environment{place}: {suite.environment.summary}"
    rated = task.labels.difficulty or "unrated"
    area = "the top folder" if task.area == "." else task.area
    yield f"Revision: {task.revision[:12]}. Area: {area}. Difficulty: {rated}."
    for one in task.decisions:
        verb = "Approved" if one.action == "approve" else "Rejected"
        verb += f" the variant {one.variant}," * (one.variant != MAIN)
        void = ", before the last edit" * (one.revision != task.with_variant(one.variant).revision)
        yield f"{verb} by {one.reviewer} ({one.by}) on {one.at:%Y-%m-%d}{void}. {one.reason}"
    yield from [SUSPENDED] * task.is_suspended
    if problem := task.problem:
        yield f"\nThe environment is broken. {problem.cause}\nRemedy: {problem.remedy}"
        yield from log_lines(problem.log)
    yield from opinions_lines(opinions)
    if task.checks:
        yield "\nChecks"
        rows = [(name, one.status, one.detail) for name, one in task.checks.results.items()]
        yield from table(rows, "  ")
        yield from (f"  → {one.advice}" for one in task.checks.results.values() if one.advice)
        yield from titled("Warnings", task.checks.warnings)
    yield from audit_lines(task)
    mark = "  (cannot be loaded on the base)"
    yield from titled("New cases", [one.id + (mark if one.unbuilt else "") for one in cases.new])
    yield from titled("Checks and units with regression cases", _regression_lines(task))
    yield from titled(
        "Set aside", [f"{one.id}  {one.reason}: {one.detail}" for one in cases.set_aside]
    )
    description, written = task.description, task.written
    if written and written.faults and description.is_ours:
        yield f"\nNone of the writer's {count(written.drafts, 'draft')} was used. In the last:"
        yield from (f"  {fault}" for fault in written.faults)
    yield f"\nDescription (by {' '.join(filter(None, [description.author, description.name]))})"
    yield indent(task.description.text.rstrip(), "  ")
    for told in task.all_variants[1:]:
        about = f"by {told.description.name}, revision {told.revision[:12]}"
        yield f"\nVariant {told.variant}: {told.state} ({about})"
        yield indent(told.description.text.rstrip(), "  ")


def _regression_lines(task: Task) -> list[str]:
    """By unit, since there may be thousands."""
    counts = Counter(case.unit for case in task.cases.regression)
    for suite in task.suites:
        counts.update({k: sum(map(len, v.values())) for k, v in suite.existing.cases.items()})
    checks = [check.command for check in task.static_checks if check.kind == "types"]
    return [*checks, *(f"{unit}  {number:,}" for unit, number in counts.items())]


def concern_lines(task: Task) -> Iterator[str]:
    for name, result in task.checks.results.items() if task.checks else ():
        if result.status == "fail":
            yield f"  {name} fails. {result.detail}\n  → {result.advice}"
        yield from (f"  Warning: {warning}" for warning in result.warnings)


def step_for(task: Task) -> str:
    if task.variant != MAIN and task.state in ("draft", "failed"):
        verb = "approve" if task.state == "draft" else "describe --file F"
        return f"`snowpr {verb} {task.id} --variant {task.variant}`"
    if task.state == "failed" and task.checks and set(task.checks.failures) <= set(TEXT_CHECKS):
        return f"`snowpr describe {task.id} --file F` checks another description."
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


def _origin_lines(origin: Origin) -> Iterator[str]:
    yield origin.title
    pr = "" if origin.pr is None else f"PR #{origin.pr}, "
    yield f"{pr}commit {origin.commit[:12]} on {origin.base[:12]}, {origin.merged_at:%Y-%m-%d}"

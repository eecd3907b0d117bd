"""The text form of records."""

import re
from collections.abc import Iterator, Mapping, Sequence
from textwrap import indent

from snowpr.cli.marks import probe_lines
from snowpr.cli.opinions import opinions_lines, provenance_lines
from snowpr.cli.output import count, table
from snowpr.pipeline.funnel import Funnel
from snowpr.records.audit import Audit, Finding
from snowpr.records.change import Change, Origin
from snowpr.records.opinion import Opinions
from snowpr.records.review import MAIN
from snowpr.records.task import Task
from snowpr.records.trial import Grade

_MOST_LISTED = 8
_LOG_LINES = 30
_TEXT_CHECKS = {"names-symbols", "states-wording", "no-leak"}
_CHANGED = re.compile(r"(?!--- )[-+]")
_DIFF_LINES = 16
_SUSPENDED = "Its approval is suspended until the blocking findings are resolved."
_MEANINGS = {
    "unchecked": "not checked yet",
    "failed": "a check fails",
    "error": "the environment is broken",
    "draft": "awaiting review",
    "approved": "",
    "rejected": "",
}


def funnel_lines(funnel: Funnel) -> Iterator[str]:
    failing = ", ".join(f"{name} {number}" for name, number in funnel.failed_checks.items())
    meanings = _MEANINGS | {"failed": f"a check fails: {failing}"}
    rows: list[tuple[str, int, str]] = [("changes", funnel.changes, "")]
    rows += [(f"  {rule}", number, "dropped") for rule, number in funnel.dropped.items()]
    seen = {"judged": funnel.judged, "inspected": funnel.inspected}
    about = ", ".join(f"{number:,} {what}" for what, number in seen.items() if number)
    rows.append(("candidates", funnel.candidates, about))
    rows += [(f"  {by}", number, "rejected") for by, number in funnel.rejected_by.items()]
    order = "the judge's scores" if funnel.order == "judge" else "a heuristic"
    rows += [("  unbuilt", funnel.unbuilt, f"ordered by {order}")] if funnel.unbuilt else []
    rows.append(("tasks", funnel.tasks, f"{funnel.authored:,} authored" * bool(funnel.authored)))
    if funnel.blocked:
        meanings["draft"] += f"; {funnel.blocked} with a blocking finding"
    rows += [(f"  {state}", n, meanings[state]) for state, n in funnel.states.items() if n]
    yield from table(rows)
    if funnel.releases:
        yield f"releases: {', '.join(funnel.releases)}"


def step_after(funnel: Funnel) -> str:
    states = funnel.states
    steps = (
        (states["unchecked"], "`snowpr check` checks the drafted tasks."),
        (funnel.blocked, "`snowpr tasks` marks the blocked drafts, and `snowpr show ID` says why."),
        (
            states["draft"],
            "`snowpr review` opens the drafts. In a terminal: `tasks`, `show ID` and `approve ID`.",
        ),
        (funnel.unbuilt, "`snowpr build` drafts and checks the candidates."),
        (
            states["approved"] and not funnel.releases,
            "`snowpr release create v1` freezes the approved tasks.",
        ),
        (states["approved"], "`snowpr run --agent NAME` runs an agent on them."),
        (funnel.tasks, "`snowpr tasks` lists the tasks, and `snowpr show ID` says what is wrong."),
        (funnel.changes, "`snowpr changes` says why each was dropped. A wider --since finds more."),
    )
    return next(
        (step for due, step in steps if due), "`snowpr build` takes the newest 500 changes."
    )


def changes_lines(
    changes: Sequence[Change], opinions: Mapping[str, Opinions] | None = None
) -> Iterator[str]:
    def result(change: Change) -> str:
        by = opinions[change.id].rejected_by if opinions else None
        return change.drop.rule if change.drop else f"{by}-rejected" if by else "candidate"

    rows = [
        (
            one.id,
            one.origin.merged_at.date().isoformat(),
            result(one),
            one.origin.title,
        )
        for one in changes
    ]
    yield from table([("ID", "MERGED", "RESULT", "TITLE"), *rows]) if rows else ["No changes."]


def tasks_lines(tasks: Sequence[Task]) -> Iterator[str]:
    def state(task: Task) -> str:
        failures = task.checks.failures if task.checks and task.state == "failed" else []
        return " ".join([task.state, *failures, *["blocked"] * bool(task.blockers)])

    rows = [
        (
            one.id,
            state(one),
            len(one.cases.new),
            len(one.cases.regression),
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
    yield from _listed("Added cases", list(map(str, change.cases.added)))
    yield from _listed("Changed cases", list(map(str, change.cases.changed)))
    yield from _listed("Changed data", change.cases.data)


def task_lines(task: Task, opinions: Opinions) -> Iterator[str]:
    meaning, size, cases = _MEANINGS[task.state], task.size, task.cases
    yield f"{task.id}: {task.state}" + (f" ({meaning})" if meaning else "")
    if task.origin:
        yield from _origin_lines(task.origin)
    if made := task.authored:
        dial = f", with seed {made.seed} at scale {made.scale:,}" if made.scale else ""
        yield f"{made.title}\nAuthored, in the pack {made.pack}{dial}"
    yield f"Fix: {count(size.files, 'source file')}, +{size.added_lines} -{size.removed_lines}"
    if task.suite:
        yield f"Environment: {task.suite.environment.summary}"
    rated = task.labels.difficulty or "unrated"
    yield f"Revision: {task.revision[:12]}. Area: {task.area}. Difficulty: {rated}."
    for one in task.decisions:
        verb = "Approved" if one.action == "approve" else "Rejected"
        verb += f" the variant {one.variant}," * (one.variant != MAIN)
        void = ", before the last edit" * (one.revision != task.told_as(one.variant).revision)
        yield f"{verb} by {one.reviewer} ({one.by}) on {one.at:%Y-%m-%d}{void}. {one.reason}"
    yield from [_SUSPENDED] * task.is_suspended
    if problem := task.problem:
        yield f"\nThe environment is broken. {problem.cause}\nRemedy: {problem.remedy}"
        yield from _log_lines(problem.log)
    yield from opinions_lines(opinions)
    if task.checks:
        yield "\nChecks"
        rows = [(name, one.status, one.detail) for name, one in task.checks.results.items()]
        yield from table(rows, "  ")
        yield from (f"  → {one.advice}" for one in task.checks.results.values() if one.advice)
        yield from _listed("Warnings", task.checks.warnings)
    if task.audit or task.findings or task.soundness == "draft":
        done = _attacks(task, task.audit) if task.audit else "due. `snowpr audit` runs it."
        yield f"\nAudit: {done}"
        for finding in task.open_findings:
            yield f"  {finding.id} ({finding.severity}) {finding.summary}"
            yield from _diff_lines(finding)
        yield from (f"  {r.finding} resolved by {r.reviewer}: {r.reason}" for r in task.resolutions)
        yield from _adversary_lines(task)
        yield from probe_lines(task.probed)
    mark = "  (cannot be loaded on the base)"
    yield from _listed("New cases", [one.id + (mark if one.unbuilt else "") for one in cases.new])
    yield from _listed(
        "Set aside", [f"{one.id}  {one.reason}: {one.detail}" for one in cases.set_aside]
    )
    description, written = task.description, task.written
    if written and written.faults and description.is_ours:
        yield f"\nNone of the writer's {count(written.drafts, 'draft')} was used. In the last:"
        yield from (f"  {fault}" for fault in written.faults)
    yield f"\nDescription (by {' '.join(filter(None, [description.author, description.name]))})"
    yield indent(task.description.text.rstrip(), "  ")
    for told in task.tellings[1:]:
        about = f"by {told.description.name}, revision {told.revision[:12]}"
        yield f"\nVariant {told.variant}: {told.state} ({about})"
        yield indent(told.description.text.rstrip(), "  ")


def concern_lines(task: Task) -> Iterator[str]:
    for name, result in task.checks.results.items() if task.checks else ():
        if result.status == "fail":
            yield f"  {name} fails. {result.detail}\n  → {result.advice}"
        yield from (f"  Warning: {warning}" for warning in result.warnings)


def audits_lines(tasks: Sequence[Task]) -> Iterator[str]:
    for task in tasks:
        yield f"{task.id}: {_attacks(task, task.audit) if task.audit else task.state}"
        yield from [f"  {_SUSPENDED}"] * task.is_suspended
        yield from (f"  {one.id} ({one.severity}) {one.summary}" for one in task.open_findings)
        yield from _adversary_lines(task)
        yield from probe_lines(task.probed)


def _adversary_lines(task: Task) -> Iterator[str]:
    if done := task.challenge:
        graded, found = (
            f"patches graded: {done.patches}",
            count(len(done.findings), "confirmed finding"),
        )
        yield f"  Model adversary: {found}; {graded}."
        yield from (f"    Not confirmed. {claim}" for claim in done.unconfirmed)
        if done.withdrawn:
            yield f"    Confirmed, but not reported: {len(done.withdrawn)}. --json has the diffs."
        yield from (f"  {line}" for line in provenance_lines(done.provenance))


def _diff_lines(finding: Finding) -> Iterator[str]:
    changed = [line for line in finding.diff.splitlines() if _CHANGED.match(line)]
    for line in changed[:_DIFF_LINES]:
        is_file = line.startswith("+++ ")
        yield (
            f"    {line[4:].removeprefix('b/')}, in the {finding.start}:"
            if is_file
            else f"    {line}"
        )
    if len(changed) > _DIFF_LINES:
        yield f"    … --json has the other {len(changed) - _DIFF_LINES} lines"


def _attacks(task: Task, audit: Audit) -> str:
    tried = ", ".join(count(number, kind) for kind, number in audit.tried.items()) or "nothing"
    more = f" The budget left out {audit.untried}." if audit.untried else ""
    return f"tried {tried}; {count(len(task.findings), 'finding')}.{more}"


def step_for(task: Task) -> str:
    if task.variant != MAIN and task.state in ("draft", "failed"):
        verb = "approve" if task.state == "draft" else "describe --file F"
        return f"`snowpr {verb} {task.id} --variant {task.variant}`"
    if task.state == "failed" and task.checks and set(task.checks.failures) <= _TEXT_CHECKS:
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


def grade_lines(folder: object, grade: Grade) -> Iterator[str]:
    yield f"{folder}: {grade.verdict} ({grade.task})"
    yield f"  {grade.reason}"
    if grade.verdict == "fail":
        yield f"  Partial credit: {grade.partial_credit:.0%} of the new cases."
        yield from _listed("  Regression cases that do not pass", grade.broken, gap="")
    yield from _listed("  Flagged, so read the diff", grade.flags, gap="")
    yield from _listed("  Passed only when run again", grade.flakes, gap="")
    yield from _listed("  Edits to the test side, which grading leaves out", grade.replaced, gap="")
    if grade.verdict == "error":
        yield from _log_lines(grade.log)


def _origin_lines(origin: Origin) -> Iterator[str]:
    yield origin.title
    pr = "" if origin.pr is None else f"PR #{origin.pr}, "
    yield f"{pr}commit {origin.commit[:12]} on {origin.base[:12]}, {origin.merged_at:%Y-%m-%d}"


def _listed(title: str, items: Sequence[str], gap: str = "\n") -> Iterator[str]:
    margin = " " * (len(title) - len(title.lstrip()) + 2)
    if items:
        yield f"{gap}{title} ({len(items)})"
        yield from (margin + item for item in items[:_MOST_LISTED])
    if len(items) > _MOST_LISTED:
        yield f"{margin}… --json lists the other {len(items) - _MOST_LISTED}"


def _log_lines(log: str) -> Iterator[str]:
    if lines := log.strip().splitlines():
        yield "\nThe end of the log"
        yield from (f"  {line}" for line in lines[-_LOG_LINES:])

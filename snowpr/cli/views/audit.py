"""The text form of what the audit tried and found."""

import re
from collections.abc import Iterator, Sequence

from snowpr.cli.views.opinions import provenance_lines
from snowpr.cli.views.scores import probe_lines
from snowpr.records.audit import Audit, Finding
from snowpr.records.task import Task
from snowpr.words import count

_CHANGED = re.compile(r"(?!--- )[-+]")
_DIFF_LINES = 16


def suspension(task: Task) -> str:
    """Says what a suspended task waits for."""
    conditions = {
        "the blocking findings are resolved": task.blockers,
        "it is no longer unfair": task.is_unfair,
    }
    awaited = " and ".join(condition for condition, applies in conditions.items() if applies)
    return f"Its approval is suspended until {awaited}."


def audit_lines(task: Task) -> Iterator[str]:
    if task.audit or task.findings or task.state_before_review == "draft":
        summary = _audit_summary(task, task.audit) if task.audit else "due. `snowpr audit` runs it."
        yield f"\nAudit: {summary}"
        for finding in task.open_findings:
            yield f"  {finding.id} ({finding.severity}) {finding.summary}"
            yield from _diff_lines(finding)
        yield from (
            f"  {resolution.finding} resolved by {resolution.reviewer}: {resolution.reason}"
            for resolution in task.resolutions
        )
        yield from _adversary_lines(task)
        yield from probe_lines(task.probed)


def audits_lines(tasks: Sequence[Task]) -> Iterator[str]:
    for task in tasks:
        yield f"{task.id}: {_audit_summary(task, task.audit) if task.audit else task.state}"
        if task.is_suspended:
            yield f"  {suspension(task)}"
        yield from (
            f"  {finding.id} ({finding.severity}) {finding.summary}"
            for finding in task.open_findings
        )
        yield from _adversary_lines(task)
        yield from probe_lines(task.probed)


def _adversary_lines(task: Task) -> Iterator[str]:
    if result := task.challenge:
        graded = f"patches graded: {result.patches}"
        confirmed = count(len(result.findings), "confirmed finding")
        yield f"  Model adversary: {confirmed}; {graded}."
        yield from (f"    Not confirmed. {claim}" for claim in result.unconfirmed)
        if result.withdrawn:
            yield f"    Confirmed, but not reported: {len(result.withdrawn)}. --json has the diffs."
        yield from (f"  {line}" for line in provenance_lines(result.provenance))


def _diff_lines(finding: Finding) -> Iterator[str]:
    changed = [line for line in finding.diff.splitlines() if _CHANGED.match(line)]
    for line in changed[:_DIFF_LINES]:
        if line.startswith("+++ "):
            yield f"    {line[4:].removeprefix('b/')}, in the {finding.start}:"
        else:
            yield f"    {line}"
    if len(changed) > _DIFF_LINES:
        yield f"    … --json has the other {len(changed) - _DIFF_LINES} lines"


def _audit_summary(task: Task, audit: Audit) -> str:
    tried = ", ".join(count(number, kind) for kind, number in audit.tried.items()) or "nothing"
    more = f" The budget left out {audit.untried}." if audit.untried else ""
    return f"tried {tried}; {count(len(task.findings), 'finding')}.{more}"

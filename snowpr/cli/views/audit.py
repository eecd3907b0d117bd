"""What the audit tried and found."""

import re
from collections.abc import Iterator, Sequence

from snowpr.cli.views.marks import probe_lines
from snowpr.cli.views.opinions import provenance_lines
from snowpr.records.audit import Audit, Finding
from snowpr.records.task import Task
from snowpr.words import count

SUSPENDED = "Its approval is suspended until the blocking findings are resolved."
_CHANGED = re.compile(r"(?!--- )[-+]")
_DIFF_LINES = 16


def audit_lines(task: Task) -> Iterator[str]:
    if task.audit or task.findings or task.state_before_review == "draft":
        done = _attacks(task, task.audit) if task.audit else "due. `snowpr audit` runs it."
        yield f"\nAudit: {done}"
        for finding in task.open_findings:
            yield f"  {finding.id} ({finding.severity}) {finding.summary}"
            yield from _diff_lines(finding)
        yield from (f"  {r.finding} resolved by {r.reviewer}: {r.reason}" for r in task.resolutions)
        yield from _adversary_lines(task)
        yield from probe_lines(task.probed)


def audits_lines(tasks: Sequence[Task]) -> Iterator[str]:
    for task in tasks:
        yield f"{task.id}: {_attacks(task, task.audit) if task.audit else task.state}"
        yield from [f"  {SUSPENDED}"] * task.is_suspended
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

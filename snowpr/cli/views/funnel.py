"""The text form of the funnel, and of the mined changes."""

from collections.abc import Iterator, Mapping, Sequence

from snowpr.cli.output import table
from snowpr.cli.views import STATE_MEANINGS
from snowpr.pipeline.results.funnel import Funnel
from snowpr.records.change import Change
from snowpr.records.opinion import Opinions


def funnel_lines(funnel: Funnel) -> Iterator[str]:
    failing = ", ".join(f"{name} {number}" for name, number in funnel.failed_checks.items())
    meanings = STATE_MEANINGS | {"failed": f"a check fails: {failing}"}
    rows: list[tuple[str, int, str]] = [("changes", funnel.changes, "")]
    rows += [(f"  {rule}", number, "dropped") for rule, number in funnel.dropped.items()]
    seen = {"judged": funnel.judged, "inspected": funnel.inspected}
    about = ", ".join(f"{number:,} {what}" for what, number in seen.items() if number)
    rows.append(("candidates", funnel.candidates, about))
    rows += [(f"  {by}", number, "rejected") for by, number in funnel.rejected_by.items()]
    order = "the judge's scores" if funnel.order == "judge" else "a heuristic"
    rows += [("  unbuilt", funnel.unbuilt, f"ordered by {order}")] if funnel.unbuilt else []
    rows.append(("tasks", funnel.tasks, f"{funnel.authored:,} authored" if funnel.authored else ""))
    if funnel.blocked:
        meanings["draft"] += f"; {funnel.blocked} with a blocking finding"
    if unfair := funnel.proofs.get("unfair"):
        meanings["draft"] += f"; {unfair} unfair"
    rows += [(f"  {state}", n, meanings[state]) for state, n in funnel.states.items() if n]
    for kind, own in funnel.kinds.items() if len(funnel.kinds) > 1 else ():
        states = ", ".join(f"{n:,} {state}" for state, n in own.states.items() if n)
        rows.append((f"kind {kind}", own.tasks, states))
    if funnel.proofs:
        statuses = ", ".join(f"{n:,} {status}" for status, n in funnel.proofs.items())
        rows.append(("proofs", sum(funnel.proofs.values()), statuses))
    if funnel.hardened:
        rows.append(("hardened", funnel.hardened, "have cases beyond the change's own"))
    rows += [(name, n, "have its record") for name, n in funnel.stage_records.items()]
    yield from table(rows)
    if funnel.releases:
        yield f"releases: {', '.join(funnel.releases)}"


def step_after(funnel: Funnel) -> str:
    """Returns the advice on what to run next."""
    states = funnel.states
    steps = (
        (states["unchecked"], "`snowpr check` checks the drafted tasks."),
        (funnel.blocked, "`snowpr tasks` marks the blocked drafts, and `snowpr show ID` says why."),
        (
            funnel.proofs.get("unfair"),
            "`snowpr tasks` marks the unfair drafts, and `snowpr show ID` says what to mend.",
        ),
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
        (change.id, change.origin.merged_at.date().isoformat(), result(change), change.origin.title)
        for change in changes
    ]
    yield from table([("ID", "MERGED", "RESULT", "TITLE"), *rows]) if rows else ["No changes."]

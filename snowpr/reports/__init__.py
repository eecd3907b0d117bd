"""From trials to what they show."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product

from snowpr.benchmark import Benchmark
from snowpr.errors import InputError
from snowpr.home.files import bulk
from snowpr.records.report import Comparison, Report, Score, VariantEffect
from snowpr.records.review import MAIN
from snowpr.reports import words
from snowpr.reports.comparing import beaten_by, compare_all, power, tiers
from snowpr.reports.grid import Column
from snowpr.reports.routing import routes
from snowpr.reports.scores import score, with_front
from snowpr.reports.selection import Selection, select
from snowpr.reports.slices import slices
from snowpr.reports.sources import Source

GAPS = (10, 5)


def report(
    benchmark: Benchmark | None = None,
    sources: Sequence[Source] = (),
    *,
    agents: Sequence[str] = (),
    release: str | None = None,
    k: int | None = None,
    gaps: Sequence[float] = GAPS,
) -> Report:
    """On these sources or, with none, on the benchmark's own trials. `gaps` are in points."""
    return study(select(benchmark, sources, agents, release), k, gaps)


def compare(
    a: str,
    b: str,
    benchmark: Benchmark | None = None,
    sources: Sequence[Source] = (),
    *,
    release: str | None = None,
) -> Comparison:
    """One question, so its p-value is not corrected."""
    return contrast(a, b, select(benchmark, sources, (a, b), release))


def contrast(a: str, b: str, selection: Selection) -> Comparison:
    if a == b:
        raise InputError(f"{a} cannot be compared with itself.", "Name two agents.")
    named = {one.name: one for one in selection.columns}
    for found in compare_all([(named[a], named[b])] if {a, b} <= named.keys() else []):
        return found
    message = f"{a} and {b} have no scored trials of the same task in the same revision."
    raise InputError(" ".join([message, *selection.notes]), "Run both on one release.")


@bulk()
def study(selection: Selection, k: int | None = None, gaps: Sequence[float] = GAPS) -> Report:
    """The baselines are shown, but take no part in the contest if there is another agent."""
    scores = {one.agent: one for one in with_front([score(x, k) for x in selection.columns])}
    columns = sorted(selection.columns, key=lambda one: -(scores[one.name].pass_at_1 or 0))
    rivals = [one for one in columns if not one.sample.is_baseline] or columns
    others = [one for one in columns if all(one is not x for x in rivals)]
    comparisons = compare_all(combinations(rivals, 2))
    checks = beaten_by(compare_all([*product(rivals, others), *combinations(others, 2)]))
    beaten = beaten_by(comparisons) | {x for x in checks if scores[x[0]].is_baseline}
    ranks = tiers((name for name in scores if scores[name].tasks), beaten)
    ranked = [scores[one.name].replace(tier=ranks.get(one.name)) for one in (*rivals, *others)]
    ranked[: len(rivals)] = sorted(
        ranked[: len(rivals)], key=lambda one: one.tier or len(ranked) + 1
    )
    enough, cells = power(comparisons, gaps), [one.scored for one in rivals if one.scored]
    common = [task for task in (cells[0] if cells else ()) if all(task in one for one in cells)]
    return Report(
        conclusion=list(words.conclusion(ranked[: len(rivals)], comparisons, enough)),
        tasks=len({task for one in columns for task in one.revisions}),
        agents=ranked,
        comparisons=comparisons,
        power=enough,
        slices=list(slices(rivals, selection.kinds)),
        unsolved=[task for task in common if not any(one[task].passes for one in cells)],
        always_solved=[task for task in common if all(one[task].rate == 1 for one in cells)],
        variants=_variants(rivals),
        routes=list(routes(rivals, selection.kinds)),
        notes=[*selection.notes, *caveats(columns), *_about(ranked, len(common))],
    )


def caveats(columns: Sequence[Column]) -> Iterator[str]:
    for column in columns:
        own = [one for cell in column.cells.values() for one in cell.outcomes]
        older = sum(len(x.outcomes) for cells in column.revisions.values() for x in cells[1:])
        counts = {
            "are errors, and not scored": sum(one.passed is None for one in own),
            "are flagged, so read their diffs": sum(one.is_flagged for one in own),
            "had no sandbox, and could read the fix": sum(one.is_unsealed for one in own),
            "are of older revisions, and count only in comparisons that need them": older,
        }
        yield from (f"Trials of {column.name} that {x}: {n:,}." for x, n in counts.items() if n)


def _about(scores: Sequence[Score], common: int) -> Iterator[str]:
    rivals = [one for one in scores if one.tasks and not one.is_baseline]
    if any(one.tasks != common for one in rivals):
        yield (
            f"The agents have scored trials of different tasks, and {common:,} are common to all. "
            "Each one's own figures and the Pareto front are over its own tasks. The comparisons "
            "and tiers are paired."
        )
    if len({one.k for one in rivals}) > 1:
        yield "k is the fewest trials that each agent has of a task. --k sets one for all."
    for one in scores:
        if one.k_tasks < one.tasks:
            few = one.tasks - one.k_tasks
            yield f"Tasks of {one.agent} with too few trials for pass@k and pass^k: {few:,}."
        if 0 < one.unknown_costs < one.trials:
            yield f"Trials of {one.agent} left out of its costs, as unknown: {one.unknown_costs:,}."


def _variants(columns: Sequence[Column]) -> list[VariantEffect]:
    mains = {x.sample.family: x for x in columns if x.sample.variant == MAIN and x.sample.family}
    told = {x.name: x for x in columns if x.sample.variant != MAIN and x.sample.family in mains}
    found = compare_all((one, mains[one.sample.family]) for one in told.values())
    return [VariantEffect(variant=told[one.a].sample.variant, comparison=one) for one in found]

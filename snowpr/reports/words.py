"""Figures and findings as people read them."""

from collections.abc import Iterator, Sequence

from snowpr.records.report import Comparison, CostComparison, Interval, Power, Score
from snowpr.reports.comparing import beaten_by
from snowpr.statistics import LEAST_TASKS

UNKNOWN = "-"
_MOST_NAMED = 5


def percent(rate: float | None) -> str:
    return UNKNOWN if rate is None else f"{rate:.1%}"


def span(interval: Interval | None) -> str:
    return f"{interval[0]:.0%} to {interval[1]:.0%}" if interval else UNKNOWN


def points(gap: float, signed: bool = False) -> str:
    return f"{round(100 * gap, 1) + 0:{'+' * signed}.1f}"


def gaps(interval: Interval) -> str:
    return " to ".join(points(one, signed=True) for one in interval)


def dollars(amount: float | None) -> str:
    return UNKNOWN if amount is None else f"${amount:,.{4 if 0 < amount < 0.1 else 2}f}"


def chance(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def tasks(count: int) -> str:
    return f"{count:,} task{'s' * (count != 1)}"


def listed(names: Sequence[str]) -> str:
    shown = (
        [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} more"]
        if names[_MOST_NAMED:]
        else names
    )
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def conclusion(
    scores: Sequence[Score], comparisons: Sequence[Comparison], power: Power | None
) -> Iterator[str]:
    """`scores` are of the contestants, the best first."""
    if not (scored := [one for one in scores if one.tasks]):
        yield "No trial is scored, so there is nothing to conclude."
        return
    top, beaten = [one for one in scored if one.tier == 1], beaten_by(comparisons)
    first = top[0]
    if not scored[1:]:
        yield f"{first.agent} {_record(first)}. There is no other agent to compare it with."
    elif not any(one.tasks >= LEAST_TASKS for one in comparisons):
        most = max((one.tasks for one in comparisons), default=0)
        yield (
            f"There is no verdict: it takes {LEAST_TASKS} tasks in common to tell two agents "
            f"apart, and these have {most}."
        )
        yield f"{first.agent} {_record(first)}."
    elif not top[1:]:
        close = [one.agent for one in scored[1:] if (one.agent, first.agent) not in beaten]
        yield (
            f"{first.agent} is the one agent that no other beats."
            if close
            else f"{first.agent} is the best agent here."
        )
        yield f"It {_record(first)}."
        yield from [f"It is not shown to be better than {listed(close)}."] * bool(close)
        yield from _cheaper(first, scored, comparisons)
    else:
        yield f"These trials do not show which is the best of {listed([one.agent for one in top])}."
        yield f"{first.agent} scores highest, which may be chance. It {_record(first)}."
        yield from _cheapest(top, comparisons)
        if rest := [one.agent for one in scored if one.tier != 1]:
            verb = "are each" if rest[1:] else "is"
            yield f"{listed(rest)} {verb} shown to be worse than another agent."
    if power:
        yield about_power(power)


def about_power(power: Power) -> str:
    gap = power.detectable_gap
    can = (
        f"With {tasks(power.tasks)}, a gap under {100 * gap:.0f} points may well be missed. "
        if gap
        else ""
    )
    needs = [f"{count:,} for {one}" for one, count in power.tasks_needed.items()]
    needs[0] = needs[0].replace(" for ", " tasks to detect a gap of ") + " points"
    return f"{can}It takes about {', and '.join(needs)}."


def about(one: Comparison) -> Iterator[str]:
    over = f"{percent(one.pass_a)} against {percent(one.pass_b)} on {tasks(one.tasks)} in common"
    if one.verdict == "unclear":
        yield f"These trials do not show that {one.a} is better or worse than {one.b}: {over}."
    else:
        yield f"{one.a} is {one.verdict} than {one.b}: {over}."
    yield (
        f"The difference is {points(one.difference, signed=True)} points (95% interval "
        f"{gaps(one.interval)}, p {chance(one.p_value)}). {one.a} did better on "
        f"{tasks(one.wins)} and worse on {one.losses:,}."
    )
    if one.wins + one.losses < LEAST_TASKS:
        yield f"A verdict takes at least {LEAST_TASKS} tasks on which they differ."
    if one.cost:
        yield _about_cost(one.a, one.cost)
    if left := left_out(one):
        yield f"Tasks left out: {left}."


def left_out(one: Comparison) -> str:
    why = {
        "only_a": f"only {one.a}",
        "only_b": f"only {one.b}",
        "other_revision": "other revisions",
    }
    return ", ".join(f"{count:,} {why[key]}" for key, count in one.left_out.items() if count)


def _about_cost(agent: str, cost: CostComparison) -> str:
    amount = f"{dollars(abs(cost.difference))} {'more' if cost.difference > 0 else 'less'} a trial"
    if cost.ratio and cost.interval:
        low, high = cost.interval
        amount += f", or {cost.ratio:.2f} times as much (95% interval {low:.2f} to {high:.2f})"
    if cost.verdict == "unclear":
        return f"Neither is shown to be cheaper. {agent} cost {amount}."
    return f"{agent} is {cost.verdict}: {amount}."


def _record(one: Score) -> str:
    said = f"passes {percent(one.pass_at_1)} of its trials on {tasks(one.tasks)}"
    said += f" (95% interval {span(one.interval)})"
    if one.cost_per_trial is None:
        return f"{said}, at a cost that is not known"
    solved = f" and {dollars(one.cost_per_solved)} a solved task" * bool(one.cost_per_solved)
    return f"{said}, at {dollars(one.cost_per_trial)} a trial{solved}"


def _against(name: str, comparisons: Sequence[Comparison]) -> dict[str, tuple[bool, float, float]]:
    """By the other agent: whether this one is shown to be cheaper, its gap, and its worst gap."""
    found = {}
    for one in comparisons:
        verdict = one.cost.verdict if one.cost else None
        if one.a == name:
            found[one.b] = (verdict == "cheaper", -one.difference, -one.interval[0])
        elif one.b == name:
            found[one.a] = (verdict == "dearer", one.difference, one.interval[1])
    return found


def _cheapest(top: Sequence[Score], comparisons: Sequence[Comparison]) -> Iterator[str]:
    for one in top:
        against = _against(one.agent, comparisons)
        facts = [against.get(other.agent) for other in top if other is not one]
        if all(fact and fact[0] for fact in facts):
            risk = max(fact[2] for fact in facts if fact)
            yield (
                f"{one.agent} is the cheapest of them, at {dollars(one.cost_per_trial)} a trial. "
                f"That makes it the one to use, if you can accept that it may be up to "
                f"{100 * max(risk, 0):.0f} points worse."
            )


def _cheaper(
    first: Score, scores: Sequence[Score], comparisons: Sequence[Comparison]
) -> Iterator[str]:
    """The next step down the front."""
    for one in (x for x in scores if x.pareto and x is not first):
        is_cheaper, gap, _ = _against(one.agent, comparisons).get(first.agent, (False, 0, 0))
        if is_cheaper:
            cost = dollars(one.cost_per_trial)
            yield f"{one.agent} is cheaper, at {cost} a trial, and {points(gap)} points lower."
            return

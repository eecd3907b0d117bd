"""Figures and findings as people read them."""

from collections.abc import Iterator

from snowpr.records.report import (
    Comparison,
    CostComparison,
    Coverage,
    CoverageComparison,
    Interval,
    Paired,
    Power,
    Preference,
    Tally,
)
from snowpr.statistics import LEAST_TASKS
from snowpr.words import count, listed

UNKNOWN = "-"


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


def tasks(number: int) -> str:
    return count(number, "task")


def about_power(power: Power) -> str:
    gap = power.detectable_gap
    can = (
        f"With {tasks(power.tasks)} in common, a gap under {100 * gap:.0f} points may be missed. "
        if gap
        else ""
    )
    needs = [f"{count:,} for {one}" for one, count in power.tasks_needed.items()]
    needs[0] = needs[0].replace(" for ", " tasks to detect a gap of ") + " points"
    return f"{can}For agents like these it takes about {', and '.join(needs)}."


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


def detector(name: str, is_uncalibrated: bool = False) -> str:
    if name == "keywords":
        return "keywords (gameable)"
    return f"{name} (not calibrated)" if is_uncalibrated else name


def detectors_of(coverage: Coverage) -> dict[str, str]:
    doubted = {one.detector for one in coverage.concerns if one.is_uncalibrated}
    return {name: detector(name, name in doubted) for name in coverage.by_detector}


def covered(tally: Tally | None) -> str:
    if tally is None:
        return UNKNOWN
    return f"{round(tally.covered, 1):g}/{tally.possible} ({tally.covered / tally.possible:.0%})"


def about_coverage(one: CoverageComparison) -> Iterator[str]:
    yield _headline(one, "coverage")
    yield f"{one.a} covers {covered(one.coverage_a)}, and {one.b} {covered(one.coverage_b)}."
    yield f"{_difference(one)} {one.a} did better on {tasks(one.wins)} and worse on {one.losses:,}."
    yield f"Scored by {listed([detector(name) for name in one.detectors])}."
    for word, sign in (("more", 1), ("less", -1)):
        if shifts := sorted((-sign * gap, x) for x, gap in one.concerns.items() if sign * gap > 0):
            yield f"Met {word} often by {one.a}: {listed([name for _, name in shifts])}."
    yield from [f"Tasks left out, for lack of a mark: {one.unscored:,}."] * bool(one.unscored)


def about_preference(one: Preference) -> Iterator[str]:
    yield _headline(one, one.metric)
    yield (
        f"Of the pairs of trials, {one.a} won {one.wins:,} and lost {one.losses:,}, and "
        f"{one.ties:,} are ties. On {one.split:,} of those the two orders disagreed."
    )
    yield _difference(one)
    yield f"Judged by {one.judge}, which is {'not ' * bool(one.uncalibrated)}calibrated."
    if one.unanswered:
        yield f"Pairs that are left out: {one.unanswered:,}. {one.complaint}"


def _headline(one: Paired, metric: str) -> str:
    said = f"{one.a} is {one.verdict} than {one.b} in {metric}"
    if one.verdict == "unclear":
        said = f"These trials do not show that {one.a} is better or worse than {one.b} in {metric}"
    few = f" A verdict takes at least {LEAST_TASKS} on which they differ."
    return f"{said}, on {tasks(one.tasks)} in common.{few * (one.tasks < LEAST_TASKS)}"


def _difference(one: Paired) -> str:
    return (
        f"The paired difference is {points(one.difference, signed=True)} points (95% interval "
        f"{gaps(one.interval)}, p {chance(one.p_value)})."
    )


def left_out(one: Comparison) -> str:
    why = {
        "only_a": f"run only by {one.a}",
        "only_b": f"run only by {one.b}",
        "errors": "with only errors",
        "other_revision": "in other revisions",
    }
    return ", ".join(f"{count:,} {why[key]}" for key, count in one.left_out.items() if count)


def _about_cost(agent: str, cost: CostComparison) -> str:
    amount = f"{dollars(abs(cost.difference))} {'more' if cost.difference > 0 else 'less'} a trial"
    if not cost.difference:
        return "They cost the same."
    if cost.ratio and cost.interval:
        low, high = cost.interval
        amount += f", or {cost.ratio:.2f} times as much (95% interval {low:.2f} to {high:.2f})"
    if cost.verdict == "unclear":
        return f"Neither is shown to be cheaper. {agent} cost {amount}."
    return f"{agent} is {cost.verdict}: {amount}."

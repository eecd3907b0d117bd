"""Formats a report's figures, and puts comparisons into sentences."""

from collections.abc import Iterator

from snowpr.records.report import (
    BudgetUnit,
    ChecklistCoverage,
    Comparison,
    CostComparison,
    CoverageComparison,
    CoverageTotal,
    Interval,
    PairedComparison,
    Power,
    Preference,
)
from snowpr.statistics import LEAST_TASKS
from snowpr.words import count, listed

UNKNOWN = "-"


def percent(rate: float | None) -> str:
    return UNKNOWN if rate is None else f"{rate:.1%}"


def percent_range(interval: Interval | None) -> str:
    return f"{interval[0]:.0%} to {interval[1]:.0%}" if interval else UNKNOWN


def points(gap: float, signed: bool = False) -> str:
    # Adding zero turns -0.0 into 0.0.
    return format(round(100 * gap, 1) + 0, "+.1f" if signed else ".1f")


def points_range(interval: Interval) -> str:
    return " to ".join(points(bound, signed=True) for bound in interval)


def dollars(amount: float | None) -> str:
    return UNKNOWN if amount is None else f"${amount:,.{4 if 0 < amount < 0.1 else 2}f}"


def budget(amount: float, unit: BudgetUnit) -> str:
    number = f"{amount:,.9f}".rstrip("0").rstrip(".")
    if unit == "seconds":
        return f"{number} s"
    return f"${amount:.2f}" if 0.1 <= amount < 1 else f"${number}"


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def tasks(number: int) -> str:
    return count(number, "task")


def covered(tally: CoverageTotal | None) -> str:
    if tally is None:
        return UNKNOWN
    return f"{round(tally.covered, 1):g}/{tally.possible} ({tally.covered / tally.possible:.0%})"


def detector_label(name: str, is_uncalibrated: bool = False) -> str:
    """Returns a detector's name, with the reason to doubt it if there is one."""
    if name == "keywords":
        return "keywords (gameable)"
    return f"{name} (not calibrated)" if is_uncalibrated else name


def detector_labels(coverage: ChecklistCoverage) -> list[str]:
    uncalibrated = {concern.detector for concern in coverage.concerns if concern.is_uncalibrated}
    return [detector_label(name, name in uncalibrated) for name in coverage.by_detector]


def describe_power(power: Power) -> str:
    needs = [f"{needed:,} for {gap}" for gap, needed in power.tasks_needed.items()]
    needs[0] = needs[0].replace(" for ", " tasks to detect a gap of ") + " points"
    text = f"For agents like these it takes about {', and '.join(needs)}."
    if not power.detectable_gap:
        return text
    gap = f"{100 * power.detectable_gap:.0f} points"
    return f"With {tasks(power.tasks)} in common, a gap under {gap} may be missed. {text}"


def describe_pass_rates(pair: Comparison) -> Iterator[str]:
    rates = f"{percent(pair.pass_a)} against {percent(pair.pass_b)}"
    yield f"{_verdict(pair)}: {rates} on {tasks(pair.tasks)} in common."
    yield f"The difference is {_difference(pair)}. {_wins_and_losses(pair)}"
    if pair.wins + pair.losses < LEAST_TASKS:
        yield f"A verdict takes at least {LEAST_TASKS} tasks on which they differ."
    if pair.cost:
        yield _describe_cost(pair.a, pair.cost)
    if left_out := tasks_left_out(pair):
        yield f"Tasks left out: {left_out}."


def describe_coverage(pair: CoverageComparison) -> Iterator[str]:
    yield _headline(pair, "coverage")
    yield f"{pair.a} covers {covered(pair.coverage_a)}, and {pair.b} {covered(pair.coverage_b)}."
    yield f"The paired difference is {_difference(pair)}. {_wins_and_losses(pair)}"
    yield f"Scored by {listed([detector_label(name) for name in pair.detectors])}."
    for word, sign in (("more", 1), ("less", -1)):
        largest_first = sorted((-sign * gap, name) for name, gap in pair.concerns.items())
        if names := [name for order, name in largest_first if order < 0]:
            yield f"Met {word} often by {pair.a}: {listed(names)}."
    if pair.unscored:
        yield f"Tasks left out, for lack of a mark: {pair.unscored:,}."


def describe_preference(pair: Preference) -> Iterator[str]:
    yield _headline(pair, pair.metric)
    yield (
        f"Of the pairs of trials, {pair.a} won {pair.wins:,} and lost {pair.losses:,}, and "
        f"{pair.ties:,} are ties. On {pair.split:,} of those the two orders disagreed."
    )
    yield f"The paired difference is {_difference(pair)}."
    yield f"Judged by {pair.judge}, which is {'not ' if pair.uncalibrated else ''}calibrated."
    if pair.unanswered:
        yield f"Pairs that are left out: {pair.unanswered:,}. {pair.complaint}"


def tasks_left_out(pair: Comparison) -> str:
    reasons = {
        "only_a": f"run only by {pair.a}",
        "only_b": f"run only by {pair.b}",
        "errors": "with only errors",
        "other_revision": "in other revisions",
    }
    return ", ".join(f"{total:,} {reasons[key]}" for key, total in pair.left_out.items() if total)


def _verdict(pair: Comparison | PairedComparison) -> str:
    if pair.verdict == "unclear":
        return f"These trials do not show that {pair.a} is better or worse than {pair.b}"
    return f"{pair.a} is {pair.verdict} than {pair.b}"


def _headline(pair: PairedComparison, metric: str) -> str:
    text = f"{_verdict(pair)} in {metric}, on {tasks(pair.tasks)} in common."
    if pair.tasks < LEAST_TASKS:
        text += f" A verdict takes at least {LEAST_TASKS} on which they differ."
    return text


def _difference(pair: Comparison | PairedComparison) -> str:
    certainty = f"95% interval {points_range(pair.interval)}, p {p_value(pair.p_value)}"
    return f"{points(pair.difference, signed=True)} points ({certainty})"


def _wins_and_losses(pair: Comparison | PairedComparison) -> str:
    return f"{pair.a} did better on {tasks(pair.wins)} and worse on {pair.losses:,}."


def _describe_cost(agent: str, cost: CostComparison) -> str:
    if not cost.difference:
        return "They cost the same."
    amount = f"{dollars(abs(cost.difference))} {'more' if cost.difference > 0 else 'less'} a trial"
    if cost.ratio and cost.interval:
        low, high = cost.interval
        amount += f", or {cost.ratio:.2f} times as much (95% interval {low:.2f} to {high:.2f})"
    if cost.verdict == "unclear":
        return f"Neither is shown to be cheaper. {agent} cost {amount}."
    return f"{agent} is {cost.verdict}: {amount}."

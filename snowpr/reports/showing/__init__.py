"""A report's tables, which the terminal, Markdown and the page all show."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean

from snowpr.records.report import Comparison, ConcernScore, Report
from snowpr.reports import routing, words
from snowpr.reports.words import UNKNOWN, dollars, percent
from snowpr.words import listed

_PHASES = ("explore", "edit", "verify", "other")
_MOST_PAIRS = 15


@dataclass(frozen=True)
class Section:
    title: str
    about: str
    rows: Sequence[Sequence[str]]
    """The heading first."""
    names: int = 1
    """How many columns hold names, before those of figures."""


def scores(report: Report) -> Section:
    rows = [
        [
            "agent",
            "tier",
            "pass@1",
            "95% interval",
            "tasks",
            "trials",
            "errors",
            "credit",
            "k",
            "pass@k",
            "pass^k",
        ]
    ]
    for one in report.agents:
        name, tier = one.agent + " (baseline)" * one.is_baseline, str(one.tier or UNKNOWN)
        counts = (f"{x:,}" for x in (one.tasks, one.trials, one.errors))
        row = [name, tier, percent(one.pass_at_1), words.span(one.interval), *counts]
        repeated = [str(one.k), *map(percent, (one.pass_at_k, one.pass_hat_k))]
        rows.append(
            [*row, percent(one.partial_credit), *(repeated if (one.k or 1) > 1 else [UNKNOWN] * 3)]
        )
    about = (
        "pass@1 is the share of trials that pass. pass@k is the share of tasks solved at least "
        "once in k trials, and pass^k every time. Nobody is shown to beat an agent of tier 1."
    )
    return Section("Scores", about, _without_unknown(rows))


def details(report: Report) -> Iterator[Section]:
    for section in (
        _costs(report),
        _comparisons(report),
        _coverage(report),
        _concerns(report),
        _variants(report),
        _routes(report),
        _phases(report),
    ):
        if section.rows[1:] and section.rows[0][1:]:
            yield section


def slices(report: Report) -> Iterator[Section]:
    names = [
        one.agent for one in report.agents if any(one.agent in x.agents for x in report.slices)
    ]
    for by, group in groupby(report.slices, lambda one: one.by):
        rows = [[by, "tasks", *names]]
        for one in group:
            found = (one.agents.get(name) for name in names)
            rates = (
                f"{x.pass_at_1:.0%}" + f" of {x.tasks:,}" * (x.tasks < one.tasks) if x else UNKNOWN
                for x in found
            )
            rows.append([one.value, f"{one.tasks:,}", *rates])
        if rows[2:]:
            yield Section(f"By {by}", "", rows)


def extremes(report: Report) -> Iterator[tuple[str, list[str]]]:
    every = (("nobody solves", report.unsolved), ("everybody always solves", report.always_solved))
    return ((f"Tasks that {what} ({len(ids):,})", ids) for what, ids in every if ids)


def _costs(report: Report) -> Section:
    rows = [
        ["agent", "a trial", "a solved task", "Pareto front", "tokens", "new tokens", "seconds"]
    ]
    for one in (x for x in report.agents if not x.is_baseline):
        amounts = (one.tokens_per_trial, one.new_tokens_per_trial, one.seconds_per_trial)
        front = {True: "on it", False: "no", None: UNKNOWN}[one.pareto]
        costs = map(dollars, (one.cost_per_trial, one.cost_per_solved))
        rows.append(
            [
                one.agent,
                *costs,
                front,
                *(UNKNOWN if x is None else f"{x:,.{x < 10:d}f}" for x in amounts),
            ]
        )
    about = "For an agent on the front, no other did better for the same cost or less."
    return Section("Cost", about, _without_unknown(rows))


def _comparisons(report: Report) -> Section:
    every, best = report.comparisons, report.agents[0].agent
    is_long = len(every) > _MOST_PAIRS
    shown = [one for one in every if not is_long or best in (one.a, one.b)]
    about = "A against B, in points, on the tasks that both ran. p allows for all the pairs."
    about += f" These are {len(shown)} of the {len(every)} pairs, which the JSON has." * is_long
    return Section("Comparisons", about, _pairs(shown), names=2)


def _coverage(report: Report) -> Section:
    heads = [*dict.fromkeys(name for one in report.coverage for name in one.by_detector)]
    doubted = {x.detector for one in report.coverage for x in one.concerns if x.is_uncalibrated}
    rows = [["agent", "covered", *(words.detector(x, x in doubted) for x in heads), "unscored"]]
    for one in report.coverage:
        parts = map(one.by_detector.get, heads)
        rows.append([one.agent, *map(words.covered, (one.whole, *parts)), f"{one.unscored:,}"])
    about = (
        "Concerns met of those listed, for one trial of each task, and by what found them. "
        "They are no part of a verdict. A task that lacks a mark is left out, "
        "and with over a fifth of them there is no figure."
    )
    return Section("Coverage", about, rows)


def _concerns(report: Report) -> Section:
    real = {one.agent for one in report.agents if not one.is_baseline}
    shown = [one for one in report.coverage if one.agent in real] or report.coverage
    found: dict[tuple[str, str], dict[str, ConcernScore]] = defaultdict(dict)
    for agent, one in ((x.agent, y) for x in shown for y in x.concerns):
        found[one.concern, one.detector][agent] = one
    rows = [["concern", "found by", *(one.agent for one in shown)]]
    for key in sorted(found, key=lambda x: (fmean(y.met / y.scored for y in found[x].values()), x)):
        own = [found[key].get(one.agent) for one in shown]
        by = words.detector(key[1], any(x.is_uncalibrated for x in found[key].values()))
        rows.append(
            [key[0], by, *(f"{x.scored - x.met:,} of {x.scored:,}" if x else UNKNOWN for x in own)]
        )
    about = "The trials that do not meet each, with the most often dropped first."
    return Section("Dropped concerns", about, rows, names=2)


def _variants(report: Report) -> Section:
    about = "An agent with a variant (A) against the same one with the main description (B)."
    return Section("Descriptions", about, _pairs([x.comparison for x in report.variants]), names=2)


def _pairs(comparisons: Sequence[Comparison]) -> list[list[str]]:
    rows = [["A", "B", "A's score", "gap", "95% interval", "p", "tasks", "left out", "A's cost"]]
    for one in comparisons:
        cost = f"{one.cost.ratio:.2f}x, " if one.cost and one.cost.ratio else ""
        gap = (words.points(one.difference, signed=True), words.gaps(one.interval))
        counts = (f"{x:,}" for x in (one.tasks, sum(one.left_out.values())))
        row = [one.a, one.b, one.verdict, *gap, words.chance(one.adjusted_p_value), *counts]
        rows.append([*row, cost + one.cost.verdict if one.cost else UNKNOWN])
    return _without_unknown(rows)


def _routes(report: Report) -> Section:
    rows = [["routed by", "agents", "tasks", "pass@1", "gap", "95% interval", "a trial", "saves"]]
    for one in report.routes:
        used = listed(list(dict.fromkeys([*one.choices.values(), one.default])))
        gap = (words.points(one.difference, signed=True), words.gaps(one.interval))
        costs = (dollars(one.cost_per_trial), percent(one.saving))
        rows.append([one.by, used, f"{one.tasks:,}", percent(one.pass_at_1), *gap, *costs])
    about = (
        f"Each kind of task goes to the cheapest agent within {routing.MARGIN * 100:.0f} points of "
        "the best, as other tasks show it. That is held against always using the best agent. "
        "The best of several rows is partly luck."
    )
    return Section("Routing", about, rows, names=2)


def _phases(report: Report) -> Section:
    known = {one.agent: one.phases for one in report.agents if one.phases}
    names = list(dict.fromkeys([*_PHASES, *(name for one in known.values() for name in one)]))
    rows = [[agent, *(f"{one.get(name, 0):.1f}" for name in names)] for agent, one in known.items()]
    about = "For a trial. Calls are sorted by patterns, so take this as a sketch."
    return Section("Tool calls", about, [["agent", *names], *rows])


def _without_unknown(rows: list[list[str]]) -> list[list[str]]:
    columns = [one for one in zip(*rows, strict=True) if not rows[1:] or {*one[1:]} != {UNKNOWN}]
    return [list(row) for row in zip(*columns, strict=True)]

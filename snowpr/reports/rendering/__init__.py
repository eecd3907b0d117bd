"""Lays a report out as tables, which the terminal, the Markdown and the HTML page all show."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean

from snowpr.records.report import BudgetCurves, Comparison, ConcernScore, Report, Slice
from snowpr.reports import routing, wording
from snowpr.reports.wording import UNKNOWN, dollars, percent
from snowpr.words import listed

_PHASES = ("explore", "edit", "verify", "other")
_MAX_PAIRS = 15
BUDGET_TITLES = {"usd": "Pass rate within a cost", "seconds": "Pass rate within a time"}


@dataclass(frozen=True)
class Section:
    """A table with its title. The report templates read these fields."""

    title: str
    about: str
    rows: Sequence[Sequence[str]]
    """The first is the header."""
    names: int = 1
    """How many columns hold names, before those that hold figures."""


def scores(report: Report) -> Section:
    header = ["agent", "tier", "pass@1", "95% interval", "tasks", "trials", "errors", "credit"]
    rows = [[*header, "k", "pass@k", "pass^k"]]
    for score in report.agents:
        name = f"{score.agent} (baseline)" if score.is_baseline else score.agent
        rate = (percent(score.pass_at_1), wording.percent_range(score.interval))
        counts = (f"{count:,}" for count in (score.tasks, score.trials, score.errors))
        row = [name, str(score.tier or UNKNOWN), *rate, *counts, percent(score.partial_credit)]
        at_k = [str(score.k), percent(score.pass_at_k), percent(score.pass_hat_k)]
        rows.append(row + (at_k if (score.k or 1) > 1 else [UNKNOWN] * 3))
    about = (
        "pass@1 is the share of trials that pass. pass@k is the share of tasks solved at least "
        "once in k trials, and pass^k every time. Nobody is shown to beat an agent of tier 1."
    )
    return Section("Scores", about, _drop_empty_columns(rows))


def details(report: Report) -> Iterator[Section]:
    """Yields the tables that follow the scores, but for those that would be empty."""
    sections = (
        _hardening(report),
        _costs(report),
        *map(_budgets, report.budgets),
        *(
            table(report)
            for table in (_comparisons, _coverage, _concerns, _variants, _routes, _phases)
        ),
    )
    for section in sections:
        if len(section.rows) > 1 and len(section.rows[0]) > 1:
            yield section


def slices(report: Report) -> Iterator[Section]:
    """Yields a table for each attribute that has more than one value."""
    sliced = {name for part in report.slices for name in part.agents}
    names = [score.agent for score in report.agents if score.agent in sliced]
    for by, parts in groupby(report.slices, lambda part: part.by):
        rows = [
            [part.value, f"{part.tasks:,}", *(_slice_rate(part, name) for name in names)]
            for part in parts
        ]
        if len(rows) > 1:
            yield Section(f"By {by}", "", [[by, "tasks", *names], *rows])


def extremes(report: Report) -> Iterator[tuple[str, list[str]]]:
    """Yields a title and the ids for the tasks that nobody solves, and those that all do."""
    groups = {"nobody solves": report.unsolved, "everybody always solves": report.always_solved}
    return ((f"Tasks that {what} ({len(ids):,})", ids) for what, ids in groups.items() if ids)


def _slice_rate(part: Slice, agent: str) -> str:
    if not (score := part.agents.get(agent)):
        return UNKNOWN
    return f"{score.pass_at_1:.0%}" + (f" of {score.tasks:,}" if score.tasks < part.tasks else "")


def _hardening(report: Report) -> Section:
    header = ["solutions by", "PR's own cases", "hardened", "hardened tasks"]
    rows = [[*header, "bonus", "beats the fix", "bonus tasks"]]
    hardening = report.hardening
    for score in (*hardening.agents, hardening.merged_fix) if hardening else ():
        rates = map(percent, (score.own_pass_at_1, score.pass_at_1))
        bonus = map(percent, (score.bonus, score.beats_fix))
        hardened = f"{score.hardened_tasks:,} of {score.tasks:,}"
        bonus_tasks = f"{score.bonus_tasks:,}" if score.bonus_tasks else UNKNOWN
        rows.append([score.agent, *rates, hardened, *bonus, bonus_tasks])
    about = "The pass rate without and with the hardened cases. All other tables are with them."
    if hardening and hardening.merged_fix.bonus_tasks:
        about += (
            " The bonus is the share passed of the cases that the merged fix fails, and decides no "
            "verdict. A trial beats the fix if it passes, and passes one of those too."
        )
    return Section("Hardened cases", about, _drop_empty_columns(rows))


def _budgets(budgets: BudgetCurves) -> Section:
    columns = budgets.round_budgets
    rows = [["agent", *(wording.budget(amount, budgets.unit) for amount in columns)]]
    for agent, curve in budgets.curves.items():
        rows.append([agent, *(percent(rate) for amount, rate in curve if amount in columns)])
    about = "The share of trials that passed, and took no more than this for the one trial."
    if budgets.left_out:
        about += " It leaves out the agents for which that is not known."
    return Section(BUDGET_TITLES[budgets.unit], about, rows)


def _costs(report: Report) -> Section:
    rows = [
        ["agent", "a trial", "a solved task", "Pareto front", "tokens", "new tokens", "seconds"]
    ]
    for score in (score for score in report.agents if not score.is_baseline):
        costs = map(dollars, (score.cost_per_trial, score.cost_per_solved))
        front = {True: "on it", False: "no", None: UNKNOWN}[score.pareto]
        amounts = (score.tokens_per_trial, score.new_tokens_per_trial, score.seconds_per_trial)
        rows.append([score.agent, *costs, front, *map(_amount, amounts)])
    about = "For an agent on the Pareto front, no other did better for the same cost or less."
    return Section("Cost", about, _drop_empty_columns(rows))


def _amount(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:,.{1 if value < 10 else 0}f}"


def _comparisons(report: Report) -> Section:
    pairs, best = report.comparisons, report.agents[0].agent
    about = (
        "A against B, in percentage points, on the tasks that both ran. "
        "p is corrected for the number of pairs."
    )
    if (total := len(pairs)) > _MAX_PAIRS:
        pairs = [pair for pair in pairs if best in (pair.a, pair.b)]
        about += f" These are {len(pairs)} of the {total} pairs, which the JSON has."
    return Section("Comparisons", about, _pair_rows(pairs), names=2)


def _coverage(report: Report) -> Section:
    detectors = [*dict.fromkeys(name for agent in report.coverage for name in agent.by_detector)]
    concerns = (concern for agent in report.coverage for concern in agent.concerns)
    uncalibrated = {concern.detector for concern in concerns if concern.is_uncalibrated}
    labels = (wording.detector_label(name, name in uncalibrated) for name in detectors)
    rows = [["agent", "covered", *labels, "unscored"]]
    for coverage in report.coverage:
        tallies = (coverage.whole, *map(coverage.by_detector.get, detectors))
        rows.append([coverage.agent, *map(wording.covered, tallies), f"{coverage.unscored:,}"])
    about = (
        "How many of the checklists' concerns are met, for one trial of each task, in all and by "
        "detector. They are no part of a verdict. A task that lacks a mark is left out, "
        "and if over a fifth of the tasks do there is no figure."
    )
    return Section("Coverage", about, rows)


def _concerns(report: Report) -> Section:
    real_agents = {score.agent for score in report.agents if not score.is_baseline}
    shown = [coverage for coverage in report.coverage if coverage.agent in real_agents]
    by_concern: dict[tuple[str, str], dict[str, ConcernScore]] = defaultdict(dict)
    for coverage in shown or report.coverage:
        for score in coverage.concerns:
            by_concern[score.concern, score.detector][coverage.agent] = score

    def share_met(key: tuple[str, str]) -> float:
        return fmean(score.met / score.scored for score in by_concern[key].values())

    agents = [coverage.agent for coverage in shown or report.coverage]
    rows = [["concern", "found by", *agents]]
    for concern, detector in sorted(sorted(by_concern), key=share_met):
        by_agent = by_concern[concern, detector]
        is_uncalibrated = any(score.is_uncalibrated for score in by_agent.values())
        unmet = (
            f"{score.scored - score.met:,} of {score.scored:,}" if score else UNKNOWN
            for score in map(by_agent.get, agents)
        )
        rows.append([concern, wording.detector_label(detector, is_uncalibrated), *unmet])
    about = "How many trials do not meet each concern, with the most often dropped first."
    return Section("Dropped concerns", about, rows, names=2)


def _variants(report: Report) -> Section:
    about = "An agent with a variant (A) against the same one with the main description (B)."
    rows = _pair_rows([variant.comparison for variant in report.variants])
    return Section("Descriptions", about, rows, names=2)


def _pair_rows(comparisons: Sequence[Comparison]) -> list[list[str]]:
    rows = [["A", "B", "A's score", "gap", "95% interval", "p", "tasks", "left out", "A's cost"]]
    for pair in comparisons:
        ratio = f"{pair.cost.ratio:.2f}x, " if pair.cost and pair.cost.ratio else ""
        gap = (wording.points(pair.difference, signed=True), wording.points_range(pair.interval))
        counts = (f"{pair.tasks:,}", f"{sum(pair.left_out.values()):,}")
        row = [pair.a, pair.b, pair.verdict, *gap, wording.p_value(pair.adjusted_p_value), *counts]
        rows.append([*row, ratio + pair.cost.verdict if pair.cost else UNKNOWN])
    return _drop_empty_columns(rows)


def _routes(report: Report) -> Section:
    rows = [["routed by", "agents", "tasks", "pass@1", "gap", "95% interval", "a trial", "saves"]]
    for route in report.routes:
        agents = listed(list(dict.fromkeys([*route.choices.values(), route.default])))
        gap = (wording.points(route.difference, signed=True), wording.points_range(route.interval))
        costs = (dollars(route.cost_per_trial), percent(route.saving))
        rows.append([route.by, agents, f"{route.tasks:,}", percent(route.pass_at_1), *gap, *costs])
    about = (
        f"Each slice of tasks goes to the cheapest agent within {routing.MARGIN * 100:.0f} points "
        "of the best, as measured on other tasks. That is compared with always using the best "
        "agent whose cost is known. The best of several rows is partly luck."
    )
    return Section("Routing", about, rows, names=2)


def _phases(report: Report) -> Section:
    by_agent = {score.agent: score.phases for score in report.agents if score.phases}
    phases = [*dict.fromkeys([*_PHASES, *(name for calls in by_agent.values() for name in calls)])]
    rows = [
        [agent, *(f"{calls.get(phase, 0):.1f}" for phase in phases)]
        for agent, calls in by_agent.items()
    ]
    about = "The mean for a trial. Calls are classified by patterns, so these figures are rough."
    return Section("Tool calls", about, [["agent", *phases], *rows])


def _drop_empty_columns(rows: list[list[str]]) -> list[list[str]]:
    columns = [column for column in zip(*rows, strict=True) if {*column[1:]} != {UNKNOWN}]
    return [list(row) for row in zip(*columns, strict=True)]

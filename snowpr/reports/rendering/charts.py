"""The charts of the HTML report, as SVG. They need no script, and their labels stay text."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter, PercentFormatter

from snowpr.languages.layout import printable
from snowpr.records.report import BudgetCurves, Score, Slice
from snowpr.reports import wording

_INK, _FAINT, _BLUE, _LINE = "#1a2330", "#8793a3", "#1763cf", "#e4e9ef"
_SERIES = (_BLUE, "#d1620a", "#167239", "#8c3fb5", "#be2631", _INK)
_MARKERS = "osD^v"
# With five of these and six colours, thirty lines all differ.
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5)), (0, (8, 2)))
_WIDTH = 10.5
# About as wide as a phone, so that its text is not scaled down there.
_NARROW_WIDTH = 4.2
_MAX_NAME_LENGTH = 34
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "snowpr",
    "text.parse_math": False,
    "font.size": 10,
    "text.color": _INK,
    "axes.edgecolor": _FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": _LINE,
}


def intervals(scores: Sequence[Score]) -> str:
    """Draws each agent's pass rate with its interval."""
    shown = [
        (score, score.pass_at_1, score.interval)
        for score in scores
        if score.interval and score.pass_at_1 is not None
    ]
    if not shown:
        return ""
    with _chart_style():
        height = 0.32 * len(shown) + 0.7
        axes = _axes(
            height,
            left=min(0.085 * max(len(_short_name(score.agent)) for score in scores) + 0.3, 3.3),
        )
        colours = [
            _BLUE if score.tier == 1 and not score.is_baseline else _FAINT for score, _, _ in shown
        ]
        rows = range(len(shown))
        lows, highs = zip(*(interval for _, _, interval in shown), strict=True)
        axes.hlines(rows, lows, highs, colours, linewidth=3, alpha=0.45)
        axes.scatter([rate for _, rate, _ in shown], rows, color=colours, zorder=3, clip_on=False)
        axes.set_yticks(rows, [_short_name(score.agent) for score, _, _ in shown])
        axes.set(xlim=(0, 1), ylim=(len(shown) - 0.4, -0.6), xlabel="trials that pass")
        axes.tick_params(axis="y", length=0, pad=8)
        axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.grid(axis="x")
        return _svg(axes)


def pareto(scores: Sequence[Score]) -> str:
    """Draws each agent's pass rate against its cost, with a line along the Pareto front."""
    known = (score for score in scores if score.pareto is not None)
    shown = sorted(
        ((score.cost_per_trial or 0, score.pass_at_1 or 0, score) for score in known),
        key=lambda point: point[:2],
    )
    if not shown:
        return ""
    with _chart_style():
        axes, (cheapest, dearest) = _axes(4.6, left=0.8), (shown[0][0], shown[-1][0])
        front = [(cost, rate) for cost, rate, score in shown if score.pareto]
        axes.step(*zip(*front, strict=True), where="post", color=_BLUE, linewidth=1, linestyle="--")
        costs, rates = [cost for cost, _, _ in shown], [rate for _, rate, _ in shown]
        colours = [_BLUE if score.pareto else _FAINT for _, _, score in shown]
        lows, highs = zip(*(score.interval or (0, 0) for _, _, score in shown), strict=True)
        axes.vlines(costs, lows, highs, colours, alpha=0.35, linewidth=2)
        axes.scatter(costs, rates, color=colours, zorder=3, clip_on=False)
        if cheapest and dearest / cheapest > 50:
            axes.set(xscale="log", xlim=(cheapest / 1.5, dearest * 2))
            axes.xaxis.set_minor_formatter(NullFormatter())
        else:
            axes.set_xlim(0, dearest * 1.2 or 1)
        axes.set(
            ylim=(max(min(lows) - 0.04, 0), min(max(highs) + 0.04, 1.03)),
            xlabel="cost of a trial",
            ylabel="trials that pass",
        )
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"${value:g}"))
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.grid()
        _label_points(axes, sorted(shown, key=lambda point: not point[2].pareto))
        return _svg(axes)


def scaling(steps: Sequence[Slice]) -> str:
    """Draws pass rates against scale. Each step has the tasks of one scale, the smallest first."""
    agents = [*dict.fromkeys(name for step in steps for name in step.agents)]
    with _chart_style():
        axes, lines = _axes(3.8, left=0.8), []
        axes.set(xscale="log", ylim=(-0.04, 1.04), xlabel="scale", ylabel="trials that pass")
        for index, name in enumerate(agents):
            by_scale = {
                float(step.value): step.agents[name] for step in steps if name in step.agents
            }
            # A little apart, or one line would hide another.
            scales = [scale * 1.02 ** (index - (len(agents) - 1) / 2) for scale in by_scale]
            colour, marker = _SERIES[index % len(_SERIES)], _MARKERS[index % len(_MARKERS)]
            lows, highs = zip(*(score.interval for score in by_scale.values()), strict=True)
            axes.vlines(scales, lows, highs, colour, alpha=0.3, linewidth=2)
            lines += axes.plot(
                scales,
                [score.pass_at_1 for score in by_scale.values()],
                color=colour,
                marker=marker,
            )
        axes.set_xticks(
            [float(step.value) for step in steps], [f"{int(step.value):,}" for step in steps]
        )
        axes.minorticks_off()
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.grid()
        axes.legend(lines, [*map(_short_name, agents)], frameon=False)
        return _svg(axes)


def budget_curves(budgets: BudgetCurves, agents: Sequence[str]) -> str:
    """Draws the pass rates against a budget. An agent's place in `agents` decides its style."""
    ticks = budgets.round_budgets
    left, right = ticks[0] / 2.5, ticks[-1] * 1.15
    with _chart_style():
        legend, lines = 0.21 * len(budgets.curves) + 0.1, []
        axes = _axes(2.9 + legend, left=0.7, width=_NARROW_WIDTH, below=legend)
        for name, curve in budgets.curves.items():
            index = agents.index(name)
            lines += axes.step(
                [left, *(max(amount, left) for amount, _ in curve), right],
                [0, *(rate for _, rate in curve), curve[-1][1]],
                where="post",
                color=_SERIES[index % len(_SERIES)],
                linestyle=_DASHES[index % len(_DASHES)],
            )
        axes.set(xscale="log", xlim=(left, right), ylim=(-0.02, 1.02), ylabel="trials that pass")
        unit = "dollars" if budgets.unit == "usd" else budgets.unit
        axes.set_xlabel(f"{unit} for one trial (log scale)")
        labels = [wording.budget(amount, budgets.unit).removesuffix(" s") for amount in ticks]
        axes.set_xticks(ticks, labels, size=9)
        axes.minorticks_off()
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.grid()
        names = [*map(_short_name, budgets.curves)]
        axes.figure.legend(lines, names, loc="lower left", frameon=False, handlelength=3)
        return _svg(axes)


def _label_points(axes: Axes, points: Sequence[tuple[float, float, Score]]) -> None:
    """Puts each agent's name in the nearest free place beside its point."""
    spots = [axes.transData.transform(point[:2]) for point in points]
    taken = [(x - 4, x + 4, y) for x, y in spots]
    for (cost, rate, score), (x, y) in zip(points, spots, strict=True):
        width = 5.6 * len(name := _short_name(score.agent))
        offsets = [
            (dx, dy)
            for dy in (7 if score.pareto else -7, 11, -11, 22, -22, 33, -33)
            for dx in (7, -7 - width)
        ]
        inside = [(dx, dy) for dx, dy in offsets if axes.bbox.x0 < x + dx < axes.bbox.x1 - width]
        free = (
            (dx, dy)
            for dx, dy in inside
            if not any(
                left < x + dx + width and x + dx < right and abs(y + dy - height) < 10
                for left, right, height in taken
            )
        )
        dx, dy = next(free, (inside or offsets)[0])
        taken.append((x + dx, x + dx + width, y + dy))
        side, offset = ("left", dx) if dx > 0 else ("right", -7)
        leader_line = (
            {"arrowstyle": "-", "color": _FAINT, "linewidth": 0.5} if abs(dy) > 11 else None
        )
        axes.annotate(
            name,
            (cost, rate),
            (offset, dy),
            textcoords="offset points",
            ha=side,
            va="center",
            size=9,
            arrowprops=leader_line,
        )


@contextmanager
def _chart_style() -> Iterator[None]:
    """Applies our style to the defaults, since the user's own settings could turn on TeX.

    Warnings of missing glyphs are ignored: the browser draws the text, with its own fonts.
    """
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield


def _axes(height: float, left: float, width: float = _WIDTH, below: float = 0) -> Axes:
    """Returns the axes of a new figure, with room `below` for a legend. All are in inches."""
    bottom = 0.55 + below
    box = (left / width, bottom / height, 1 - (left + 0.3) / width, 1 - (bottom + 0.1) / height)
    return Figure((width, height), dpi=72).add_axes(box)


def _short_name(agent: str) -> str:
    name = " ".join(printable(agent).split())
    half = _MAX_NAME_LENGTH // 2
    return name if len(name) <= _MAX_NAME_LENGTH else f"{name[:half]}…{name[1 - half :]}"


def _svg(axes: Axes) -> str:
    text, figure = io.StringIO(), axes.get_figure(root=True)
    assert figure
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return text.getvalue()[text.getvalue().index("<svg") :]

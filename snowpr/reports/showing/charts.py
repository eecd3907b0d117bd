"""The page's charts, as SVG. They need no script, and their names stay text."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter, PercentFormatter

from snowpr.languages.layout import printable
from snowpr.records.report import Score, Slice

_INK, _FAINT, _BLUE, _LINE = "#1a2330", "#8793a3", "#1763cf", "#e4e9ef"
_SERIES = (_BLUE, "#d1620a", "#167239", "#8c3fb5", "#be2631", _INK)
_MARKS = "osD^v"
_WIDTH = 10.5
_LONGEST_NAME = 34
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
    shown = [(x, x.pass_at_1, x.interval) for x in scores if x.interval and x.pass_at_1 is not None]
    if not shown:
        return ""
    with _styled():
        height = 0.32 * len(shown) + 0.7
        axes = _axes(height, left=min(0.085 * max(len(_name(x.agent)) for x in scores) + 0.3, 3.3))
        colours = [
            _BLUE if one.tier == 1 and not one.is_baseline else _FAINT for one, _, _ in shown
        ]
        places = range(len(shown))
        axes.hlines(
            places,
            [x[0] for _, _, x in shown],
            [x[1] for _, _, x in shown],
            colours,
            linewidth=3,
            alpha=0.45,
        )
        axes.scatter([rate for _, rate, _ in shown], places, color=colours, zorder=3, clip_on=False)
        axes.set_yticks(places, [_name(one.agent) for one, _, _ in shown])
        axes.set(xlim=(0, 1), ylim=(len(shown) - 0.4, -0.6), xlabel="trials that pass")
        axes.tick_params(axis="y", length=0, pad=8)
        axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.grid(axis="x")
        return _svg(axes)


def pareto(scores: Sequence[Score]) -> str:
    known = (one for one in scores if one.pareto is not None)
    shown = sorted(
        ((x.cost_per_trial or 0, x.pass_at_1 or 0, x) for x in known), key=lambda x: x[:2]
    )
    if not shown:
        return ""
    with _styled():
        axes, (least, most) = _axes(4.6, left=0.8), (shown[0][0], shown[-1][0])
        front = [(cost, rate) for cost, rate, one in shown if one.pareto]
        axes.step(*zip(*front, strict=True), where="post", color=_BLUE, linewidth=1, linestyle="--")
        costs, rates = [x[0] for x in shown], [x[1] for x in shown]
        colours = [_BLUE if one.pareto else _FAINT for _, _, one in shown]
        lows, highs = zip(*(one.interval or (0, 0) for _, _, one in shown), strict=True)
        axes.vlines(costs, lows, highs, colours, alpha=0.35, linewidth=2)
        axes.scatter(costs, rates, color=colours, zorder=3, clip_on=False)
        if least and most / least > 50:
            axes.set(xscale="log", xlim=(least / 1.5, most * 2))
            axes.xaxis.set_minor_formatter(NullFormatter())
        else:
            axes.set_xlim(0, most * 1.2 or 1)
        axes.set(
            ylim=(max(min(lows) - 0.04, 0), min(max(highs) + 0.04, 1.03)),
            xlabel="cost of a trial",
            ylabel="trials that pass",
        )
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"${value:g}"))
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.grid()
        _label(axes, sorted(shown, key=lambda one: not one[2].pareto))
        return _svg(axes)


def scaling(steps: Sequence[Slice]) -> str:
    """Each is the tasks of one scale, the smallest first."""
    agents = [*dict.fromkeys(name for one in steps for name in one.agents)]
    with _styled():
        axes, lines = _axes(3.8, left=0.8), []
        axes.set(xscale="log", ylim=(-0.04, 1.04), xlabel="scale", ylabel="trials that pass")
        for place, name in enumerate(agents):
            own = {float(one.value): one.agents[name] for one in steps if name in one.agents}
            # A little apart, or one line would hide another.
            scales = [one * 1.02 ** (place - (len(agents) - 1) / 2) for one in own]
            colour, mark = _SERIES[place % len(_SERIES)], _MARKS[place % len(_MARKS)]
            lows, highs = zip(*(one.interval for one in own.values()), strict=True)
            axes.vlines(scales, lows, highs, colour, alpha=0.3, linewidth=2)
            lines += axes.plot(
                scales, [x.pass_at_1 for x in own.values()], color=colour, marker=mark
            )
        axes.set_xticks([float(x.value) for x in steps], [f"{int(x.value):,}" for x in steps])
        axes.minorticks_off()
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.grid()
        axes.legend(lines, [*map(_name, agents)], frameon=False)
        return _svg(axes)


def _label(axes: Axes, points: Sequence[tuple[float, float, Score]]) -> None:
    """Each name goes to the nearest free place beside its point."""
    spots = [axes.transData.transform(one[:2]) for one in points]
    taken = [(x - 4, x + 4, y) for x, y in spots]
    for (cost, rate, one), (x, y) in zip(points, spots, strict=True):
        width = 5.6 * len(name := _name(one.agent))
        tries = [
            (dx, dy)
            for dy in (-7 + 14 * bool(one.pareto), 11, -11, 22, -22, 33, -33)
            for dx in (7, -7 - width)
        ]
        inside = [(dx, dy) for dx, dy in tries if axes.bbox.x0 < x + dx < axes.bbox.x1 - width]
        free = (
            (dx, dy)
            for dx, dy in inside
            if not any(
                a < x + dx + width and x + dx < b and abs(y + dy - c) < 10 for a, b, c in taken
            )
        )
        dx, dy = next(free, (inside or tries)[0])
        taken.append((x + dx, x + dx + width, y + dy))
        side, offset = ("left", dx) if dx > 0 else ("right", -7)
        lead = {"arrowstyle": "-", "color": _FAINT, "linewidth": 0.5} if abs(dy) > 11 else None
        axes.annotate(
            name,
            (cost, rate),
            (offset, dy),
            textcoords="offset points",
            ha=side,
            va="center",
            size=9,
            arrowprops=lead,
        )


@contextmanager
def _styled() -> Iterator[None]:
    """The user's own settings could turn on TeX. The browser has the glyphs that our font lacks."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield


def _axes(height: float, left: float) -> Axes:
    """Its margins are in inches."""
    box = (left / _WIDTH, 0.55 / height, 1 - (left + 0.3) / _WIDTH, 1 - 0.65 / height)
    return Figure((_WIDTH, height), dpi=72).add_axes(box)


def _name(agent: str) -> str:
    name = " ".join(printable(agent).split())
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"


def _svg(axes: Axes) -> str:
    text, figure = io.StringIO(), axes.get_figure(root=True)
    assert figure
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    return text.getvalue()[text.getvalue().index("<svg") :]

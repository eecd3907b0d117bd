"""Intervals and significance tests, as pure functions. None means that there is too little data.

`scipy.stats` takes over a second to import, so what a report needs comes from `scipy.special`.
"""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import TYPE_CHECKING

from snowpr.records.base import Record

if TYPE_CHECKING:
    from numpy import float64
    from numpy.typing import NDArray

    Numbers = Sequence[float] | NDArray[float64]

ALPHA = 0.05
LEAST_TASKS = 6
"""With fewer, even one agent winning every task happens by chance more often than `ALPHA`."""
# So many differing tasks must be expected, for `LEAST_TASKS` to show four times in five.
_EXPECTED_DIFFERING_TASKS = 7.9
_MIN_PAIRS = 3
_PERMUTATIONS = 9999
# An assumption, for agents of similar strength with about three trials a task.
USUAL_SPREAD = 0.35
# A few tasks often agree by luck. These pseudo-counts keep an interval wide enough then, and
# benchmarks/intervals.py shows that they do.
_PRIOR_TASKS = 2
_PRIOR_DISAGREEMENT = 0.25


class Share(Record):
    """A proportion with its 95% interval."""

    value: float
    interval: tuple[float, float]


class Correlation(Record):
    value: float
    p_value: float


class Contrast(Record):
    """A difference or a ratio between two agents, over the same tasks."""

    value: float
    interval: tuple[float, float] | None
    p_value: float
    spread: float
    """The standard deviation from task to task."""


def share(part: int, whole: int) -> Share | None:
    """Returns a proportion with Wilson's 95% interval, which holds for small counts too."""
    return Share(value=part / whole, interval=_wilson(part / whole, whole)) if whole else None


def pass_rate(rates: Sequence[float]) -> Share | None:
    """The mean of each task's rate, with Wilson's interval at Kish's effective sample size.

    That is the number of tasks where trials always agree, and more where they do not.
    """
    if not (count := len(rates)):
        return None
    mean = fmean(rates)
    max_variance = mean * (1 - mean)
    effect = (
        (fmean([rate * rate for rate in rates]) - mean**2) / max_variance if max_variance else 1
    )
    effect = (count * effect + _PRIOR_TASKS) / (count + _PRIOR_TASKS) if count > 1 else 1
    return Share(value=mean, interval=_wilson(mean, count / effect))


def pass_at(k: int, passes: int, trials: int) -> float:
    """The chance that one of k trials passes, without bias (Chen et al. 2021)."""
    return 1 - pass_hat(k, trials - passes, trials)


def pass_hat(k: int, passes: int, trials: int) -> float:
    """The chance that all of k trials pass, without bias."""
    return math.comb(passes, k) / math.comb(trials, k)


def difference(gaps: "Numbers", trials: float) -> Contrast:
    """Runs a paired t-test on the tasks' differences in pass rate, each over about `trials`."""
    import numpy

    values, count = numpy.asarray(gaps, float), len(gaps)
    weight = count + 2 * _PRIOR_DISAGREEMENT
    squares = float(values @ values) + 2 * _PRIOR_DISAGREEMENT / trials
    spread = math.sqrt(squares / weight - (float(values.sum()) / weight) ** 2)
    mean, error = float(values.mean()), spread / math.sqrt(weight)
    p_value, (low, high) = _t_test(mean, error, count, int(numpy.count_nonzero(values)))
    return Contrast(
        value=mean, interval=(max(low, -1), min(high, 1)), p_value=p_value, spread=spread
    )


def ratio(first: "Numbers", second: "Numbers") -> Contrast | None:
    """Returns the ratio of two mean costs.

    Costs are skewed, so the interval is by the delta method on the ratio's logarithm.
    """
    import numpy

    ours, theirs = numpy.asarray(first, float), numpy.asarray(second, float)
    if not (len(ours) and ours.any() and theirs.any()):
        return None
    value, count = float(ours.mean() / theirs.mean()), len(ours)
    if count < 2:
        return Contrast(value=value, interval=None, p_value=1, spread=0)
    spread = float(numpy.std(ours / ours.mean() - theirs / theirs.mean(), ddof=1))
    differing = int(numpy.count_nonzero(~numpy.isclose(ours, theirs, atol=0)))
    # A few costly tasks carry the spread, so it is known only as well as from half as many.
    p_value, (low, high) = _t_test(math.log(value), spread / count**0.5, count // 2 + 1, differing)
    return Contrast(
        value=value, interval=(math.exp(low), math.exp(high)), p_value=p_value, spread=spread
    )


def sign_test(wins: int, losses: int) -> float:
    from scipy import special

    return min(2 * float(special.bdtr(min(wins, losses), wins + losses, 0.5)), 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusts p-values by Holm's method, to keep the chance of any false finding to `ALPHA`."""
    adjusted, floor = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = floor = min(max(floor, (len(p_values) - rank) * p_values[index]), 1)
    return adjusted


def spearman(first: Sequence[float], second: Sequence[float]) -> Correlation | None:
    """Returns Spearman's rank correlation.

    The p-value is by permutation, since the usual formula is far off for few pairs and many ties.
    """
    from scipy import stats

    if len(first) < _MIN_PAIRS or len(set(first)) < 2 or len(set(second)) < 2:
        return None
    method = stats.PermutationMethod(n_resamples=_PERMUTATIONS, batch=100, rng=0)
    result = stats.pearsonr(stats.rankdata(first), stats.rankdata(second), method=method)
    return Correlation(value=float(result.statistic), p_value=float(result.pvalue))


def kappa(pairs: Sequence[tuple[str, str]]) -> float | None:
    """Returns Cohen's kappa for two raters, or None if the second always gives the same answer."""
    ours, theirs = (Counter(pair[n] for pair in pairs) for n in (0, 1))
    if len(theirs) < 2:
        return None
    chance = sum(ours[answer] * theirs[answer] for answer in ours) / len(pairs) ** 2
    return (fmean(a == b for a, b in pairs) - chance) / (1 - chance)


def detectable_gap(tasks: int, spread: float = USUAL_SPREAD, trials: float = 3) -> float | None:
    """Returns the smallest gap in two agents' pass rates that so many tasks can detect.

    The test is paired by task, at 80% power and 5% two-sided. `spread` is the standard deviation of
    the agents' difference from task to task.
    """
    if tasks < LEAST_TASKS:
        return None
    gap = (_t_quantile(1 - ALPHA / 2, tasks) + _t_quantile(0.8, tasks)) * spread / tasks**0.5
    gap = max(gap, _EXPECTED_DIFFERING_TASKS / (tasks * trials))
    return gap if gap <= 1 else None


def tasks_needed(gap: float, spread: float = USUAL_SPREAD, trials: float = 3) -> int:
    """Returns the fewest tasks with which this gap can be detected."""
    tasks = max(
        int((2.8 * spread / gap) ** 2), int(_EXPECTED_DIFFERING_TASKS / (gap * trials)), LEAST_TASKS
    )
    while (detectable_gap(tasks, spread, trials) or math.inf) > gap:
        tasks += 1 + tasks // 10_000
    return tasks


def _wilson(rate: float, size: float) -> tuple[float, float]:
    z = NormalDist().inv_cdf(1 - ALPHA / 2)
    middle, scale = rate + z * z / (2 * size), 1 + z * z / size
    half = z * math.sqrt(rate * (1 - rate) / size + (z / (2 * size)) ** 2)
    return (middle - half) / scale if rate else 0, (middle + half) / scale if rate < 1 else 1


def _t_test(
    mean: float, error: float, tasks: int, differing: int
) -> tuple[float, tuple[float, float]]:
    """Returns a p-value, never below what a sign test could give, and an interval that agrees."""
    from scipy import special

    if tasks < 2:
        return 1, (-math.inf, math.inf)
    p_value = 2 * float(special.stdtr(tasks - 1, -abs(mean) / error)) if error else 0
    p_value = max(p_value, sign_test(differing, 0))
    half = _t_quantile(1 - ALPHA / 2, tasks) * error
    low, high = mean - half, mean + half
    return p_value, (low, high) if p_value < ALPHA else (min(low, 0), max(high, 0))


def _t_quantile(level: float, tasks: int) -> float:
    from scipy import special

    return float(special.stdtrit(tasks - 1, level))

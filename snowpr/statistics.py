"""Pure functions of numbers. None means that the data cannot say."""

from collections.abc import Sequence

from snowpr.records.base import Record

_LEAST_PAIRS = 3
_SHUFFLES = 9999
# An assumption, for agents of similar strength with about three trials a task.
_USUAL_SPREAD = 0.35


class Share(Record):
    value: float
    interval: tuple[float, float]


class Correlation(Record):
    value: float
    p_value: float


def share(part: int, whole: int) -> Share | None:
    """With Wilson's 95% interval, which holds for small counts too."""
    from scipy import stats

    if not whole:
        return None
    low, high = stats.binomtest(part, whole).proportion_ci(method="wilson")
    return Share(value=part / whole, interval=(float(low), float(high)))


def spearman(first: Sequence[float], second: Sequence[float]) -> Correlation | None:
    """The p-value is by permutation: the usual formula is far off for few pairs and many ties."""
    from scipy import stats

    if len(first) < _LEAST_PAIRS or len(set(first)) < 2 or len(set(second)) < 2:
        return None
    method = stats.PermutationMethod(n_resamples=_SHUFFLES, batch=100, rng=0)
    found = stats.pearsonr(stats.rankdata(first), stats.rankdata(second), method=method)
    return Correlation(value=float(found.statistic), p_value=float(found.pvalue))


def detectable_gap(tasks: int, spread: float = _USUAL_SPREAD) -> float | None:
    """Of two agents' pass rates, paired by task, at 80% power and 5% two-sided.

    `spread` is the standard deviation of their difference from task to task.
    """
    from scipy import stats

    if tasks < 2:
        return None
    gap = float(sum(stats.t.ppf([0.975, 0.8], tasks - 1)) * spread / tasks**0.5)
    return gap if gap <= 1 else None

"""How far the judge agrees with reviewers, and with what agents then achieve."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean

from snowpr.records.base import Record
from snowpr.records.opinion import Difficulty, Judgement
from snowpr.statistics import share, spearman

_EASE: dict[Difficulty, int] = {"hard": 0, "medium": 1, "easy": 2}


class Calibration(Record):
    """The judge's agreement with labels and with trials. "Keep" is the positive class."""

    labelled: int
    kept_rightly: int
    kept_wrongly: int
    rejected_rightly: int
    rejected_wrongly: int
    precision: float | None
    precision_interval: tuple[float, float] | None
    recall: float | None
    recall_interval: tuple[float, float] | None
    disagreements: tuple[str, ...]
    tried: int
    """Tasks with a prediction and a scored trial."""
    spearman: float | None
    """Positive where the tasks that it called harder are passed less often."""
    p_value: float | None
    pass_rates: dict[Difficulty, float]


def calibrate(
    judgements: Mapping[str, Judgement],
    labels: Mapping[str, bool],
    trials: Mapping[str, Sequence[bool]],
) -> Calibration:
    """Measures the judge. A label says whether to keep a task. Unjudged ones are left out."""
    pairs = {
        key: (judgements[key].verdict == "pass", label)
        for key, label in sorted(labels.items())
        if key in judgements
    }
    counts = Counter(pairs.values())
    precision = share(counts[True, True], counts[True, True] + counts[True, False])
    recall = share(counts[True, True], counts[True, True] + counts[False, True])
    rates = [
        (judgements[key].difficulty, fmean(trials[key]))
        for key in sorted(trials)
        if key in judgements
    ]
    correlation = spearman([_EASE[level] for level, _ in rates], [rate for _, rate in rates])
    by_level = {level: [rate for own, rate in rates if own == level] for level in reversed(_EASE)}
    return Calibration(
        labelled=len(pairs),
        kept_rightly=counts[True, True],
        kept_wrongly=counts[True, False],
        rejected_rightly=counts[False, False],
        rejected_wrongly=counts[False, True],
        precision=precision and precision.value,
        precision_interval=precision and precision.interval,
        recall=recall and recall.value,
        recall_interval=recall and recall.interval,
        disagreements=tuple(key for key, (kept, label) in pairs.items() if kept != label),
        tried=len(rates),
        spearman=correlation and correlation.value,
        p_value=correlation and correlation.p_value,
        pass_rates={
            level: fmean(level_rates) for level, level_rates in by_level.items() if level_rates
        },
    )

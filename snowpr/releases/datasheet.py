"""Computes the summary figures of a release."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import median

from snowpr.records.release import Datasheet, ReleasedTask, Spread
from snowpr.records.task import Task
from snowpr.statistics import detectable_gap


def datasheet(tasks: Sequence[Task], entries: Sequence[ReleasedTask]) -> Datasheet:
    gap, deciders = detectable_gap(len(tasks)), Counter(entry.by for entry in entries)
    # A task that is made from a dropped change has no traits.
    languages = (
        (task.traits.languages or ("none",)) if task.traits else ("unknown",) for task in tasks
    )
    return Datasheet(
        tasks=len(tasks),
        variants=sum(len(task.variants) for task in tasks),
        by_repository=_counts(entry.repository for entry in entries),
        by_area=_counts(task.area or "none" for task in tasks),
        by_language=_counts(name for names in languages for name in names),
        by_difficulty=_counts(task.labels.difficulty or "unrated" for task in tasks),
        reviewed_by={"person": deciders["person"], "model": deciders["model"]},
        described_by=_counts(task.description.author for task in tasks),
        fix_files=_spread([task.size.files for task in tasks]),
        fix_lines=_spread([task.size.added_lines + task.size.removed_lines for task in tasks]),
        new_cases=_spread([len(task.cases.new) for task in tasks]),
        regression_cases=_spread([len(task.regression_ids) for task in tasks]),
        partly_covered=sum(
            bool(task.coverage.units_left_out or task.unrun_suites) for task in tasks
        ),
        detectable_gap=gap and round(gap, 3),
    )


def _counts(names: Iterable[str]) -> dict[str, int]:
    return dict(Counter(sorted(names)).most_common())


def _spread(values: Sequence[int]) -> Spread:
    return Spread(
        least=min(values), median=float(median(values)), most=max(values), total=sum(values)
    )

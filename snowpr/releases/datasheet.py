"""What a release holds, in figures."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import median

from snowpr.records.release import Datasheet, Released, Spread
from snowpr.records.task import Task
from snowpr.statistics import detectable_gap


def datasheet(tasks: Sequence[Task], entries: Sequence[Released]) -> Datasheet:
    gap, deciders = detectable_gap(len(tasks)), Counter(one.by for one in entries)
    languages = ((one.traits and one.traits.languages) or ("none",) for one in tasks)
    return Datasheet(
        tasks=len(tasks),
        variants=sum(len(one.variants) for one in tasks),
        by_repository=_counts(one.repository for one in entries),
        by_area=_counts(one.area or "none" for one in tasks),
        by_language=_counts(name for names in languages for name in names),
        by_difficulty=_counts(one.labels.difficulty or "unrated" for one in tasks),
        reviewed_by={"person": deciders["person"], "model": deciders["model"]},
        described_by=_counts(one.description.author for one in tasks),
        fix_files=_spread([one.size.files for one in tasks]),
        fix_lines=_spread([one.size.added_lines + one.size.removed_lines for one in tasks]),
        new_cases=_spread([len(one.cases.new) for one in tasks]),
        regression_cases=_spread([len(task.regression_ids) for task in tasks]),
        partly_covered=sum(bool(x.coverage.units_left_out or x.unrun_suites) for x in tasks),
        detectable_gap=gap and round(gap, 3),
    )


def _counts(names: Iterable[str]) -> dict[str, int]:
    return dict(Counter(sorted(names)).most_common())


def _spread(values: Sequence[int]) -> Spread:
    return Spread(
        least=min(values), median=float(median(values)), most=max(values), total=sum(values)
    )

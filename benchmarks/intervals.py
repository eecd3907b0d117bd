"""Shows by seeded simulation that the report's intervals and verdicts mean what they say.

Usage: .venv/bin/python benchmarks/intervals.py [RUNS]

A task has a difficulty, and each agent a strength and a knack of its own for each task, all on
the logit scale. The truth is the mean over a million such tasks.
"""

import sys
from collections.abc import Iterator
from itertools import combinations, product

import numpy
from scipy.special import expit

from snowpr import statistics

TASKS = (20, 65, 200)
TRIALS = {"1": (1, 1), "3": (3, 3), "1 to 5": (1, 5)}
# The mean and the spread of the difficulty: middling, mostly all or nothing, and hard.
WORLDS = ((0, 1), (0, 3), (-2, 2))
KNACK = 0.7


def chances(chance, world, strengths, tasks):
    own = chance.normal(0, KNACK, (len(strengths), tasks)) + numpy.array(strengths)[:, None]
    return expit(chance.normal(*world, tasks) + own)


def rates(chance, world, strengths, tasks, trials):
    counts = chance.integers(trials[0], trials[1] + 1, (len(strengths), tasks))
    return chance.binomial(counts, chances(chance, world, strengths, tasks)) / counts, counts.mean()


def simulate(tasks, trials, world, runs, agents=7) -> Iterator[tuple[str, float]]:
    chance, found = numpy.random.default_rng(0), []
    better, worse = chances(chance, world, (0.7, 0), 10**6).mean(axis=1)
    for _ in range(runs):
        (first, *equals), each = rates(chance, world, (0.7, *[0] * agents), tasks, trials)
        costs = chance.lognormal(0, 0.5, tasks) * chance.lognormal(0, 0.3, (3, tasks))
        p_values = [statistics.difference(a - b, each).p_value for a, b in combinations(equals, 2)]
        truths = (
            (statistics.pass_rate(first.tolist()), better),
            (statistics.difference(first - equals[0], each), better - worse),
            (statistics.ratio(2 * costs[0], costs[1]), 2),
        )
        alarms = (p_values[0], min(statistics.holm(p_values)), statistics.ratio(*costs[1:]).p_value)
        covered = [one.interval[0] <= truth <= one.interval[1] for one, truth in truths]
        found.append([*covered, *(one < statistics.ALPHA for one in alarms)])
    names = ("rate", "gap", "cost ratio", "two equal", f"{agents} equal", "equal costs")
    return zip(names, numpy.mean(found, axis=0), strict=True)


def main() -> None:
    runs, is_met = int(sys.argv[1]) if sys.argv[1:] else 4000, True
    for tasks in TASKS:
        every = [dict(simulate(tasks, *one, runs)) for one in product(TRIALS.values(), WORLDS)]
        for name in every[0]:
            least, most = (pick(one[name] for one in every) for pick in (min, max))
            holds = most <= 0.06 if "equal" in name else least >= 0.93 and most <= 0.98
            what = "called different" if "equal" in name else "covered"
            print(
                f"{tasks} tasks, {name} {what}: {least:.1%} to {most:.1%}{' MISSED' * (not holds)}"
            )
            is_met &= holds
    sys.exit(not is_met)


if __name__ == "__main__":
    main()

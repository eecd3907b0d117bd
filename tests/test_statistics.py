from itertools import combinations

import pytest
from scipy import stats

from benchmarks.intervals import simulate
from snowpr import statistics as s


def test_pass_at_k_is_the_mean_over_all_choices_of_k_trials():
    trials = [True, True, False, False, False]
    for k in (1, 2, 3, 5):
        choices = list(combinations(trials, k))
        assert s.pass_at(k, 2, 5) == pytest.approx(sum(map(any, choices)) / len(choices))
        assert s.pass_hat(k, 2, 5) == pytest.approx(sum(map(all, choices)) / len(choices))


@pytest.mark.parametrize("passes", [0, 7, 20])
def test_with_one_trial_a_task_the_interval_is_wilsons(passes):
    expected = stats.binomtest(passes, 20).proportion_ci(method="wilson")
    assert s.pass_rate([1] * passes + [0] * (20 - passes)).interval == pytest.approx(
        tuple(expected)
    )


def test_with_many_tasks_it_is_the_paired_t_test():
    gaps = [1, -1 / 3, 0, 0, -2 / 3, 1 / 3] * 100
    found, expected = s.difference(gaps, 3), stats.ttest_1samp(gaps, 0)
    assert found.p_value == pytest.approx(expected.pvalue, rel=0.02)
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()), rel=0.01)


@pytest.mark.parametrize("tasks", range(1, 8))
def test_it_takes_six_tasks_to_give_a_verdict_however_many_trials(tasks):
    for found, none in (
        (s.difference([1] * tasks, 1000), 0),
        (s.ratio([9] * tasks, [1] * tasks), 1),
    ):
        assert (found.p_value < 0.05) == (tasks >= 6)
        assert bool(found.interval and found.interval[0] > none) == (tasks >= 6)


def test_holm_and_the_reference_gaps():
    assert s.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert [round(100 * s.detectable_gap(n)) for n in (65, 200)] == [12, 7]
    needed = s.tasks_needed(0.07)
    assert s.detectable_gap(needed) <= 0.07 < s.detectable_gap(needed - 1) and 190 < needed < 210


@pytest.mark.slow
@pytest.mark.parametrize("tasks", [20, 65, 200])
def test_intervals_cover_and_equal_agents_are_seldom_called_different(tasks):
    for name, share in simulate(tasks, (3, 3), (0, 3), runs=3000, agents=4):
        assert share <= 0.06 if "equal" in name else 0.93 <= share <= 0.98, name

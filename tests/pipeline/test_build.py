from datetime import timedelta

import pytest

from snowpr.benchmark import Benchmark
from snowpr.mining import mine
from snowpr.mining.window import Window
from snowpr.pipeline.build import build
from snowpr.pipeline.build.ranking import best_first
from tests.shop import make_shop


def test_the_best_of_each_area_comes_in_turn(repo):
    repo.commit("Start")
    for number, (area, cases) in enumerate([("a", 3), ("a", 2), ("b", 1), ("a", 1)], start=1):
        tests = "".join(f"def test_{number}_{n}(): {n}\n" for n in range(cases))
        repo.commit(
            f"Add (#{number})", {f"{area}/m{number}.py": "1", f"tests/test_{number}.py": tests}
        )
    ranked = best_first(mine(Benchmark.open(repo.path)).candidates)
    assert [change.origin.pr for change in ranked] == [1, 3, 2, 4]


def test_a_second_build_has_nothing_to_do(built):
    assert build(Benchmark.open(built), audit=False).tasks == []


@pytest.mark.slow
def test_the_limit_and_the_window_choose_what_is_built(tmp_path):
    repo = make_shop(tmp_path)
    for n in (2, 3):
        repo.commit(
            f"Add (#{n})",
            {f"src/m{n}.py": "", f"tests/test_{n}.py": f"def test_{n}(): import m{n}"},
        )
    benchmark = Benchmark.open(repo.path)

    def built(*window, **options):
        return [task.id for task in build(benchmark, *window, repeats=2, **options).tasks]

    # Only the first has a line of code, so it looks the hardest.
    assert built(limit=1) == ["shop-1"]
    assert built(Window(last=1)) == ["shop-3"]


def test_old_changes_come_last_however_promising(repo):
    repo.commit("Start")
    repo.commit(
        "Big (#1)", {"a/m.py": "1", "tests/test_m.py": "def test_a(): 1\ndef test_b(): 2\n"}
    )
    repo.clock += timedelta(days=800)
    repo.commit("Small (#2)", {"b/n.py": "1", "tests/test_n.py": "def test_c(): 3\n"})
    ranked = best_first(mine(Benchmark.open(repo.path)).candidates)
    assert [change.origin.pr for change in ranked] == [2, 1]

from snowpr.benchmark import Benchmark
from snowpr.mining import mine
from snowpr.mining.window import Window


def feature(name):
    return {
        f"src/{name}.py": f"def {name}(): return 1\n",
        f"tests/test_{name}.py": f"def test_{name}(): assert {name}()\n",
    }


def mined(folder, **window):
    """Oldest first."""
    return mine(Benchmark.open(folder), Window.parse(**window)).changes[::-1]


def rules(folder, **window):
    return [change.drop and change.drop.rule for change in mined(folder, **window)]

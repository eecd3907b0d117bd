from contextlib import ExitStack

import pytest

from snowpr.benchmark import Benchmark
from snowpr.records.run import Limits, Selection
from snowpr.runners import Focus
from snowpr.runners.registry import runner_named


class Bench:
    """One commit with these files, and a runner that is ready for it."""

    def __init__(self, repo, stack, files, runner):
        self.repo, self._stack, self.runner = repo, stack, runner_named(runner)
        self.tree = self.commit(files)
        self.benchmark = Benchmark.open(repo.path)
        store = self.benchmark.store
        self.site = stack.enter_context(self.benchmark.machine.site(store.objects, "sha1"))
        tree = self.site.checkout.store.tree(self.tree)
        layout = self.benchmark.layout("HEAD")
        tests = [path for path in tree if layout.role(path) == "test"]
        self.focus = Focus(tree, (), (), tests, (), tests, repo.clock)

    def commit(self, files):
        return self.repo.git("rev-parse", self.repo.commit("c", files) + "^{tree}")

    def environments(self):
        return self.runner.environments(self.site, self.focus)

    def open(self):
        self.environment = next(self.environments())
        self.session = self._stack.enter_context(self.runner.open(self.site, self.environment))
        return self

    def run(self, tree=None, cases=None, wanted=(), step=60, seed=1):
        units = tuple(self.session.units(self.focus))
        selection = Selection(units=units, cases=cases, wanted=wanted)
        return self.session.run(tree or self.tree, selection, Limits(run=120, step=step), seed)

    def outcomes(self, **options):
        run = self.run(**options)
        return {result.id.partition("::")[2]: result.outcome for result in run.results}


@pytest.fixture
def bench(repo):
    with ExitStack() as stack:
        yield lambda files, runner="pytest": Bench(repo, stack, files, runner)

from contextlib import ExitStack
from dataclasses import replace

import pytest

from snowpr.benchmark import Benchmark
from snowpr.records.run import Limits, Selection
from snowpr.runners import TaskFiles
from snowpr.runners.registry import runner_named
from snowpr.storage.data import DataFiles
from tests import freight, projects
from tests.support import Repo


class Bench:
    """One commit with these files, and a runner that is ready for it."""

    def __init__(self, repo, stack, files, runner, trusted=True):
        projects.need_tool(runner)
        self.repo, self._stack, self.runner = repo, stack, runner_named(runner, DataFiles())
        self.tree = self.commit(files)
        self.benchmark = Benchmark.open(repo.path)
        objects = self.benchmark.store.objects
        self.context = stack.enter_context(
            self.benchmark.machine.runner_context(objects, "sha1", trusted)
        )
        self._look()

    def _look(self):
        tree = self.context.checkout.store.tree(self.tree)
        layout = self.benchmark.layout("HEAD")
        tests = [path for path in tree if layout.role(path) == "test"]
        tests += [path for path in tree if path.endswith(".yml") and layout.inline_tests(path)]
        self.task_files = TaskFiles(tree, (), (), tests, (), tests, self.repo.clock)

    def replaced(self, files):
        """Another project in the same context."""
        self.repo.git("rm", "-rq", ".")
        self.tree = self.commit(files)
        self._look()
        return self

    def commit(self, files):
        return self.repo.git("rev-parse", self.repo.commit("c", files) + "^{tree}")

    def environments(self):
        return self.runner.environments(self.context, self.task_files)

    def open(self, **fields):
        self.environment = next(self.environments()).replace(**fields)
        self.session = self._stack.enter_context(self.runner.open(self.context, self.environment))
        return self

    def owners(self, *case_files, data=()):
        hidden = [*case_files, *data]
        return self.session.units(
            replace(self.task_files, case_files=case_files, data=data, hidden=hidden)
        )

    def run(self, tree=None, cases=None, wanted=(), step=60, seed=1, units=None, avoid=()):
        units = tuple(units or self.session.units(self.task_files))
        selection = Selection(units=units, cases=cases, wanted=wanted, avoid=avoid)
        return self.session.run(tree or self.tree, selection, Limits(run=120, step=step), seed)

    def outcomes(self, **options):
        run = self.run(**options)
        return {result.id.partition("::")[2]: result.outcome for result in run.results}


@pytest.fixture
def bench(repo):
    with ExitStack() as stack:
        yield lambda files, runner="pytest", **options: Bench(repo, stack, files, runner, **options)


@pytest.fixture(scope="session")
def bazel(tmp_path_factory, _apart_from_the_user):
    """One server for all tests, as in a build."""
    settings = {"snowpr.toml": freight.config()}
    with ExitStack() as stack:
        shared = Bench(Repo(tmp_path_factory.mktemp("bazel") / "repo"), stack, settings, "bazel")
        yield lambda files: shared.replaced(freight.tools() | files).open()


@pytest.fixture(scope="session")
def warm(tmp_path_factory, _apart_from_the_user):
    """One context for each runner, with its build output and its daemon, as in a build."""
    benches = {}

    def bench_with(runner, files):
        if runner not in benches:
            settings = {"snowpr.toml": projects.NODE_COMMAND if runner == "command" else ""}
            benches[runner] = Bench(
                Repo(tmp_path_factory.mktemp(runner) / "repo"), stack, settings, runner
            )
        return benches[runner].replaced(files).open()

    with ExitStack() as stack:
        yield bench_with

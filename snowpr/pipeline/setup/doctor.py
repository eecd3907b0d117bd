"""`doctor`: tries what SnowPR needs on this machine, and says what is missing."""

import re
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Literal, get_args

from pydantic import Field

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import manifests
from snowpr.config.llm import ModelRole
from snowpr.errors import BrokenEnvironment, InputError, MachineError, SnowPRError
from snowpr.git.command import Git
from snowpr.llm.client import DEFAULT_CONTEXT
from snowpr.pipeline.execution.models import open_models
from snowpr.pipeline.setup.init import detect
from snowpr.progress import SILENT
from snowpr.records.base import Record
from snowpr.records.run import Environment, Limits, Selection, headline
from snowpr.runners import Session, SupportsBuildFarm, TaskFiles
from snowpr.runners.registry import choose_runner
from snowpr.runners.services import Services
from snowpr.sandbox import Access, Command
from snowpr.storage.scratch import scratch_folder

_OLDEST_GIT = (2, 30)
_LITTLE_SPACE = 1_000_000_000


class Diagnosis(Record):
    """The result of trying one thing."""

    name: str
    status: Literal["ok", "warning", "problem"]
    detail: str
    remedy: str = ""
    exit_code: int = Field(default=0, exclude=True)


def examine(folder: Path) -> Iterator[Diagnosis]:
    try:
        yield _git(folder)
        benchmark = Benchmark.open(folder)
    except SnowPRError as error:
        yield _problem("benchmark", error)
        return
    probes = [_repository, _tests, _sandbox, _environment, _farm]
    if not benchmark.has_repository and benchmark.tasks.all():
        probes = [_sandbox]
    with benchmark.runner_contexts.reused():
        for probe in (*probes, _services, _models, _records, _disk):
            try:
                yield from filter(None, [probe(benchmark)])
            except SnowPRError as error:
                yield _problem(probe.__name__.lstrip("_"), error)
                if probe in (_repository, _tests, _sandbox):
                    return


def _problem(name: str, error: SnowPRError) -> Diagnosis:
    log = error.log.strip().splitlines()[-3:] if isinstance(error, BrokenEnvironment) else []
    detail = "\n".join([error.message, *(line for line in log if not line.startswith("INFO: "))])
    return Diagnosis(
        name=name, status="problem", detail=detail, remedy=error.remedy, exit_code=error.exit_code
    )


def _git(folder: Path) -> Diagnosis:
    version = Git(folder).text("--version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        remedy = "Install git {}.{} or newer.".format(*_OLDEST_GIT)
        return _problem("git", MachineError(f"{version} is too old.", remedy))
    return Diagnosis(name="git", status="ok", detail=version)


def _repository(benchmark: Benchmark) -> Diagnosis:
    repository = benchmark.repository
    benchmark.tree(benchmark.tip)
    if repository.shallow:
        detail, remedy = f"{repository.top} is a shallow clone.", "Run `git fetch --unshallow`."
        return Diagnosis(name="repository", status="warning", detail=detail, remedy=remedy)
    return Diagnosis(name="repository", status="ok", detail=str(repository.top))


def _tests(benchmark: Benchmark) -> Diagnosis:
    detected = detect(benchmark)
    detail = f"Source files: {detected.source_files}. Test files: {detected.test_files}."
    if detected.test_files or _suites(benchmark):
        return Diagnosis(name="tests", status="ok", detail=detail)
    remedy = "If your tests have unusual paths, name them with `tests` under [paths]."
    return _problem("tests", InputError(detail, remedy))


def _environment(benchmark: Benchmark) -> Diagnosis:
    """Builds the newest commit's environment, which proves the tools and the package index."""
    lines = []
    for path, tests in _suites(benchmark).items():
        with _session(benchmark, tests) as (environment, _):
            lines.append(f"{path}: {environment.summary}" if path else environment.summary)
    return Diagnosis(name="environment", status="ok", detail="\n".join(lines))


def _suites(benchmark: Benchmark) -> dict[str | None, list[str]]:
    """Returns the newest commit's test files, by the path of their suite."""
    layout, settings = benchmark.layout(benchmark.tip), benchmark.config.tests
    by_suite: dict[str | None, list[str]] = defaultdict(list)
    for path in benchmark.tree(benchmark.tip):
        if layout.role(path) == "test" or layout.inline_tests(path):
            by_suite[settings.owner(path)].append(path)
    for suite in (suite for suite in settings.suites if suite.path not in by_suite):
        remedy = "Correct its `path`, which starts from the top of the repository."
        raise InputError(f"The suite {suite.path} has no test files.", remedy)
    return {
        path: tests
        for path, tests in by_suite.items()
        if len(by_suite) == 1 or benchmark.runners_for_tests(tests)
    }


def _farm(benchmark: Benchmark) -> Diagnosis | None:
    if not benchmark.config.bazel.remote_executor:
        return None
    with _session(benchmark, next(iter(_suites(benchmark).values()))) as (_, session):
        detail = session.check_farm() if isinstance(session, SupportsBuildFarm) else None
    if detail is None:
        return Diagnosis(name="farm", status="warning", detail="This runner does not use it.")
    return Diagnosis(name="farm", status="ok", detail=detail)


def _services(benchmark: Benchmark) -> Diagnosis | None:
    if not (services := benchmark.config.services):
        return None
    with scratch_folder() as folder, benchmark.machine.sandbox.open(Access((folder,))) as sandbox:
        for name in services:
            alone, pause = Services({name: services[name]}), ["sleep", "0.3"]
            alone.run_command(sandbox, folder, Command(pause, folder, {}, timeout=60))
            if alone.is_lost(folder):
                remedy = f"Check [services.{name}]. Its `start` must stay in the foreground."
                raise BrokenEnvironment(f"The service `{name}` ended early.", remedy)
    return Diagnosis(name="services", status="ok", detail=f"Started {', '.join(services)}.")


def _models(benchmark: Benchmark) -> Diagnosis | None:
    """Asks each model for a word, and starts its server if that is ours to start."""
    lines, contexts, tried = [], [], set[str | None]()
    with open_models(benchmark, SILENT) as models:
        # Those that share a server come together, since it may take minutes to start.
        by_server: dict[object, list[ModelRole]] = defaultdict(list)
        for role in get_args(ModelRole):
            if (settings := benchmark.config.llm.of(role)).is_on:
                by_server[settings.serve, settings.serve_options, settings.model].append(role)
        for role in chain.from_iterable(by_server.values()):
            model = models.of(role)
            # One start shows that an agent works, and each may cost money.
            if (agent := model.settings.agent) is None or agent not in tried:
                model.probe(with_tools=role in ("inspector", "auditor", "prover", "verifier"))
            tried.add(agent)
            lines.append(f"{role}: {model.settings.model}, {model.client.context:,} tokens")
            contexts.append(model.client.context)
    if any(size < DEFAULT_CONTEXT for size in contexts):
        remedy = f"With under {DEFAULT_CONTEXT:,} tokens, diffs are cut hard and agents stop early."
        return Diagnosis(name="models", status="warning", detail="\n".join(lines), remedy=remedy)
    return Diagnosis(name="models", status="ok", detail="\n".join(lines)) if lines else None


@contextmanager
def _session(benchmark: Benchmark, tests: list[str]) -> Iterator[tuple[Environment, Session]]:
    [(tip, seconds)] = benchmark.history.mainline(benchmark.tip, 1)
    tree = benchmark.tree(tip)
    task_files = TaskFiles(
        tree,
        case_files=(),
        data=(),
        hidden=tests,
        fixed=(),
        test_side=tests,
        date=datetime.fromtimestamp(seconds, UTC),
    )
    runner = choose_runner(benchmark.runners_for_tests(tests), tree, tests)
    with benchmark.runner_context() as context:
        environment = next(runner.environments(context, task_files))
        with runner.open(context, environment) as session:
            if "command" in environment.settings:
                _try_command(session, task_files, benchmark.config.tests.timeout)
            yield environment, session


def _try_command(session: Session, task_files: TaskFiles, seconds: float) -> None:
    """Runs a team's own test command once. Unlike a preset's, it is not known to work."""
    selection = Selection(units=tuple(session.neighbours(task_files)[:1]))
    if not selection.units:
        remedy = "Name the test files with `files` under [tests]."
        raise BrokenEnvironment("No file is named like a test.", remedy)
    run = session.run(task_files.tree.oid, selection, Limits(run=seconds, step=seconds), seed=0)
    for why in run.unbuilt.values():
        raise BrokenEnvironment(f"`command` does not work: {headline(why)}.", session.diagnose(run))


def _records(benchmark: Benchmark) -> Diagnosis:
    changes, tasks = benchmark.changes.all(), benchmark.tasks.all()
    releases = manifests(benchmark.home)
    detail = f"Changes: {len(changes)}. Tasks: {len(tasks)}. Releases: {len(releases)}."
    return Diagnosis(name="records", status="ok", detail=detail)


def _disk(benchmark: Benchmark) -> Diagnosis:
    free = shutil.disk_usage(benchmark.home.root).free
    detail = f"{free / 1e9:.1f} GB free."
    if free < _LITTLE_SPACE:
        return Diagnosis(name="disk", status="warning", detail=detail, remedy="Free some space.")
    return Diagnosis(name="disk", status="ok", detail=detail)


def _sandbox(benchmark: Benchmark) -> Diagnosis:
    machine = benchmark.machine
    if machine.sandbox.name != "none":
        return Diagnosis(name="sandbox", status="ok", detail=machine.sandbox.name)
    return Diagnosis(
        name="sandbox",
        status="warning",
        detail="None: tests run as you, without your variables but with your files and network.",
        remedy=" ".join(machine.notes) or "Grade only code that you would run yourself.",
    )

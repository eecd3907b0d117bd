"""`demo`: runs the real stages on a sample repository."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from snowpr.benchmark import Benchmark
from snowpr.errors import InputError, MachineError
from snowpr.pipeline.build import build
from snowpr.pipeline.results.funnel import Funnel, funnel
from snowpr.pipeline.results.report import render_report
from snowpr.pipeline.run import run
from snowpr.pipeline.setup.demo.sample import Sample, apply, write_repository
from snowpr.progress import Progress
from snowpr.records.change import Change
from snowpr.records.report import Report
from snowpr.records.task import Task
from snowpr.records.trial import Grade
from snowpr.releases.create import create_release
from snowpr.releases.verify import verify_release
from snowpr.reports import build_report
from snowpr.reports.selection import select
from snowpr.review import approve
from snowpr.storage import CONFIG_NAME
from snowpr.storage.files import remove_folder, write_atomically
from snowpr.trials.grade import grade_trial
from snowpr.trials.start import start_trial

_VERSION = "v1"
_REPORT_NO_COST = """echo '{"cost_usd": 0}' >"$1"\n"""
_MARK = ".snowpr-demo"


@dataclass(frozen=True)
class Demo:
    repository: Path
    changes: list[Change]
    tasks: list[Task]
    release: str
    funnel: Funnel
    grades: dict[str, Grade]
    report: Report
    page: Path


def run_demo(folder: Path | None, progress: Progress, bazel: bool = False) -> Demo:
    root = folder.resolve() if folder else Path(tempfile.mkdtemp(prefix="snowpr-demo-"))
    sample = Sample.load("monorepo" if bazel else "library")
    repository, trials = root / sample.name, root / "trials"
    _prepare_folder(root, repository, trials)
    write_repository(sample, repository)

    benchmark = Benchmark.open(repository)
    built = build(benchmark, progress=progress)
    for problem in (task.problem for task in built.tasks if task.problem):
        raise MachineError(
            f"The sample's tests cannot run. {problem.cause}", f"{problem.remedy} {sample.install}"
        )
    drafts = [task.id for task in built.tasks if task.state == "draft" and not task.blockers]
    approve(benchmark, drafts, reviewer="snowpr demo", by="model")
    create_release(benchmark, _VERSION)
    for fault in verify_release(benchmark, _VERSION):
        raise MachineError(f"The new release is damaged: {fault}", "Check the disk.")

    grades = {}
    with progress("Grading", len(sample.attempts)) as advance:
        for attempt in sample.attempts:
            trial = start_trial(benchmark, str(attempt.pr), trials / attempt.name, _VERSION).folder
            apply(attempt, trial.workspace)
            grades[attempt.name] = grade_trial(trial.root)
            advance(f"{attempt.name}: {grades[attempt.name].verdict}")

    if sample.agents:
        _run_agents(sample, repository, progress)
    sources = () if sample.agents else [f"{name}={trials / name}" for name in grades]
    report = build_report(selection := select(benchmark, sources, (), _VERSION))
    write_atomically(page := root / "report.html", render_report("html", report, selection))
    changes, tasks = built.mined.changes[::-1], benchmark.tasks.all()
    return Demo(repository, changes, tasks, _VERSION, funnel(benchmark), grades, report, page)


def _run_agents(sample: Sample, repository: Path, progress: Progress) -> None:
    agents = {
        name: {"command": ["sh", "-c", script + _REPORT_NO_COST, "sh", "{usage}"]}
        for name, script in sample.agents.items()
    }
    write_atomically(repository / CONFIG_NAME, tomlkit.dumps({"agents": agents}).encode())
    benchmark = Benchmark.open(repository, own_config=True)
    # These scripts are our own, so a machine with no sandbox may run them.
    is_sealed = benchmark.machine.sandbox.name != "none"
    run(benchmark, list(agents), trials=1, sandbox=is_sealed, progress=progress)


def _prepare_folder(root: Path, *own: Path) -> None:
    """Makes sure that the folder is new, empty or an earlier demo's, which it clears."""
    if (root / _MARK).exists():
        for folder in own:
            remove_folder(folder)
    elif root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise InputError(f"{root} exists and is not an empty folder.", "Name a new one.")
    root.mkdir(parents=True, exist_ok=True)
    (root / _MARK).touch()

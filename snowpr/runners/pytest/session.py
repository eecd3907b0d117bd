"""Runs pytest on a tree, so that no case and no file can take the others' results away."""

import json
import os
import posixpath
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from packaging.version import Version

from snowpr.git.checkout import Checkout
from snowpr.records.run import NO_SUCH_FILE, CaseResult, Environment, Limits, Run, Selection
from snowpr.runners import RunnerContext, Session, TaskFiles
from snowpr.runners.pytest import units
from snowpr.runners.pytest.events import Report, read_report
from snowpr.runners.pytest.overlay import Overlay
from snowpr.runners.services import Services
from snowpr.sandbox import Access, Command, Heartbeat, Sandbox
from snowpr.storage.files import empty_folder

_REPORTER = Path(__file__).with_name("reporter.py")
# Only a process that is about to load the reporter has this variable.
_PAUSE_COLLECTOR = "import gc, os; 'SNOWPR_REQUEST' in os.environ and gc.disable()\n"
_INHERITED = ("LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "USER", "LOGNAME")
_LOG_CHARACTERS = 64_000
_NO_REPORT = "pytest ended before it collected this file."
_REMEDIES = (
    (
        r"No module named '([\w.]+)'",
        "Python cannot find `{0}`. If it is a third-party package, add it to `packages` under "
        "[tests] in snowpr.toml. SnowPR builds no compiled or generated modules of the project.",
    ),
    (
        r"unrecognized arguments: (\S+)",
        "pytest does not know `{0}`. Add the plugin for it to `packages` under [tests].",
    ),
    (
        r"KeyError: '([A-Z][A-Z0-9_]+)'",
        "Tests may need the variable {0}: set it under [tests.env].",
    ),
    (
        r"(Network is unreachable|Temporary failure in name resolution|Read-only file system)",
        "The sandbox stops the tests: {0}. [sandbox] has `network`, `readable` and `writable`.",
    ),
    (r"(SyntaxError)", "The code may need another Python: set `python` under [tests]."),
)


@dataclass
class RunState:
    """One run, over as many pytest processes as it takes."""

    selection: Selection
    limits: Limits
    seed: int
    results: dict[str, CaseResult] = field(default_factory=dict)
    unbuilt: dict[str, str] = field(default_factory=dict)
    lost_service: bool = False
    seconds: float = 0
    log: str = ""


def _outdated_pytest(environment: Environment) -> str | None:
    """Returns pytest's version if it is too old, which its log never says.

    `--rootdir` came in 3.5, and Python 3.10 needs 6.2.5.
    """
    pin = re.search(r"(?m)^pytest==(\d+(\.\d+)*)", "\n".join(environment.packages))
    least = "6.2.5" if Version(environment.tools["python"]) >= Version("3.10") else "3.5"
    return pin[1] if pin and Version(pin[1]) < Version(least) else None


def installed_at(context: RunnerContext, packages: Path) -> tuple[Path, ...]:
    """Returns the folders of a shared environment and of its Python."""
    link = packages / "bin/python"
    pythons = () if context.sandbox.image else (link.parent / link.readlink(), link.resolve())
    return (packages, *(python.parent.parent for python in pythons))


def prepare(context: RunnerContext, packages: Path) -> tuple[Overlay, Path, Access]:
    """Returns a session's overlay, its folder, and what its sandbox must allow."""
    overlay, folder = Overlay(context.scratch / "python", packages), context.scratch / "run"
    for path in (overlay.folder, folder):
        path.mkdir(exist_ok=True)
    # pytest looks for settings in the folders above, and this one ends its search.
    (fence := context.scratch / "pytest.ini").write_text("[pytest]\n")
    readable = (overlay.folder, fence, *installed_at(context, packages))
    return overlay, folder, Access((context.checkout.folder, folder), readable)


@contextmanager
def open_session(
    context: RunnerContext, environment: Environment, packages: Path
) -> Iterator[Session]:
    overlay, folder, access = prepare(context, packages)
    services = Services.of(context.config, environment)
    with context.sandbox.open(access) as sandbox:
        yield PytestSession(context.checkout, sandbox, environment, overlay, folder, services)


@dataclass(eq=False)
class PytestSession:
    _checkout: Checkout
    _sandbox: Sandbox
    _environment: Environment
    _overlay: Overlay
    _folder: Path
    """Holds what a run writes outside the checkout."""
    _services: Services

    def units(self, task_files: TaskFiles) -> list[str]:
        return units.hidden_units(task_files, self._environment.folder)

    def neighbours(self, task_files: TaskFiles) -> list[str]:
        return units.neighbours(task_files, self._environment.folder)

    def diagnose(self, run: Run) -> str:
        if version := _outdated_pytest(self._environment):
            return (
                f"pytest {version} is too old to run here. "
                'Set `packages = ["pytest>=7"]` under [tests] in snowpr.toml.'
            )
        text = "\n".join([*run.unbuilt.values(), run.log])
        for pattern, remedy in _REMEDIES:
            if match := re.search(pattern, text):
                return remedy.format(match[1])
        return "Read the log. [tests] in snowpr.toml sets `python`, `groups`, `packages` and `env`."

    def run(
        self, tree: str, selection: Selection, limits: Limits, seed: int, control: bool = False
    ) -> Run:
        shown = self._checkout.show(tree)
        self._overlay.write(shown, self._checkout.folder, self._environment)
        shutil.copy(_REPORTER, self._overlay.site_packages / "snowpr_reporter.py")
        (self._overlay.site_packages / "snowpr_reporter.pth").write_text(_PAUSE_COLLECTOR)

        state = RunState(selection, limits, seed)
        state.unbuilt = {unit: NO_SUCH_FILE for unit in selection.units if unit not in shown}
        self._run_files(state, selection.units)
        return Run(
            selection=selection,
            results=tuple(state.results.values()),
            unbuilt=state.unbuilt,
            out_of_time=state.seconds >= limits.run,
            lost_service=state.lost_service,
            seconds=round(state.seconds, 3),
            log=state.log[-_LOG_CHARACTERS:],
        )

    def _run_files(self, state: RunState, files: Sequence[str]) -> None:
        """Starts pytest again after a crash or a hang, without the case or file that caused it."""
        while state.seconds < state.limits.run:
            if not (files := [file for file in files if file not in state.unbuilt]):
                return
            report = self._start_pytest(state, files)
            state.results |= {result.id: result for result in report.results}
            state.unbuilt |= report.unbuilt
            if report.cut_short or (report.unbuilt and not report.collected):
                continue
            if not report.collected:
                self._run_by_folder(state, files)
            return

    def _run_by_folder(self, state: RunState, files: Sequence[str]) -> None:
        """Runs each folder alone, since one broken conftest.py stops pytest from collecting any."""
        ordered = sorted(files, key=posixpath.dirname)
        folders = [list(group) for _, group in groupby(ordered, key=posixpath.dirname)]
        if len(folders) == 1:
            state.unbuilt |= dict.fromkeys(files, _NO_REPORT)
            return
        for group in folders:
            self._run_files(state, group)

    def _start_pytest(self, state: RunState, files: Sequence[str]) -> Report:
        root, folder = self._checkout.folder, self._environment.folder
        events, request = self._folder / "events", self._folder / "request"
        empty_folder(self._folder)
        for name in ("home", "tmp"):
            (self._folder / name).mkdir()
        wanted = state.selection.wanted
        asked = {
            "events": str(events),
            "paths": [
                (str(root), "<root>"),
                (str(root.parent), "<run>"),
                (str(self._overlay.packages), "<packages>"),
            ],
            "prefix": f"{folder}/".lstrip("/"),
            "seed": state.seed,
            "cases": state.selection.cases,
            "last": state.selection.last,
            "avoid": state.selection.avoid,
            "other_variants": state.selection.other_variants,
            "wanted": [f"{case.path}::{case.name.replace('.', '::')}::" for case in wanted],
            "done": list(state.results),
        }
        request.write_text(json.dumps(asked), encoding="utf-8")
        # Not `python -m pytest`, which would let a pytest.py in the tree stand in for it.
        line = [str(self._overlay.python), str(self._overlay.bin / "pytest")]
        line += ["-p", "snowpr_reporter", "-q", "--tb=short", "--color=no"]
        line += [f"--rootdir={root / folder}", f"--confcutdir={root}"]
        result = self._services.run_command(
            self._sandbox,
            self._folder,
            Command(
                arguments=[*line, *(str(root / file) for file in files)],
                folder=root / folder,
                variables=self.variables(state.seed) | {"SNOWPR_REQUEST": str(request)},
                timeout=state.limits.run - state.seconds,
                heartbeat=Heartbeat(events, state.limits.step),
            ),
        )
        state.lost_service |= self._services.is_lost(self._folder)
        state.seconds += result.seconds
        state.log += result.output
        return read_report(events, files, result.limit)

    def variables(self, seed: int) -> dict[str, str]:
        """Passes none of the user's secrets, and nothing that differs between machines."""
        inherited = self._sandbox.variables
        return {
            **{name: inherited[name] for name in _INHERITED if name in inherited},
            "PATH": f"{self._overlay.bin}{os.pathsep}{inherited.get('PATH', os.defpath)}",
            "VIRTUAL_ENV": str(self._overlay.folder),
            "HOME": str(self._folder / "home"),
            "TMPDIR": str(self._folder / "tmp"),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "TERM": "dumb",
            **self._environment.variables,
            "PYTHONHASHSEED": str(seed),
        }

"""Running pytest on a tree, so that no case and no file can take the others' results away."""

import json
import os
import posixpath
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from snowpr.home.files import remove_folder
from snowpr.records.run import CaseResult, Environment, Limits, Run, Selection
from snowpr.runners import Focus, Site
from snowpr.runners.pytest import units
from snowpr.runners.pytest.events import Report, read_report
from snowpr.runners.pytest.overlay import Overlay
from snowpr.sandbox import Command, Heartbeat, Sandbox, read_log

_REPORTER = Path(__file__).with_name("reporter.py")
_INHERITED = ("LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "USER", "LOGNAME")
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
    (r"(SyntaxError)", "The code may need another Python: set `python` under [tests]."),
)


@dataclass
class Attempt:
    """One run, over as many pytest processes as it takes."""

    selection: Selection
    limits: Limits
    seed: int
    results: dict[str, CaseResult] = field(default_factory=dict)
    unbuilt: dict[str, str] = field(default_factory=dict)
    seconds: float = 0


class PytestSession:
    def __init__(
        self, site: Site, sandbox: Sandbox, environment: Environment, packages: Path
    ) -> None:
        self._checkout = site.checkout
        self._sandbox = sandbox
        self._environment = environment
        self._overlay = Overlay(site.scratch / "python", packages)
        self._folder = site.scratch / "run"
        # pytest looks for settings in the folders above, and this one ends its search.
        (site.scratch / "pytest.ini").write_text("[pytest]\n")

    def units(self, focus: Focus) -> list[str]:
        return units.hidden_units(focus, self._environment.folder)

    def neighbours(self, focus: Focus) -> list[str]:
        return units.neighbours(focus, self._environment.folder)

    def diagnose(self, run: Run) -> str:
        text = "\n".join([*run.unbuilt.values(), run.log])
        for pattern, remedy in _REMEDIES:
            if match := re.search(pattern, text):
                return remedy.format(match[1])
        return "Read the log. [tests] in snowpr.toml sets `python`, `groups`, `packages` and `env`."

    def run(self, tree: str, selection: Selection, limits: Limits, seed: int) -> Run:
        shown = self._checkout.show(tree)
        self._overlay.write(shown, self._checkout.folder, self._environment)
        shutil.copy(_REPORTER, self._overlay.site_packages / "snowpr_reporter.py")
        remove_folder(self._folder)
        for name in ("home", "tmp"):
            (self._folder / name).mkdir(parents=True)

        attempt = Attempt(selection, limits, seed)
        attempt.unbuilt = {unit: "No such file." for unit in selection.units if unit not in shown}
        self._finish(attempt, selection.units)
        return Run(
            selection=selection,
            results=tuple(attempt.results.values()),
            unbuilt=attempt.unbuilt,
            out_of_time=attempt.seconds >= limits.run,
            seconds=round(attempt.seconds, 3),
            log=read_log(self._folder / "log"),
        )

    def _finish(self, attempt: Attempt, files: Sequence[str]) -> None:
        """After a crash or a hang, goes on behind the case or the file that caused it."""
        while attempt.seconds < attempt.limits.run:
            if not (files := [file for file in files if file not in attempt.unbuilt]):
                return
            report = self._pytest(attempt, files)
            attempt.results |= {result.id: result for result in report.results}
            attempt.unbuilt |= report.unbuilt
            if report.cut_short or (report.unbuilt and not report.collected):
                continue
            if not report.collected:
                self._by_folder(attempt, files)
            return

    def _by_folder(self, attempt: Attempt, files: Sequence[str]) -> None:
        """One conftest.py that cannot be imported stops pytest before it collects anything."""
        ordered = sorted(files, key=posixpath.dirname)
        folders = [list(group) for _, group in groupby(ordered, key=posixpath.dirname)]
        if len(folders) == 1:
            attempt.unbuilt |= dict.fromkeys(files, _NO_REPORT)
            return
        for group in folders:
            self._finish(attempt, group)

    def _pytest(self, attempt: Attempt, files: Sequence[str]) -> Report:
        root, folder = self._checkout.folder, self._environment.folder
        events, request = self._folder / "events", self._folder / "request"
        for path in (events, request):
            path.unlink(missing_ok=True)
        wanted = attempt.selection.wanted
        asked = {
            "events": str(events),
            "root": str(root),
            "prefix": f"{folder}/".lstrip("/"),
            "seed": attempt.seed,
            "cases": attempt.selection.cases,
            "wanted": [f"{case.path}::{case.name.replace('.', '::')}::" for case in wanted],
            "done": list(attempt.results),
        }
        request.parent.mkdir(exist_ok=True)
        request.write_text(json.dumps(asked), encoding="utf-8")
        # Not `python -m pytest`, which would let a pytest.py in the tree stand in for it.
        line = [str(self._overlay.python), str(self._overlay.bin / "pytest")]
        line += ["-p", "snowpr_reporter", "-q", "--tb=short", "--color=no"]
        line += [f"--rootdir={root / folder}", f"--confcutdir={root}"]
        ended = self._sandbox.run(
            Command(
                arguments=[*line, *(str(root / file) for file in files)],
                folder=root / folder,
                variables=self._variables(attempt.seed) | {"SNOWPR_REQUEST": str(request)},
                log=self._folder / "log",
                timeout=attempt.limits.run - attempt.seconds,
                heartbeat=Heartbeat(events, attempt.limits.step),
            )
        )
        attempt.seconds += ended.seconds
        return read_report(events, files, ended.timed_out)

    def _variables(self, seed: int) -> dict[str, str]:
        """None of the user's secrets, and nothing that differs from one machine to the next."""
        return {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            "PATH": f"{self._overlay.bin}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
            "VIRTUAL_ENV": str(self._overlay.folder),
            "HOME": str(self._folder / "home"),
            "TMPDIR": str(self._folder / "tmp"),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "TERM": "dumb",
            **self._environment.variables,
            "PYTHONHASHSEED": str(seed),
        }

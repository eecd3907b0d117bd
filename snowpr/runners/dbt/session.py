"""Runs a dbt task in steps: build the submission, run its unit tests, and test its tables.

The last step runs in the merged tree, so that none of the submission's code takes part in it.
"""

import json
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from snowpr.errors import BrokenEnvironment
from snowpr.git.store import Tree
from snowpr.languages.dbt import documents
from snowpr.records.base import digest, to_json
from snowpr.records.run import CaseResult, Environment, Limits, Outcome, Run, Selection, headline
from snowpr.runners import RunnerContext, Session, TaskFiles
from snowpr.runners.dbt import packages, projects
from snowpr.runners.dbt.events import Report, read_report
from snowpr.runners.dbt.profile import Profile
from snowpr.runners.dbt.trees import Trees, unit_tests
from snowpr.runners.dbt.warehouse import INSIDE, copy_sources, make_sources, step_line
from snowpr.runners.pytest.overlay import Overlay
from snowpr.runners.pytest.session import PytestSession, prepare
from snowpr.runners.pytest.uv import Uv
from snowpr.runners.services import Services
from snowpr.runners.teardown import TeardownChecker, UnitReport, UnitReports
from snowpr.sandbox import Access, Command, Heartbeat, Sandbox
from snowpr.storage.files import empty_folder

_LOG_CHARACTERS = 64_000
_REMEDIES = (
    (r"Env var required but not provided: '(\w+)'", "Set {0} under [tests.env] in snowpr.toml."),
    (r"No module named '([\w.]+)'", "Add the package for `{0}` to `packages` under [tests]."),
    (r"(Could not find (?:profile|adapter))", "{0}: see DBT_PROFILES_DIR and `packages`."),
)


@dataclass(frozen=True)
class Folders:
    sources: Path
    """The source tables. No run can write here."""
    packages: Path | None
    work: Path
    """What the steps of one run pass on to each other."""
    step: Path
    python: Path


@dataclass
class RunState:
    """One run, over all its steps and processes."""

    selection: Selection
    limits: Limits
    seed: int
    variables: Mapping[str, str]
    real_rows: dict[str, int] | None
    """The real fix's row counts, to compare the models with. With None they are only counted."""
    name: str = field(default_factory=lambda: f"snowpr_{uuid.uuid4().hex[:12]}")
    """Names a schema of its own, in a warehouse that other runs share."""
    results: dict[str, CaseResult] = field(default_factory=dict)
    unbuilt: dict[str, str] = field(default_factory=dict)
    stuck: dict[str, Outcome] = field(default_factory=dict)
    """The nodes in which dbt hung or died. It is started again without them."""
    errors: dict[str, str] = field(default_factory=dict)
    """By node, why `dbt build` failed in it."""
    seconds: float = 0
    log: str = ""

    @property
    def seconds_left(self) -> float:
        return self.limits.run - self.seconds


@contextmanager
def open_session(context: RunnerContext, environment: Environment) -> Iterator[Session]:
    python, profile = Uv(context).install(environment), Profile.of(environment)
    merged = context.checkout.store.tree(environment.tree)
    base = context.checkout.store.tree(environment.base) if environment.base else None
    trees = Trees(merged, base, projects.project_at(merged, environment.folder))
    sources, work = context.scratch / "sources", context.scratch / "warehouse"
    # Drafting and checking each open sessions, and loading a large warehouse takes seconds.
    if context.resources.get("dbt") != (key := digest(environment)):
        context.resources["dbt"] = None
        empty_folder(sources)
        if profile.is_duckdb:
            make_sources(context, python, merged, trees.project, profile, sources)
        context.resources["dbt"] = key
    work.mkdir(exist_ok=True)
    overlay, step, access = prepare(context, python)
    folders = Folders(sources, packages.install(context, environment, python), work, step, python)
    access = Access((*access.writable, work), (*access.readable, sources, INSIDE))
    with context.sandbox.open(access) as sandbox:
        yield DbtSession(context, sandbox, environment, trees, overlay, folders)


class DbtSession:
    def __init__(
        self,
        context: RunnerContext,
        sandbox: Sandbox,
        environment: Environment,
        trees: Trees,
        overlay: Overlay,
        folders: Folders,
    ) -> None:
        self._checkout, self._sandbox, self._environment = context.checkout, sandbox, environment
        self._trees, self._overlay, self._folders = trees, overlay, folders
        self._profile = Profile.of(environment)
        self._services = Services.of(context.config, environment)
        self._teardowns = TeardownChecker(context, trees.merged)
        self._real_rows: dict[str, int] | None = None

    def units(self, task_files: TaskFiles) -> list[str]:
        return projects.units(task_files, self._trees.project)

    def neighbours(self, task_files: TaskFiles) -> list[str]:
        return projects.neighbours(task_files, self._trees.project)

    def diagnose(self, run: Run) -> str:
        text = "\n".join([*run.unbuilt.values(), run.log])
        found = (remedy.format(x[1]) for form, remedy in _REMEDIES if (x := re.search(form, text)))
        return next(found, "Read the log. The project must build with `dbt build` on its own.")

    def run(
        self, tree: str, selection: Selection, limits: Limits, seed: int, control: bool = False
    ) -> Run:
        tested = self._checkout.tree(tree)
        has_data_tests = not all(unit.endswith(".py") for unit in selection.units)
        is_compared = has_data_tests and not self._trees.is_real(tested)
        rows = self._real_row_counts(limits) if is_compared else {}
        run, unit_reports = self._run(tested, selection, limits, seed, rows)
        # A failed node belongs to no unit, so it counts only if no case has failed.
        if any(case.outcome != "passed" and case.id not in selection.last for case in run.results):
            return run

        def rerun(_tree: str, _selection: Selection, is_fix: bool) -> UnitReports:
            """No case can hide a node's failure, so the submission need not run again."""
            merged = self._trees.merged
            return self._run(merged, selection, limits, seed, {})[1] if is_fix else unit_reports

        return self._teardowns.check(tree, run, unit_reports, rerun, unfiltered=())

    def _real_row_counts(self, limits: Limits) -> dict[str, int]:
        """Returns how many rows the real fix gives each model that has a data test, by its id."""
        if self._real_rows is None:
            merged, file = self._trees.merged, self._folders.work / "rows.json"
            units = sorted(projects.case_files(merged, self._trees.project))
            run, _ = self._run(merged, Selection(units=tuple(units)), limits, 0, None)
            if run.unbuilt:
                cause = headline(next(iter(run.unbuilt.values())))
                message = f"The real fix cannot be built here: {cause}."
                raise BrokenEnvironment(message, self.diagnose(run), run.log)
            self._real_rows = json.loads(file.read_bytes()) if units else {}
        return self._real_rows

    def _run(
        self,
        tested: Tree,
        selection: Selection,
        limits: Limits,
        seed: int,
        rows: dict[str, int] | None,
    ) -> tuple[Run, UnitReports]:
        empty_folder(work := self._folders.work)
        with self._services.up(self._sandbox, work, lingers=True) as exported:
            state = RunState(selection, limits, seed, exported, rows)
            state.unbuilt = {
                unit: "No such file." for unit in selection.units if unit not in tested
            }
            self._run_steps(state, tested, [unit for unit in selection.units if unit in tested])
            is_lost = self._services.is_lost(work)
        run = Run(
            selection=selection,
            results=tuple(_in_order(state)),
            unbuilt=state.unbuilt,
            out_of_time=state.seconds_left <= 0,
            lost_service=is_lost,
            seconds=round(state.seconds, 3),
            log=state.log[-_LOG_CHARACTERS:],
        )
        return run, dict.fromkeys(selection.units, UnitReport(state.errors, state.errors))

    def _run_steps(self, state: RunState, tested: Tree, units: list[str]) -> None:
        trees, cases = self._trees, state.selection.cases
        code = [unit for unit in units if unit.endswith(".py")]
        named = {
            f"{path}::{documents.unit_name(test)}": test for path, test in unit_tests(tested, units)
        }
        chosen = {key: test for key, test in named.items() if cases is None or key in cases}
        rest = [unit for unit in units if unit not in code]
        asked = None
        if cases is not None:
            asked = {case.partition("::")[0] for case in cases if case not in named}
        data = [unit for unit in rest if asked is None or unit in asked]
        is_committed = trees.project.path(self._profile.file) in trees.merged
        request = {
            "unit_tests": documents.dump({"unit_tests": [*chosen.values()]}).decode(),
            "unit_ids": [*chosen],
            "again": bool(code),
            "later": trees.merged.text(trees.project.path(projects.LATER)) if code else "",
            "built_names": trees.built_names if is_committed else [],
        }
        if fault := self._run_step(state, "build", trees.building(tested), request):
            state.unbuilt |= dict.fromkeys(units, fault)
            return
        # The submission's Python ran in that step, and could report anything.
        state.results = {key: case for key, case in state.results.items() if key in chosen}
        testing = trees.testing(tested)
        request = {"units": data, "cases": cases, "source_data": trees.source_data}
        is_due = data or (trees.has_source_seeds and self._profile.is_duckdb)
        if is_due and (fault := self._run_step(state, "test", testing, request)):
            state.results, state.unbuilt = {}, state.unbuilt | dict.fromkeys(units, fault)
            return
        if code and state.seconds_left > 0:
            self._run_assertions(state, testing, code)

    def _run_step(
        self, state: RunState, step: str, tree: str, request: Mapping[str, object]
    ) -> str:
        """Starts dbt until the step is done. Returns why it could not finish, or nothing."""
        while state.seconds_left > 0:
            report, limit = self._start_dbt(state, step, tree, request)
            if report.fault or report.is_done:
                state.results |= {} if report.fault else {case.id: case for case in report.results}
                state.errors |= report.errors
                return report.fault
            if not report.running - state.stuck.keys():
                why = f"reached the limit on {limit}" if limit else "ended with no result"
                return f"dbt {why}."
            outcome: Outcome = "timeout" if limit == "time" else "crashed"
            state.stuck |= dict.fromkeys(report.running, outcome)
        return "dbt reached the limit on time."

    def _start_dbt(
        self, state: RunState, step: str, tree: str, request: Mapping[str, object]
    ) -> tuple[Report, str | None]:
        folders, profile, top = self._folders, self._profile, self._checkout.folder
        self._checkout.show(tree)
        packages.copy_into(folders.packages, self._environment, self._trees.project, top)
        empty_folder(folders.step)
        for name in ("home", "tmp", "warehouse"):
            (folders.step / name).mkdir()
        warehouse = folders.step / "warehouse" / profile.file_name
        options = ["--profile", profile.name, "--target", profile.target]
        if profile.is_duckdb:
            copy_sources(folders.sources, profile, warehouse)
            profile.write(folders.step, warehouse)
            options += ["--profiles-dir", str(folders.step)]
        events, asked = folders.step / "events", folders.step / "request"
        shared = {
            "events": events,
            "options": options,
            "prefix": f"{self._environment.folder}/".lstrip("/"),
            "warehouse": warehouse if profile.is_duckdb else None,
            "config": json.loads(profile.output).get("config_options") or {},
            "sources": folders.sources,
            "work": folders.work,
            "stuck": state.stuck,
            # The submission's code runs in the build step, and must not see these.
            "real_rows": state.real_rows if step == "test" else {},
        }
        asked.write_text(to_json({**request, **shared}), encoding="utf-8")
        result = self._sandbox.run(
            Command(
                step_line(folders.python, step, asked),
                top / self._environment.folder,
                self._pytest(state).variables(state.seed),
                state.seconds_left,
                Heartbeat(events, state.limits.step),
                lingers=bool(self._services.named),
            )
        )
        state.seconds += result.seconds
        state.log += result.output
        return read_report(events), result.limit

    def _run_assertions(self, state: RunState, tree: str, units: list[str]) -> None:
        session = self._pytest(state, PYTHONPATH=str(INSIDE), PYTEST_PLUGINS="snowpr_dbt.plugin")
        limits = state.limits.replace(run=state.seconds_left)
        run = session.run(tree, state.selection.replace(units=tuple(units)), limits, state.seed)
        state.results |= run.by_id
        state.unbuilt |= run.unbuilt
        state.seconds += run.seconds
        state.log += run.log

    def _pytest(self, state: RunState, **extra: str) -> PytestSession:
        folders, configured = self._folders, self._environment.variables
        locations = {"SNOWPR_WAREHOUSE": str(folders.work), "SNOWPR_SOURCES": str(folders.sources)}
        locations["SNOWPR_RUN"] = state.name
        variables = {**configured, **state.variables, **packages.QUIET, **locations, **extra}
        environment = self._environment.replace(variables=variables)
        parts = (self._checkout, self._sandbox, environment, self._overlay, folders.step)
        return PytestSession(*parts, Services({}))


def _in_order(state: RunState) -> Iterator[CaseResult]:
    """Yields the results with the canaries last.

    The machine may be at fault for a model that hung or crashed. So after that, a failed case gets
    the model's outcome.
    """
    last, doubt = state.selection.last, next(iter(state.stuck.values()), None)
    for case in sorted(state.results.values(), key=lambda case: case.id in last):
        is_doubtful = doubt and case.outcome == "failed" and case.id not in last
        yield case.replace(outcome=doubt) if is_doubtful else case

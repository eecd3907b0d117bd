"""One run: build the submission, run its unit tests, then test its tables without it."""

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
from snowpr.runners.teardown import Ending, Endings, Teardowns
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
    """No run can write to it."""
    packages: Path | None
    work: Path
    """What the steps of one run hand on to each other."""
    step: Path
    python: Path


@dataclass
class Attempt:
    selection: Selection
    limits: Limits
    seed: int
    variables: Mapping[str, str]
    real_rows: dict[str, int] | None
    """What the models' numbers of rows are compared with. With None they are only counted."""
    name: str = field(default_factory=lambda: f"snowpr_{uuid.uuid4().hex[:12]}")
    """For a schema of its own in a warehouse that other runs share."""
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
    if context.kept.get("dbt") != (key := digest(environment)):
        context.kept["dbt"] = None
        empty_folder(sources)
        if profile.is_duckdb:
            make_sources(context, python, merged, trees.project, profile, sources)
        context.kept["dbt"] = key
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
        self._teardowns = Teardowns(context, trees.merged)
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
        given = self._checkout.tree(tree)
        has_data_tests = not all(unit.endswith(".py") for unit in selection.units)
        is_compared = has_data_tests and not self._trees.is_real(given)
        rows = self._rows(limits) if is_compared else {}
        run, endings = self._run(given, selection, limits, seed, rows)
        # A node that fails belongs to no unit, so it only counts where no case has shown it.
        if any(x.outcome != "passed" and x.id not in selection.last for x in run.results):
            return run

        def rerun(_tree: str, _selection: Selection, is_fix: bool) -> Endings:
            """No case hides a node's failure, so the submission need not run again."""
            merged = self._trees.merged
            return self._run(merged, selection, limits, seed, {})[1] if is_fix else endings

        return self._teardowns.checked(tree, run, endings, rerun, unfiltered=())

    def _rows(self, limits: Limits) -> dict[str, int]:
        """How many the real fix gives each model that has a data test, by the model's id."""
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
        given: Tree,
        selection: Selection,
        limits: Limits,
        seed: int,
        rows: dict[str, int] | None,
    ) -> tuple[Run, Endings]:
        empty_folder(work := self._folders.work)
        with self._services.up(self._sandbox, work, lingers=True) as exported:
            attempt = Attempt(selection, limits, seed, exported, rows)
            attempt.unbuilt = {x: "No such file." for x in selection.units if x not in given}
            self._steps(attempt, given, [one for one in selection.units if one in given])
            is_lost = self._services.is_lost(work)
        run = Run(
            selection=selection,
            results=tuple(_in_order(attempt)),
            unbuilt=attempt.unbuilt,
            out_of_time=attempt.seconds_left <= 0,
            lost_service=is_lost,
            seconds=round(attempt.seconds, 3),
            log=attempt.log[-_LOG_CHARACTERS:],
        )
        return run, dict.fromkeys(selection.units, Ending(attempt.errors, attempt.errors))

    def _steps(self, attempt: Attempt, given: Tree, units: list[str]) -> None:
        trees, cases = self._trees, attempt.selection.cases
        code = [one for one in units if one.endswith(".py")]
        named = {f"{x}::{documents.unit_name(test)}": test for x, test in unit_tests(given, units)}
        chosen = {key: test for key, test in named.items() if cases is None or key in cases}
        rest = [one for one in units if one not in code]
        asked = None if cases is None else {x.partition("::")[0] for x in cases if x not in named}
        data = [one for one in rest if asked is None or one in asked]
        is_committed = trees.project.path(self._profile.file) in trees.merged
        request = {
            "unit_tests": documents.dump({"unit_tests": [*chosen.values()]}).decode(),
            "unit_ids": [*chosen],
            "again": bool(code),
            "later": trees.merged.text(trees.project.path(projects.LATER)) if code else "",
            "built_names": trees.built_names if is_committed else [],
        }
        if fault := self._drive(attempt, "build", trees.building(given), request):
            attempt.unbuilt |= dict.fromkeys(units, fault)
            return
        # The submission's Python ran in that step, and could report anything.
        attempt.results = {key: one for key, one in attempt.results.items() if key in chosen}
        testing = trees.testing(given)
        request = {"units": data, "cases": cases, "source_data": trees.source_data}
        is_due = data or (trees.has_source_seeds and self._profile.is_duckdb)
        if is_due and (fault := self._drive(attempt, "test", testing, request)):
            attempt.results, attempt.unbuilt = {}, attempt.unbuilt | dict.fromkeys(units, fault)
            return
        if code and attempt.seconds_left > 0:
            self._assert(attempt, testing, code)

    def _drive(self, attempt: Attempt, step: str, tree: str, request: Mapping[str, object]) -> str:
        """Gives what kept the step from its end, if anything did."""
        while attempt.seconds_left > 0:
            report, limit = self._dbt(attempt, step, tree, request)
            if report.fault or report.is_done:
                attempt.results |= {} if report.fault else {one.id: one for one in report.results}
                attempt.errors |= report.errors
                return report.fault
            if not report.running - attempt.stuck.keys():
                return (
                    f"dbt reached the limit on {limit}." if limit else "dbt ended with no result."
                )
            attempt.stuck |= dict.fromkeys(
                report.running, "timeout" if limit == "time" else "crashed"
            )
        return "dbt reached the limit on time."

    def _dbt(
        self, attempt: Attempt, step: str, tree: str, request: Mapping[str, object]
    ) -> tuple[Report, str | None]:
        folders, profile, top = self._folders, self._profile, self._checkout.folder
        self._checkout.show(tree)
        packages.place(folders.packages, self._environment, self._trees.project, top)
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
            "stuck": attempt.stuck,
            # The submission's code runs in the other step.
            "real_rows": attempt.real_rows if step == "test" else {},
        }
        asked.write_text(to_json({**request, **shared}), encoding="utf-8")
        ended = self._sandbox.run(
            Command(
                step_line(folders.python, step, asked),
                top / self._environment.folder,
                self._pytest(attempt).variables(attempt.seed),
                attempt.seconds_left,
                Heartbeat(events, attempt.limits.step),
                lingers=bool(self._services.named),
            )
        )
        attempt.seconds += ended.seconds
        attempt.log += ended.output
        return read_report(events), ended.limit

    def _assert(self, attempt: Attempt, tree: str, units: list[str]) -> None:
        session = self._pytest(attempt, PYTHONPATH=str(INSIDE), PYTEST_PLUGINS="snowpr_dbt.plugin")
        limits = attempt.limits.replace(run=attempt.seconds_left)
        run = session.run(tree, attempt.selection.replace(units=tuple(units)), limits, attempt.seed)
        attempt.results |= run.by_id
        attempt.unbuilt |= run.unbuilt
        attempt.seconds += run.seconds
        attempt.log += run.log

    def _pytest(self, attempt: Attempt, **more: str) -> PytestSession:
        folders, own = self._folders, self._environment.variables
        places = {"SNOWPR_WAREHOUSE": str(folders.work), "SNOWPR_SOURCES": str(folders.sources)}
        places["SNOWPR_RUN"] = attempt.name
        variables = {**own, **attempt.variables, **packages.QUIET, **places, **more}
        environment = self._environment.replace(variables=variables)
        parts = (self._checkout, self._sandbox, environment, self._overlay, folders.step)
        return PytestSession(*parts, Services({}))


def _in_order(attempt: Attempt) -> Iterator[CaseResult]:
    """A model that hung may be the machine's doing, so a case that fails after that is in doubt."""
    last, doubt = attempt.selection.last, next(iter(attempt.stuck.values()), None)
    for one in sorted(attempt.results.values(), key=lambda one: one.id in last):
        is_doubtful = doubt and one.outcome == "failed" and one.id not in last
        yield one.replace(outcome=doubt) if is_doubtful else one

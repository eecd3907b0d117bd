"""Runs one selection of tests. If a test process dies, it starts another for what is left."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from snowpr.records.run import CaseResult, Limits, Outcome, Run, Selection, worst
from snowpr.runners.command.build_checkout import BuildCheckout
from snowpr.runners.command.projects import relative
from snowpr.runners.command.reports import Report, read_reports
from snowpr.runners.command.scripts import Values
from snowpr.runners.command.tool import Tool
from snowpr.runners.junit import ReportedCase
from snowpr.runners.locator import CaseIndex, CaseLocator
from snowpr.runners.services import Services
from snowpr.runners.teardown import UnitReport
from snowpr.sandbox import Exit, Phase

_BUILT = "snowpr: testing"
_MOST_RESTARTS = 25
_LOG_CHARACTERS = 64_000
_MESSAGE_CHARACTERS = 4000


@dataclass(frozen=True)
class Invocation:
    """One start of the preset's command."""

    exit: Exit
    report: Report | None

    @property
    def tests_began(self) -> bool:
        return self.exit.phase_seconds is not None

    @property
    def log(self) -> str:
        return self.exit.output + (self.report.log if self.report else "")


@dataclass
class Execution:
    """One run of a selection, over as many commands as it takes."""

    tool: Tool
    checkout: BuildCheckout
    case_index: CaseIndex
    services: Services
    selection: Selection
    limits: Limits
    build_timeout: float
    seed: int
    unit_reports: dict[str, UnitReport] = field(default_factory=dict)
    _results: dict[str, CaseResult] = field(default_factory=dict)
    _unbuilt: dict[str, str] = field(default_factory=dict)
    _invocations: list[Invocation] = field(default_factory=list)
    _lost_service: bool = False
    _out_of_time: bool = False

    def run(self) -> Run:
        for units in self._batches():
            if units[1:]:
                self._run_batch(units)
            else:
                self._run_unit(units[0])
        return Run(
            selection=self.selection,
            results=self.selection.reported(self._results.values()),
            unbuilt=self._unbuilt,
            out_of_time=self._out_of_time,
            lost_service=self._lost_service,
            seconds=round(sum(self._seconds), 3),
            longest_step=round(max(self._seconds, default=0), 3),
            log="\n".join(invocation.log for invocation in self._invocations)[-_LOG_CHARACTERS:],
        )

    def rerun(self) -> dict[str, UnitReport]:
        """Runs the selection without the cases to avoid, and returns how each unit ended."""
        for units in self._batches():
            wanted, avoided = (
                [name for unit in units for name in _names(unit, ids)]
                for ids in (self.selection.cases, self.selection.avoid)
            )
            if invocation := self._invoke(units, self.tool.avoiding(avoided, wanted)):
                for unit in units:
                    self._record(invocation, unit, self._cases_of(invocation, unit, units))
        return self.unit_reports

    def _batches(self) -> list[list[str]]:
        """Groups the units by the command that will run them."""
        tool, batches = self.tool, defaultdict(list)
        for unit in self.selection.units:
            if tool.files(unit):
                batches[tool.module(unit) if tool.preset.batches else unit].append(unit)
            else:
                self._unbuilt[unit] = "The tree has no such tests."
        return list(batches.values())

    def _run_batch(self, units: Sequence[str]) -> None:
        if not (invocation := self._invoke(units, [])):
            return
        for unit in units:
            cases = self._cases_of(invocation, unit, units)
            # Another unit may have ended the process before this one had its turn.
            if invocation.tests_began and not self._is_complete(invocation, unit, cases):
                self._run_unit(unit)
            else:
                self._record(invocation, unit, cases)

    def _run_unit(self, unit: str) -> None:
        """Runs a unit, and again without each case that ends its process.

        If the report does not say which case that was, it leaves out all the ungraded ones.
        """
        wanted, ungraded = _names(unit, self.selection.cases), _names(unit, self.selection.avoid)
        left_out: list[str] = []
        avoid: list[str] = []
        restarts = 0
        while invocation := self._invoke([unit], avoid):
            cases = self._cases_of(invocation, unit, [unit])
            interrupted = self._record_interrupted(invocation, unit)
            is_complete = self._is_complete(invocation, unit, cases)
            restarts, left_out = restarts + 1, left_out + (interrupted[-1:] or ungraded)
            spared = [name for name in wanted if name not in left_out]
            next_avoid = self.tool.avoiding(list(dict.fromkeys(left_out)), spared)
            is_stuck = restarts > _MOST_RESTARTS or next_avoid == avoid
            if is_complete or is_stuck or not invocation.tests_began:
                self._record(invocation, unit, cases)
                break
            avoid = next_avoid

    def _invoke(self, units: Sequence[str], avoid: Sequence[str]) -> Invocation | None:
        tool, preset, checkout = self.tool, self.tool.preset, self.checkout
        if (left := self.limits.run - sum(self._seconds)) <= 0:
            self._out_of_time = True
            return None
        # Before the cases are known, one unit may need the whole run's time.
        seconds = min(left, self.limits.step) if self.selection.cases else left
        announcement = "" if preset.starts else f"echo '{_BUILT}'"
        script = f"(\n:\n{preset.build}\n) || exit\n{announcement}\n{preset.command}"
        values: Values = {
            "units": tool.arguments(units),
            "files": [relative(path, tool.folder) for unit in units for path in tool.files(unit)],
            "module": relative(tool.module(units[0]), tool.folder),
            "avoid": avoid,
        }
        phase = Phase(preset.starts or _BUILT, seconds)
        result = checkout.run(script, values, self.build_timeout, phase, self.services, self.seed)
        self._lost_service |= self.services.is_lost(checkout.run_folder)
        output = result.output.replace(f"{checkout.top}/", "").replace(f"{_BUILT}\n", "")
        report = read_reports(checkout.reports(), preset.format, checkout.top)
        self._invocations.append(Invocation(replace(result, output=output), report))
        return self._invocations[-1]

    def _cases_of(
        self, invocation: Invocation, unit: str, units: Sequence[str]
    ) -> list[ReportedCase]:
        cases = invocation.report.cases if invocation.report and invocation.report.is_whole else []
        return [case for case in cases if self.tool.unit_of(case, units) == unit]

    def _record_interrupted(self, invocation: Invocation, unit: str) -> list[str]:
        timed_out = invocation.exit.limit == "time"
        outcome: Outcome = "timeout" if timed_out else "crashed"
        message = "It timed out." if timed_out else self.tool.preset.cause(invocation.log)
        interrupted = invocation.report.interrupted if invocation.report else []
        cases = [
            replace(case, outcome=outcome, message=case.message or message) for case in interrupted
        ]
        self._add(unit, cases)
        return [self.tool.name(case) for case in interrupted]

    def _is_complete(
        self, invocation: Invocation, unit: str, cases: Sequence[ReportedCase]
    ) -> bool:
        """Returns whether the unit ran without a fault, and has a result for each wanted case."""
        if self._fault(invocation, cases):
            return False
        seen = {f"{unit}::{self.tool.name(case)}" for case in cases} | self._results.keys()
        return all(f"{unit}::{name}" in seen for name in _names(unit, self.selection.cases))

    def _fault(self, invocation: Invocation, cases: Sequence[ReportedCase]) -> str:
        """Returns why a unit has no cases, or nothing if all is well.

        An exit code is no fault by itself, since coverage and style checks set it too.
        """
        result, report, preset = invocation.exit, invocation.report, self.tool.preset
        if cases:
            # A class that cannot be set up is reported as one case without a name.
            why = cases[0].message or "No case ran."
            return "" if any(case.name for case in cases) else f"{preset.cause(why)}\n{why}"
        if result.limit == "time" and invocation.tests_began:
            return f"The tests timed out after {result.phase_seconds:.0f} s."
        if result.limit:
            stage = "tests" if invocation.tests_began else "build"
            return f"The {stage} reached the {result.limit} limit."
        if report and report.damage:
            return f"The report {report.damage}."
        if report and report.fault:
            return preset.cause(report.fault)
        if not result.code and (report.is_whole if report else not preset.always_reports):
            return ""
        cause = preset.cause(invocation.log) if result.code else ""
        if not invocation.tests_began:
            return cause or "The build failed."
        missing = "a whole report"
        if preset.report and not report:
            missing = f"a report at {preset.report}"
        return f"The test process ended without {missing}: {cause}".removesuffix(": ")

    def _record(self, invocation: Invocation, unit: str, cases: Sequence[ReportedCase]) -> None:
        if fault := self._fault(invocation, cases):
            self._unbuilt[unit] = f"{fault}\n{invocation.log[-_MESSAGE_CHARACTERS:]}"
        else:
            self.unit_reports[unit] = self._unit_report(invocation, unit, cases)
        self._add(unit, [case for case in cases if case.name])

    def _unit_report(
        self, invocation: Invocation, unit: str, cases: Sequence[ReportedCase]
    ) -> UnitReport:
        by_id = [(f"{unit}::{self.tool.name(case)}", case) for case in cases]
        failures = {case_id: case.message for case_id, case in by_id if case.outcome == "failed"}
        result, report = invocation.exit, invocation.report or Report()
        # A failed case of any unit in the process explains the exit code.
        is_explained = any(case.outcome == "failed" for case in report.cases)
        fault = ""
        if (result.code or result.limit) and not is_explained:
            log = invocation.log + report.fault
            fault = f"{self.tool.preset.cause(log)}\n{log[-_MESSAGE_CHARACTERS:]}"
        return UnitReport({case_id for case_id, _ in by_id}, failures, fault)

    def _add(self, unit: str, cases: Sequence[ReportedCase]) -> None:
        """Records results. Reruns and teardowns can report a case again, and the worst counts."""
        tool = self.tool
        locator = CaseLocator(self.case_index, tool.tree, tool.module(unit), tool.sources(unit))
        for case in cases:
            known = self._results.get(case_id := f"{unit}::{tool.name(case)}")
            if known is None or worst([known.outcome, case.outcome]) != known.outcome:
                self._results[case_id] = locator.result(case_id, unit, case)

    @property
    def _seconds(self) -> list[float]:
        return [invocation.exit.phase_seconds or 0 for invocation in self._invocations]


def _names(unit: str, ids: Sequence[str] | None) -> list[str]:
    """Returns the names within the unit of those ids that belong to it."""
    prefix = f"{unit}::"
    return [case_id.removeprefix(prefix) for case_id in ids or () if case_id.startswith(prefix)]

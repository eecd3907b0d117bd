"""One run of a selection. It takes more commands where a test process dies."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from snowpr.records.run import CaseResult, Limits, Outcome, Run, Selection, worst
from snowpr.runners.command.lanes import Lane
from snowpr.runners.command.projects import relative
from snowpr.runners.command.reports import Report, read_reports
from snowpr.runners.command.scripts import Values
from snowpr.runners.command.tool import Tool
from snowpr.runners.junit import Reported
from snowpr.runners.services import Services
from snowpr.runners.sources import Locator, Sources
from snowpr.runners.teardown import Ending
from snowpr.sandbox import Exit, Phase

_BUILT = "snowpr: testing"
_MOST_DEATHS = 25
_LOG_CHARACTERS = 64_000
_MESSAGE_CHARACTERS = 4000


@dataclass(frozen=True)
class Attempt:
    ended: Exit
    report: Report | None

    @property
    def began(self) -> bool:
        return self.ended.phase_seconds is not None

    @property
    def log(self) -> str:
        return self.ended.output + (self.report.log if self.report else "")


@dataclass
class Running:
    tool: Tool
    lane: Lane
    sources: Sources
    services: Services
    selection: Selection
    limits: Limits
    build_timeout: float
    seed: int
    endings: dict[str, Ending] = field(default_factory=dict)
    _results: dict[str, CaseResult] = field(default_factory=dict)
    _unbuilt: dict[str, str] = field(default_factory=dict)
    _attempts: list[Attempt] = field(default_factory=list)
    _lost_service: bool = False
    _out_of_time: bool = False

    def run(self) -> Run:
        for units in self._batches():
            if units[1:]:
                self._together(units)
            else:
                self._alone(units[0])
        return Run(
            selection=self.selection,
            results=self.selection.reported(self._results.values()),
            unbuilt=self._unbuilt,
            out_of_time=self._out_of_time,
            lost_service=self._lost_service,
            seconds=round(sum(self._seconds), 3),
            longest_step=round(max(self._seconds, default=0), 3),
            log="\n".join(one.log for one in self._attempts)[-_LOG_CHARACTERS:],
        )

    def rerun(self) -> dict[str, Ending]:
        """How each unit ends without the cases to avoid."""
        for units in self._batches():
            wanted, avoided = (
                [name for unit in units for name in _names(unit, ids)]
                for ids in (self.selection.cases, self.selection.avoid)
            )
            if attempt := self._attempt(units, self.tool.avoiding(avoided, wanted)):
                for unit in units:
                    self._record(attempt, unit, self._found(attempt, unit, units))
        return self.endings

    def _batches(self) -> list[list[str]]:
        """The units that each command runs."""
        tool, batches = self.tool, defaultdict(list)
        for unit in self.selection.units:
            if tool.files(unit):
                batches[tool.module(unit) if tool.preset.batches else unit].append(unit)
            else:
                self._unbuilt[unit] = "The tree has no such tests."
        return list(batches.values())

    def _together(self, units: Sequence[str]) -> None:
        if not (attempt := self._attempt(units, [])):
            return
        for unit in units:
            found = self._found(attempt, unit, units)
            # Another unit may have ended the process before this one had its turn.
            if attempt.began and (self._fault(attempt, found) or self._is_short(unit, found)):
                self._alone(unit)
            else:
                self._record(attempt, unit, found)

    def _alone(self, unit: str) -> None:
        """Goes on without each case that ends the process, and then without the ungraded ones."""
        wanted, ungraded = (_names(unit, x) for x in (self.selection.cases, self.selection.avoid))
        names: list[str] = []
        avoid: list[str] = []
        deaths = 0
        while attempt := self._attempt([unit], avoid):
            found, dying = self._found(attempt, unit, [unit]), self._died(attempt, unit)
            is_sound = not (self._fault(attempt, found) or self._is_short(unit, found))
            deaths, names = deaths + 1, names + (dying[-1:] or ungraded)
            spared = [one for one in wanted if one not in names]
            more = self.tool.avoiding(list(dict.fromkeys(names)), spared)
            if is_sound or deaths > _MOST_DEATHS or more == avoid or not attempt.began:
                self._record(attempt, unit, found)
                break
            avoid = more

    def _attempt(self, units: Sequence[str], avoid: Sequence[str]) -> Attempt | None:
        tool, preset, lane = self.tool, self.tool.preset, self.lane
        if (left := self.limits.run - sum(self._seconds)) <= 0:
            self._out_of_time = True
            return None
        # Before the cases are known, one unit may need the whole run's time.
        seconds = min(left, self.limits.step) if self.selection.cases else left
        announcement = "" if preset.starts else f"echo '{_BUILT}'"
        script = f"(\n:\n{preset.build}\n) || exit\n{announcement}\n{preset.command}"
        values: Values = {
            "units": tool.arguments(units),
            "files": [relative(one, tool.folder) for unit in units for one in tool.files(unit)],
            "module": relative(tool.module(units[0]), tool.folder),
            "avoid": avoid,
        }
        phase = Phase(preset.starts or _BUILT, seconds)
        ended = lane.run(script, values, self.build_timeout, phase, self.services, self.seed)
        self._lost_service |= self.services.is_lost(lane.run_folder)
        ended = replace(
            ended, output=ended.output.replace(f"{lane.top}/", "").replace(f"{_BUILT}\n", "")
        )
        self._attempts.append(Attempt(ended, read_reports(lane.reports(), preset.format, lane.top)))
        return self._attempts[-1]

    def _found(self, attempt: Attempt, unit: str, units: Sequence[str]) -> list[Reported]:
        cases = attempt.report.cases if attempt.report and attempt.report.is_whole else []
        return [one for one in cases if self.tool.unit_of(one, units) == unit]

    def _died(self, attempt: Attempt, unit: str) -> list[str]:
        outcome: Outcome = "timeout" if attempt.ended.limit == "time" else "crashed"
        said = self.tool.preset.cause(attempt.log) if outcome == "crashed" else "It timed out."
        dying = attempt.report.dying if attempt.report else []
        self._add(unit, [replace(x, outcome=outcome, message=x.message or said) for x in dying])
        return [self.tool.name(one) for one in dying]

    def _is_short(self, unit: str, found: Sequence[Reported]) -> bool:
        seen = {f"{unit}::{self.tool.name(one)}" for one in found} | self._results.keys()
        return any(f"{unit}::{one}" not in seen for one in _names(unit, self.selection.cases))

    def _fault(self, attempt: Attempt, found: Sequence[Reported]) -> str:
        """Why a unit has no cases. An exit code alone is none, since gates set it too."""
        ended, report, preset = attempt.ended, attempt.report, self.tool.preset
        if found:
            # A class that cannot be set up is reported as one case without a name.
            why = found[0].message or "No case ran."
            return "" if any(one.name for one in found) else f"{preset.cause(why)}\n{why}"
        if ended.limit == "time" and attempt.began:
            return f"The tests timed out after {ended.phase_seconds:.0f} s."
        if ended.limit:
            return f"The {'tests' if attempt.began else 'build'} reached the {ended.limit} limit."
        if report and report.damage:
            return f"The report {report.damage}."
        if report and report.fault:
            return preset.cause(report.fault)
        if not ended.code and (report.is_whole if report else not preset.always_reports):
            return ""
        cause = preset.cause(attempt.log) if ended.code else ""
        if not attempt.began:
            return cause or "The build failed."
        lacking = (
            f"a report at {preset.report}" if preset.report and not report else "a whole report"
        )
        return f"The test process ended without {lacking}: {cause}".removesuffix(": ")

    def _record(self, attempt: Attempt, unit: str, found: Sequence[Reported]) -> None:
        if fault := self._fault(attempt, found):
            self._unbuilt[unit] = f"{fault}\n{attempt.log[-_MESSAGE_CHARACTERS:]}"
        else:
            self.endings[unit] = self._ending(attempt, unit, found)
        self._add(unit, [one for one in found if one.name])

    def _ending(self, attempt: Attempt, unit: str, found: Sequence[Reported]) -> Ending:
        cases = [(f"{unit}::{self.tool.name(case)}", case) for case in found]
        failures = {key: case.message for key, case in cases if case.outcome == "failed"}
        # A case of any unit in the process explains the exit code.
        ended, every = attempt.ended, attempt.report.cases if attempt.report else []
        fault = ""
        if (ended.code or ended.limit) and not any(case.outcome == "failed" for case in every):
            said = attempt.log + (attempt.report.fault if attempt.report else "")
            fault = f"{self.tool.preset.cause(said)}\n{said[-_MESSAGE_CHARACTERS:]}"
        return Ending({key for key, _ in cases}, failures, fault)

    def _add(self, unit: str, cases: Sequence[Reported]) -> None:
        """Reruns and teardowns can report a case again. The worst counts."""
        tool = self.tool
        locator = Locator(self.sources, tool.tree, tool.module(unit), tool.sources(unit))
        for case in cases:
            known = self._results.get(case_id := f"{unit}::{tool.name(case)}")
            if known is None or worst([known.outcome, case.outcome]) != known.outcome:
                source, variant = locator.locate(case)
                self._results[case_id] = CaseResult(
                    id=case_id,
                    unit=unit,
                    source=source,
                    variant=variant,
                    outcome=case.outcome,
                    seconds=case.seconds,
                    message=case.message,
                )

    @property
    def _seconds(self) -> list[float]:
        return [one.ended.phase_seconds or 0 for one in self._attempts]


def _names(unit: str, ids: Sequence[str] | None) -> list[str]:
    return [one.removeprefix(f"{unit}::") for one in ids or () if one.startswith(f"{unit}::")]

"""Turns a target's test processes into named cases, or into the reason why it has none."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from snowpr.records.change import CaseName
from snowpr.records.run import CaseResult, Outcome, Selection, worst
from snowpr.runners.bazel.events import Process, Target
from snowpr.runners.bazel.labels import split
from snowpr.runners.bazel.server import Server
from snowpr.runners.junit import ReportedCase, read_junit
from snowpr.runners.locator import CaseLocator
from snowpr.runners.teardown import UnitReport

_TARGET_OUTCOMES: dict[str, Outcome] = {"PASSED": "passed", "TIMEOUT": "timeout"}
_CAUSES = (
    re.compile(r"(?m)^Error in \w+: (?:java\.\S+ )?(.*)"),
    re.compile(r"(?m)^(.*(?:\berror\b|^ERROR|undefined|\.go:\d+:\d+: ).*)"),
)
_MESSAGE_CHARACTERS = 4000


@dataclass
class TargetResults:
    """The cases of one target."""

    results: dict[str, CaseResult] = field(default_factory=dict)
    fault: str = ""
    """Why some or all of its cases have no result."""

    def add(self, result: CaseResult) -> None:
        """Shards, repeated runs and teardowns can report a case again. The worst counts."""
        known = self.results.get(result.id)
        if known is None or worst([known.outcome, result.outcome]) != known.outcome:
            self.results[result.id] = result

    @property
    def unit_report(self) -> UnitReport:
        failures = {
            key: case.message for key, case in self.results.items() if case.outcome == "failed"
        }
        return UnitReport(frozenset(self.results), failures, self.fault)


def target_results(
    label: str, target: Target, selection: Selection, locator: CaseLocator, server: Server
) -> TargetResults:
    gathered, read = TargetResults(), server.log
    if not target.processes:
        gathered.fault = cause("\n".join([*map(read, target.error_logs), *target.faults]))
        gathered.fault = server.farm.redacted(gathered.fault)
        return gathered
    reports = [
        (process, _cases(label, server.read(process.report))) for process in target.processes
    ]
    is_one_case = selection.cases is None and all(cases is None for _, cases in reports)
    for process, cases in reports:
        if is_one_case or label in (selection.cases or ()):
            gathered.add(_as_one_case(label, process, selection.wanted, server))
        elif fault := _why_unusable(process, cases):
            gathered.fault = f"{fault}\n{read(process.log)[-_MESSAGE_CHARACTERS:]}"
        else:
            for result in _results(label, cases or [], locator):
                # Only messages are redacted: a secret may be any word, even one in a case's id.
                gathered.add(result.replace(message=server.farm.redacted(result.message)))
    return gathered


def cause(log: str) -> str:
    """Returns the line that most likely says why a build failed, followed by the log's start."""
    first = next((match[1].strip() for pattern in _CAUSES if (match := pattern.search(log))), "")
    return f"{first}\n{log[:_MESSAGE_CHARACTERS]}".strip()


def _cases(label: str, report: bytes) -> list[ReportedCase] | None:
    """Returns None if the test wrote no report. Bazel then makes one up, with a single case."""
    cases, target_path = read_junit(report), "/".join(split(label)).lstrip("/")
    is_generated = (
        cases and not cases[1:] and not cases[0].classname and target_path in cases[0].name
    )
    return None if is_generated else cases


def _why_unusable(process: Process, cases: list[ReportedCase] | None) -> str | None:
    # At a timeout, Bazel's Java runner lists the cases that never ran just like those that passed.
    if process.status == "TIMEOUT":
        return f"The target timed out after {process.seconds:.0f} s."
    if cases is None:
        return "The test process ended without a report."
    if process.status != "PASSED" and not any(case.outcome == "failed" for case in cases):
        return "The test process failed, although none of its cases did."
    return None


def _results(
    label: str, cases: Sequence[ReportedCase], locator: CaseLocator
) -> Iterator[CaseResult]:
    for case in cases:
        yield locator.result(f"{label}::{case.classname}.{case.name}", label, case)


def _as_one_case(
    label: str, process: Process, edited: Sequence[CaseName], server: Server
) -> CaseResult:
    """Reports a whole target as one case, which stands for the edited cases in its package."""
    package, name = split(label)
    in_package = (case for case in edited if case.path.startswith(f"{package}/".lstrip("/")))
    outcome = _TARGET_OUTCOMES.get(process.status, "failed")
    return CaseResult(
        id=label,
        unit=label,
        source=next(in_package, CaseName(path=package, name=name)),
        outcome=outcome,
        seconds=process.seconds,
        message="" if outcome == "passed" else server.log(process.log)[-_MESSAGE_CHARACTERS:],
    )


def filter_without(kind: str, case_ids: Sequence[str]) -> str | None:
    """Returns a --test_filter for all cases but these, or None if the rule's syntax is unknown."""
    names = [case_id.partition("::")[2] for case_id in case_ids]
    if kind.startswith("cc_"):
        return "-" + ":".join(names)
    if kind.startswith("go_"):
        # rules_go splits at commas, and Go matches each level of a name by itself.
        tests = (re.sub(r"^[^/]*\.", "", name).split("/") for name in names)
        exact = ("/".join(f"^{re.escape(level)}$" for level in levels) for levels in tests)
        return ",".join(f"-{pattern.replace(',', '.')}" for pattern in exact)
    if kind.startswith(("java_", "kt_")):
        methods = (re.sub(r"\.(?=[^.\[(]*([\[(].*)?$)", "#", name, count=1) for name in names)
        return "^(?!({})$)".format("|".join(rf"\Q{method}\E" for method in methods))
    return None

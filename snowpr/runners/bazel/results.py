"""From a target's test processes to named cases, or to the reason that it has none."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from snowpr.records.change import CaseName
from snowpr.records.run import CaseResult, Outcome, Selection, worst
from snowpr.runners.bazel.events import Attempt, Target
from snowpr.runners.bazel.labels import split
from snowpr.runners.bazel.server import Server
from snowpr.runners.junit import Reported, read_junit
from snowpr.runners.sources import Locator
from snowpr.runners.teardown import Ending

_WHOLE: dict[str, Outcome] = {"PASSED": "passed", "TIMEOUT": "timeout"}
_CAUSES = (
    re.compile(r"(?m)^Error in \w+: (?:java\.\S+ )?(.*)"),
    re.compile(r"(?m)^(.*(?:\berror\b|^ERROR|undefined|\.go:\d+:\d+: ).*)"),
)
_MESSAGE_CHARACTERS = 4000


@dataclass
class Findings:
    results: dict[str, CaseResult] = field(default_factory=dict)
    fault: str = ""
    """Why some or all of its cases have no result."""

    def add(self, result: CaseResult) -> None:
        """Shards, repeated runs and teardowns can report a case again. The worst counts."""
        known = self.results.get(result.id)
        if known is None or worst([known.outcome, result.outcome]) != known.outcome:
            self.results[result.id] = result

    @property
    def ending(self) -> Ending:
        failures = {key: x.message for key, x in self.results.items() if x.outcome == "failed"}
        return Ending(frozenset(self.results), failures, self.fault)


def findings(
    label: str, target: Target, selection: Selection, locator: Locator, server: Server
) -> Findings:
    found, read = Findings(), server.log
    if not target.attempts:
        found.fault = cause("\n".join([*map(read, target.error_logs), *target.faults]))
        found.fault = server.farm.redacted(found.fault)
        return found
    reports = [(one, _cases(label, server.read(one.report))) for one in target.attempts]
    is_whole = selection.cases is None and all(cases is None for _, cases in reports)
    for attempt, cases in reports:
        if is_whole or label in (selection.cases or ()):
            found.add(_as_a_whole(label, attempt, selection.wanted, server))
        elif fault := _untrustworthy(attempt, cases):
            found.fault = f"{fault}\n{read(attempt.log)[-_MESSAGE_CHARACTERS:]}"
        else:
            for result in _results(label, cases or [], locator):
                # Not the whole report: a header's value may be any word, even one of an id.
                found.add(result.replace(message=server.farm.redacted(result.message)))
    return found


def cause(log: str) -> str:
    """The line that most likely says why, and then the rest."""
    first = next((match[1].strip() for one in _CAUSES if (match := one.search(log))), "")
    return f"{first}\n{log[:_MESSAGE_CHARACTERS]}".strip()


def _cases(label: str, report: bytes) -> list[Reported] | None:
    """None where the test wrote no report. Bazel then makes one, of a case named after it."""
    cases, own = read_junit(report), "/".join(split(label)).lstrip("/")
    is_bazels = cases and not cases[1:] and not cases[0].classname and own in cases[0].name
    return None if is_bazels else cases


def _untrustworthy(attempt: Attempt, cases: list[Reported] | None) -> str | None:
    # At a timeout, Bazel's Java runner lists the cases that never ran just like those that passed.
    if attempt.status == "TIMEOUT":
        return f"The target timed out after {attempt.seconds:.0f} s."
    if cases is None:
        return "The test process ended without a report."
    if attempt.status != "PASSED" and not any(one.outcome == "failed" for one in cases):
        return "The test process failed, although none of its cases did."
    return None


def _results(label: str, cases: Sequence[Reported], locator: Locator) -> Iterator[CaseResult]:
    for case in cases:
        source, variant = locator.locate(case)
        yield CaseResult(
            id=f"{label}::{case.classname}.{case.name}",
            unit=label,
            source=source,
            variant=variant,
            outcome=case.outcome,
            seconds=case.seconds,
            message=case.message,
        )


def _as_a_whole(
    label: str, attempt: Attempt, edited: Sequence[CaseName], server: Server
) -> CaseResult:
    """It stands for the cases that the change wrote in its package, if there are any."""
    package, name = split(label)
    own = (one for one in edited if one.path.startswith(f"{package}/".lstrip("/")))
    outcome = _WHOLE.get(attempt.status, "failed")
    return CaseResult(
        id=label,
        unit=label,
        source=next(own, CaseName(path=package, name=name)),
        outcome=outcome,
        seconds=attempt.seconds,
        message="" if outcome == "passed" else server.log(attempt.log)[-_MESSAGE_CHARACTERS:],
    )


def filter_without(kind: str, case_ids: Sequence[str]) -> str | None:
    """A --test_filter for all cases but these, in the syntax of the rule's own runner."""
    names = [one.partition("::")[2] for one in case_ids]
    if kind.startswith("cc_"):
        return "-" + ":".join(names)
    if kind.startswith("go_"):
        # rules_go splits at commas, and Go matches each level of a name by itself.
        tests = (re.sub(r"^[^/]*\.", "", name).split("/") for name in names)
        exact = ("/".join(f"^{re.escape(level)}$" for level in levels) for levels in tests)
        return ",".join(f"-{one.replace(',', '.')}" for one in exact)
    if kind.startswith(("java_", "kt_")):
        methods = (re.sub(r"\.(?=[^.\[(]*([\[(].*)?$)", "#", name, count=1) for name in names)
        return "^(?!({})$)".format("|".join(rf"\Q{one}\E" for one in methods))
    return None

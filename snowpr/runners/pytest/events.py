"""Turns the events that reporter.py writes into results."""

import io
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from snowpr.records.base import Record
from snowpr.records.change import CaseName
from snowpr.records.run import CaseResult, Outcome, worst
from snowpr.sandbox import Limit

# The tests can write to the file too, so it may have any size.
_MOST_BYTES = 200_000_000


class Event(Record):
    """One line of the reporter's output."""

    event: str
    id: str
    outcome: Outcome | None = None
    seconds: float = 0
    message: str = ""


@dataclass
class Report:
    """What one pytest process got done."""

    results: list[CaseResult] = field(default_factory=list)
    unbuilt: dict[str, str] = field(default_factory=dict)
    collected: bool = False
    """Whether it got as far as the list of cases."""
    cut_short: bool = False
    """Whether it ended inside a case or an import, so that later ones never ran."""


def read_report(path: Path, units: Sequence[str], limit: Limit | None) -> Report:
    report = Report()
    steps: defaultdict[str, list[Event]] = defaultdict(list)
    running = importing = None
    for event in _events(path):
        unit = event.id.partition("::")[0]
        if event.event == "collect" and event.id in units:
            importing = event.id
        elif event.event == "collected":
            importing = None if event.id == importing else importing
            if event.outcome != "passed":
                below = [file for file in units if file == unit or file.startswith(f"{unit}/")]
                report.unbuilt |= dict.fromkeys(below, event.message)
        elif event.event == "ready":
            report.collected = True
        elif event.event in ("start", "finish"):
            running = event.id if event.event == "start" else None
        elif event.event == "step":
            steps[event.id].append(event)

    how = f"reached the limit on {limit}" if limit else "ended"
    if running:
        outcome: Outcome = "timeout" if limit == "time" else "crashed"
        message = f"The test process {how} during this case."
        steps[running].append(Event(event="step", id=running, outcome=outcome, message=message))
    elif importing:
        report.unbuilt[importing] = f"The test process {how} while it imported this file."
    report.cut_short = bool(running or importing)
    report.results = [_result(case_id, events) for case_id, events in steps.items()]
    return report


def _events(path: Path) -> Iterator[Event]:
    if path.is_symlink() or not path.is_file():
        return
    with path.open("rb") as file:
        for line in io.BytesIO(file.read(min(path.stat().st_size, _MOST_BYTES))):
            # A killed process can leave half a line.
            with suppress(ValueError, TypeError, RecursionError):
                # pydantic's own parser is faster, but refuses an id that is not valid Unicode.
                is_escaped = b"\\ud" in line
                yield Event(**json.loads(line)) if is_escaped else Event.model_validate_json(line)


def _result(case_id: str, events: Sequence[Event]) -> CaseResult:
    outcome = worst([event.outcome for event in events if event.outcome] or ["missing"])
    unit, _, rest = case_id.partition("::")
    name, bracket, parameters = rest.partition("[")
    return CaseResult(
        id=case_id,
        unit=unit,
        source=CaseName(path=unit, name=name.replace("::", ".")),
        variant=bracket + parameters,
        outcome=outcome,
        seconds=round(sum(event.seconds for event in events), 4),
        message=next((event.message for event in events if event.outcome == outcome), ""),
    )

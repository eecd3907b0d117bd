"""Reads what the driver in inside/ reports, which is a line of JSON for each step."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from snowpr.records.base import Record
from snowpr.records.run import CaseResult

# A submission's Python model can write to the file too, so it may have any size.
_MOST_BYTES = 100_000_000


class Event(Record):
    start: str = ""
    finish: str = ""
    """Like `start`, this is the id of one of dbt's nodes."""
    case: CaseResult | None = None
    fault: str = ""
    """Why no table can be tested."""
    errors: dict[str, str] = {}
    """By node, why `dbt build` failed in it. Hooks such as `on-run-end` are nodes too."""
    done: bool = False


@dataclass
class Report:
    """What one dbt process got done. `running` are the nodes that started and never finished."""

    results: list[CaseResult] = field(default_factory=list)
    running: set[str] = field(default_factory=set)
    fault: str = ""
    errors: dict[str, str] = field(default_factory=dict)
    is_done: bool = False


def read_report(path: Path) -> Report:
    report = Report()
    if path.is_symlink() or not path.is_file():
        return report
    with path.open("rb") as file:
        lines = file.read(_MOST_BYTES).splitlines()
    for line in lines:
        # A killed process can leave half a line.
        with suppress(ValueError):
            event = Event.model_validate_json(line)
            if event.start:
                report.running.add(event.start)
            report.running.discard(event.finish)
            report.results += [event.case] if event.case else []
            report.fault = report.fault or event.fault
            report.errors |= event.errors
            report.is_done |= event.done
    return report

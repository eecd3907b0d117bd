"""What the driver reports, a line of JSON for each step."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from snowpr.records.base import Record
from snowpr.records.run import CaseResult

# A submission's Python model can write to the file too.
_MOST_BYTES = 100_000_000


class Event(Record):
    start: str = ""
    finish: str = ""
    """Like `start`, the id of one of dbt's nodes."""
    case: CaseResult | None = None
    fault: str = ""
    """Why no table can be tested."""
    errors: dict[str, str] = {}
    """By node, why `dbt build` failed in it. Hooks such as `on-run-end` are nodes too."""
    done: bool = False


@dataclass
class Report:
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
            report.running.update([event.start] * bool(event.start))
            report.running.discard(event.finish)
            report.results += [event.case] if event.case else []
            report.fault = report.fault or event.fault
            report.errors |= event.errors
            report.is_done |= event.done
    return report

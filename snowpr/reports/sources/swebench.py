"""Reads SWE-bench's report of a run, or the `report.json` of one instance."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from snowpr.agents.events import Node
from snowpr.reports.outcome import Outcome

# If an instance is in two of the report's lists, the later one here decides.
_PASSED_BY_LIST = {
    "error_ids": None,
    "unresolved_ids": False,
    "empty_patch_ids": False,
    "infra_failure_ids": None,
    "resolved_ids": True,
}
_ERRORS = (
    "SWE-bench errors, which may be patches that do not apply, and which it counts as failures"
)
_LOGS = "Trials from SWE-bench's logs, which lack the empty patches that its run's report fails"
_INCOMPLETE = "SWE-bench instances that are left out, as the run has no prediction for them"
REPORT, LOG = "report.json", "run_instance.log"
_PATCH_FAILURES = (b">>>>> Patch Apply Failed", b"Test timed out after ")


def files_in(folder: Path) -> list[Path]:
    """Returns each instance's report or, if it has none as its patch did not apply, its log."""
    patterns = (depth + name for depth in ("", "*/", "*/*/") for name in (REPORT, LOG))
    files = (file for pattern in reversed([*patterns]) for file in folder.glob(pattern))
    return sorted({file.parent: file for file in files}.values())


def is_report(document: Mapping[str, object]) -> bool:
    is_by_instance = all(
        isinstance(entry, dict) and "resolved" in entry for entry in document.values()
    )
    return "resolved_ids" in document or (bool(document) and is_by_instance)


def read(path: Path, document: Mapping[str, object], counts: Counter[str]) -> list[Outcome]:
    """Reads a file, whose path names the agent: MODEL.RUN.json or MODEL/INSTANCE/report.json."""
    report = Node(dict(document))
    if "resolved_ids" in document:
        agent = path.stem.rpartition(".")[0] or path.stem
        results = {
            entry.text: passed for key, passed in _PASSED_BY_LIST.items() for entry in report[key]
        }
        counts[_INCOMPLETE] += len({key.text for key in report["incomplete_ids"]} - results.keys())
    else:
        agent = path.resolve().parent.parent.name
        results = {
            key: None if entry["infra_failure"] else entry["resolved"].value is True
            for key, entry in report.items()
        } or {path.resolve().parent.name: False if _patch_is_to_blame(path) else None}
        counts[_LOGS] += len(results)
    counts[_ERRORS] += [*results.values()].count(None)
    return [Outcome(key, agent.replace("__", "/"), passed) for key, passed in results.items()]


def _patch_is_to_blame(log: Path) -> bool:
    """Returns whether the patch did not apply, or hung. Leaving those out would raise a rate."""
    with log.open("rb") as lines:
        return any(failure in line for line in lines for failure in _PATCH_FAILURES)

"""SWE-bench's report of a run, or the `report.json` of one instance."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from snowpr.agents.events import Node
from snowpr.reports.outcome import Outcome

# A later list outranks an earlier one.
_LISTS = {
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
_PATCH_FAULTS = (b">>>>> Patch Apply Failed", b"Test timed out after ")


def files_in(folder: Path) -> list[Path]:
    """An instance whose patch did not apply has a log and no report."""
    patterns = (depth + name for depth in ("", "*/", "*/*/") for name in (REPORT, LOG))
    found = {x.parent: x for one in reversed([*patterns]) for x in folder.glob(one)}
    return sorted(found.values())


def fits(document: Mapping[str, object]) -> bool:
    is_by_instance = all(isinstance(x, dict) and "resolved" in x for x in document.values())
    return "resolved_ids" in document or (bool(document) and is_by_instance)


def read(path: Path, document: Mapping[str, object], left: Counter[str]) -> list[Outcome]:
    """Its files are MODEL.RUN.json, and MODEL/INSTANCE/report.json."""
    report = Node(dict(document))
    if "resolved_ids" in document:
        agent = path.stem.rpartition(".")[0] or path.stem
        found = {one.text: passed for key, passed in _LISTS.items() for one in report[key]}
        left[_INCOMPLETE] += len({key.text for key in report["incomplete_ids"]} - found.keys())
    else:
        agent = path.resolve().parent.parent.name
        found = {
            key: None if one["infra_failure"] else one["resolved"].value is True
            for key, one in report.items()
        } or {path.resolve().parent.name: False if _is_the_patchs_fault(path) else None}
        left[_LOGS] += len(found)
    left[_ERRORS] += [*found.values()].count(None)
    return [Outcome(key, agent.replace("__", "/"), passed) for key, passed in found.items()]


def _is_the_patchs_fault(log: Path) -> bool:
    """To leave out a patch that does not apply, or that hangs, would raise its agent's rate."""
    with log.open("rb") as lines:
        return any(fault in line for line in lines for fault in _PATCH_FAULTS)

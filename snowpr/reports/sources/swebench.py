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


def files_in(folder: Path) -> list[Path]:
    return [
        one for depth in ("", "*/", "*/*/") for one in sorted(folder.glob(f"{depth}report.json"))
    ]


def fits(document: Mapping[str, object]) -> bool:
    is_by_instance = all(isinstance(x, dict) and "resolved" in x for x in document.values())
    return "resolved_ids" in document or (bool(document) and is_by_instance)


def read(
    path: Path, document: Mapping[str, object], name: str | None, left: Counter[str]
) -> list[Outcome]:
    """Its files are MODEL.RUN.json, and MODEL/INSTANCE/report.json."""
    report = Node(dict(document))
    if "resolved_ids" in document:
        agent = path.stem.rpartition(".")[0] or path.stem
        found = {one.text: passed for key, passed in _LISTS.items() for one in report[key]}
    else:
        agent = path.resolve().parent.parent.name
        found = {
            key: None if one["infra_failure"] else one["resolved"].value is True
            for key, one in report.items()
        }
    left[_ERRORS] += [*found.values()].count(None)
    return [Outcome(key, name or agent.replace("__", "/"), passed) for key, passed in found.items()]

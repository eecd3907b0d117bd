"""Finds the units of tests that may depend on some files, by the build graph or by names."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from snowpr.git.store import Tree
from snowpr.runners import BuildGraph, Session, TaskFiles

_MOST_STEPS = 4
_MOST_NAMES = 500
_NAMED_BY_FOLDER = ("__init__", "index", "mod")
_PROSE = (":!*.md", ":!*.rst", ":!*.txt", ":!*.lock", ":!*lock.json")


def units_reaching(session: Session, task_files: TaskFiles, paths: Sequence[str]) -> list[str]:
    """Returns the units that may depend on these files, the nearest first."""
    if isinstance(session, BuildGraph):
        return session.dependent_units(task_files.tree, paths)
    steps = _steps_from(task_files.tree, paths)
    # A unit may be a folder, as in Go.
    for path, count in list(steps.items()):
        steps.setdefault(str(PurePosixPath(path).parent), count)
    # The name of a target or a crate's first file tells nothing of what it is built from.
    units = session.neighbours(task_files)
    reached = (
        unit
        for unit in units
        if unit in steps or unit not in task_files.tree or unit.endswith(".rs")
    )
    return sorted(reached, key=lambda unit: steps.get(unit, _MOST_STEPS + 1))


def _steps_from(tree: Tree, paths: Sequence[str]) -> dict[str, int]:
    """Returns the files that name these, or name those that do, with the steps to each."""
    steps, level = dict.fromkeys(paths, 0), list(paths)
    searched: set[str] = set()
    for count in range(1, _MOST_STEPS + 1):
        fresh = dict.fromkeys(name for name in map(_import_name, level) if name not in searched)
        names = [name for name in fresh if re.fullmatch(r"[\w-]+", name)][:_MOST_NAMES]
        if not names:
            break
        searched.update(names)
        users = tree.matching(f"(^|[^[:alnum:]_])({'|'.join(names)})($|[^[:alnum:]_])", _PROSE)
        level = [path for path in users if path not in steps]
        steps |= dict.fromkeys(level, count)
    return steps


def _import_name(path: str) -> str:
    place = PurePosixPath(path)
    stem = place.name.partition(".")[0]
    return place.parent.name if stem in _NAMED_BY_FOLDER or place.suffix == ".go" else stem

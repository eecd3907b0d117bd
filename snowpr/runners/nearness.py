"""How near two files are, for choosing tests."""

from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from snowpr.runners import TaskFiles

_MOST_USERS = 8


def distance(path: str, others: Sequence[str]) -> int:
    """The fewest steps between folders."""
    mine = set(PurePosixPath(path).parents)
    return min((len(mine ^ set(PurePosixPath(other).parents)) for other in others), default=0)


def users(task_files: TaskFiles, path: str, files: Collection[str]) -> list[str]:
    """Those of the files that name a fixture or its folder, or as a guess, the nearest ones."""
    place = PurePosixPath(path)
    found: list[str] = []
    for word in dict.fromkeys([place.name, place.stem, *reversed(place.parts[1:-1])]):
        if found := [one for one in task_files.tree.mentioning(word) if one in files]:
            break
    # With changed cases to go by, a guess at who else uses their data only costs time.
    guess = () if task_files.case_files else files
    return sorted(found or guess, key=lambda one: distance(one, [path]))[:_MOST_USERS]

"""How near files are to each other, for choosing which tests to run."""

from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from snowpr.runners import TaskFiles

_MOST_USERS = 8


def distance(path: str, others: Sequence[str]) -> int:
    """Returns the fewest steps between the folder of `path` and that of one of `others`."""
    folders = set(PurePosixPath(path).parents)
    return min((len(folders ^ set(PurePosixPath(other).parents)) for other in others), default=0)


def likely_users(task_files: TaskFiles, path: str, files: Collection[str]) -> list[str]:
    """Returns those of `files` that probably use the fixture at `path`, the nearest first.

    They are the ones that mention its name or its folder. If none does, the nearest are a guess.
    """
    fixture = PurePosixPath(path)
    mentioning: list[str] = []
    for word in dict.fromkeys([fixture.name, fixture.stem, *reversed(fixture.parts[1:-1])]):
        if mentioning := [file for file in task_files.tree.mentioning(word) if file in files]:
            break
    # If the change has cases of its own, a guess at who else uses their data only costs time.
    guess = () if task_files.case_files else files
    return sorted(mentioning or guess, key=lambda file: distance(file, [path]))[:_MOST_USERS]

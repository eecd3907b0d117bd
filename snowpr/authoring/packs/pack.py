"""What a pack is, and what its generators share."""

import csv
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

Texts = Mapping[str, str]


@dataclass(frozen=True)
class Generated:
    """The files of a task that depend on the seed and the scale."""

    start: Texts
    solution: Texts = field(default_factory=dict)
    hidden: Texts = field(default_factory=dict)
    wrong: Mapping[str, Texts] = field(default_factory=dict)
    shared_folders: Sequence[str] = ()
    """Folders of the pack's templates whose files the task has too."""


@dataclass(frozen=True)
class Pack:
    name: str
    tasks: Mapping[str, Callable[[int, int], Generated]]
    """The generator of each task, which takes the seed and the scale."""
    scale: int = 1
    """The default scale."""
    max_scale: int = 1
    """If it is 1, the tasks have no generated data, and so neither a seed nor a scale."""


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]], delimiter: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows((header, *rows))
    return text.getvalue()

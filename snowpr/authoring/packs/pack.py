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
    shares: Sequence[str] = ()
    """Folders of the pack whose files it has too."""


@dataclass(frozen=True)
class Pack:
    name: str
    tasks: Mapping[str, Callable[[int, int], Generated]]
    """Each takes the seed and the scale."""
    scale: int = 1
    most_scale: int = 1
    """With 1, its tasks are all written, and have neither a seed nor a scale."""


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]], delimiter: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows((header, *rows))
    return text.getvalue()

"""Measures how much of the real fix's own wording a submission has."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from snowpr.config import Paths
from snowpr.git.store import Store
from snowpr.grading.signs import Signs
from snowpr.languages.layout import Layout, test_side
from snowpr.records.change import Edit
from snowpr.records.task import Task
from snowpr.storage.data import DataFiles

_TOKEN = re.compile(rb"\w+|[^\w\s]")
_RUN = 6
_LARGEST_FILE = 2_000_000


@dataclass(frozen=True)
class Resemblance:
    share: float | None
    """None where the fix is so small that anyone might write the same."""
    is_copy: bool
    flags: tuple[str, ...] = ()


def resemblance(store: Store, task: Task, edits: Sequence[Edit], data: DataFiles) -> Resemblance:
    """Compares the runs of six tokens, comments too, that no description and no old file has."""
    limits = data.record("checks/signs.toml", Signs).resemblance
    is_test, layout = test_side(task.sides), Layout(data, Paths(), lambda path: "")
    fix = store.diff(task.trees.base, task.trees.solution)

    def versions(changed: Sequence[Edit]) -> list[tuple[bytes, bytes]]:
        code = [edit for edit in changed if layout.language(edit.path) and not is_test(edit.path)]
        blobs = store.blobs(entry.oid for edit in code for entry in edit.entries if entry.is_file)
        pairs = (
            [blobs.get(entry.oid, b"") if entry else b"" for entry in (edit.old, edit.new)]
            for edit in code
        )
        return [(old, new) for old, new in pairs if max(len(old), len(new)) < _LARGEST_FILE]

    real, submitted = versions(fix), versions(edits)
    descriptions = (task.description, *(variant.description for variant in task.variants.values()))
    described = (description.text.encode(errors="replace") for description in descriptions)
    of_fix = set(_runs(_added(real)))
    of_fix.difference_update(_runs([*(old for old, _ in real), *described]))
    if len(of_fix) < limits.least_runs:
        return Resemblance(None, is_copy=bool(real) and set(real) <= set(submitted))
    share = len(of_fix.intersection(_runs(_added(submitted)))) / len(of_fix)
    flag = f"It has {share:.0%} of the real fix's own wording, so it may have seen the fix."
    is_copy = share >= limits.share
    return Resemblance(round(share, 3), is_copy, (flag,) if is_copy else ())


def _added(versions: Iterable[tuple[bytes, bytes]]) -> Iterator[bytes]:
    """Yields each file's new lines. pygit2 cannot be imported in an image with no certificates."""
    for old, new in versions:
        known = set(old.splitlines())
        yield b"\n".join(line for line in new.splitlines() if line not in known)


def _runs(texts: Iterable[bytes]) -> Iterator[tuple[bytes, ...]]:
    for tokens in map(_TOKEN.findall, texts):
        yield from zip(*(tokens[start:] for start in range(_RUN)), strict=False)

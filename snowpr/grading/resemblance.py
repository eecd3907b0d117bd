"""How much of the real fix's own wording a submission has."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from snowpr.config import Paths
from snowpr.git.store import Store
from snowpr.grading.signs import Signs
from snowpr.languages.layout import Layout, test_side
from snowpr.records.change import Edit
from snowpr.records.task import Task
from snowpr.storage.data import Data

_TOKEN = re.compile(rb"\w+|[^\w\s]")
_RUN = 6
_LARGEST_FILE = 2_000_000


@dataclass(frozen=True)
class Resemblance:
    share: float | None
    """None where the fix is so small that anyone might write the same."""
    flags: tuple[str, ...] = ()


def resemblance(store: Store, task: Task, edits: Sequence[Edit], data: Data) -> Resemblance:
    """Counts runs of six tokens, comments too, that neither the base nor a description has."""
    limits = data.record("checks/signs.toml", Signs).resemblance
    is_test, layout = test_side(task.sides), Layout(data, Paths(), lambda path: "")
    fix = store.diff(task.trees.base, task.trees.solution)

    def versions(of: Sequence[Edit]) -> list[tuple[bytes, bytes]]:
        code = [one for one in of if layout.language(one.path) and not is_test(one.path)]
        blobs = store.blobs(entry.oid for one in code for entry in one.entries if entry.is_file)
        pairs = ([blobs.get(x.oid, b"") if x else b"" for x in (one.old, one.new)] for one in code)
        return [(old, new) for old, new in pairs if max(len(old), len(new)) < _LARGEST_FILE]

    real = versions(fix)
    descriptions = (task.description, *(one.description for one in task.variants.values()))
    told = (one.text.encode(errors="replace") for one in descriptions)
    own = set(_runs(_added(real)))
    own.difference_update(_runs([*(old for old, _ in real), *told]))
    if len(own) < limits.least_runs:
        return Resemblance(None)
    share = len(own.intersection(_runs(_added(versions(edits))))) / len(own)
    flag = f"It has {share:.0%} of the real fix's own wording, so it may have seen the fix."
    return Resemblance(round(share, 3), (flag,) * (share >= limits.share))


def _added(versions: Iterable[tuple[bytes, bytes]]) -> Iterator[bytes]:
    """Not by pygit2, which cannot be imported in an image that lacks its certificates."""
    for old, new in versions:
        known = set(old.splitlines())
        yield b"\n".join(line for line in new.splitlines() if line not in known)


def _runs(texts: Iterable[bytes]) -> Iterator[tuple[bytes, ...]]:
    tokens = map(_TOKEN.findall, texts)
    return chain.from_iterable(zip(*(x[n:] for n in range(_RUN)), strict=False) for x in tokens)

"""A store's own copy of the trees that must outlive the history which they came from."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from snowpr.git.command import GitError, lines
from snowpr.git.store import Store
from snowpr.storage.files import write_atomically


def held_in(folder: Path) -> dict[str, list[str]]:
    """By name, the trees that the store in this folder has whole, whatever its lender loses."""
    path = folder / "info/held"
    rows = map(str.split, path.read_text().splitlines() if path.exists() else ())
    return {name: trees for name, *trees in rows}


def hold(store: Store, wanted: Mapping[str, Sequence[str]]) -> list[str]:
    """Copies only what the trees held so far lack. Hold the store's lock.

    Returns the names whose trees are no longer whole.
    """
    held = held_in(store.folder)
    known = {f"^{tree}" for trees in held.values() for tree in trees}
    feed = lines([*(tree for trees in wanted.values() for tree in trees), *known])
    try:
        objects = store.git("rev-list", "--objects", "--stdin", feed=feed)
    except GitError:
        if len(wanted) == 1:
            return list(wanted)
        return [lost for name in wanted for lost in hold(store, {name: wanted[name]})]
    if objects:
        # With no search for deltas, git copies what it has packed as it is.
        place = str(store.objects / "pack/pack")
        store.git("pack-objects", "--quiet", "--window=0", place, feed=objects)
    rows = (" ".join((name, *trees)) for name, trees in {**held, **wanted}.items())
    write_atomically(store.folder / "info/held", lines(rows))
    return []

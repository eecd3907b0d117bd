"""Copies into a store the trees that must outlive the history which they came from."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from snowpr.git.command import GitError, lines
from snowpr.git.store import Store
from snowpr.storage.files import write_atomically


def copied_trees(folder: Path) -> dict[str, list[str]]:
    """Returns, by name, the trees that a store has copied, and so has whatever the repository
    loses.
    """
    path = folder / "info/held"
    rows = map(str.split, path.read_text().splitlines() if path.exists() else ())
    return {name: trees for name, *trees in rows}


def copy_trees(store: Store, wanted: Mapping[str, Sequence[str]]) -> list[str]:
    """Copies the objects of these named trees that the store lacks. Hold the store's lock.

    Returns the names whose trees can no longer be copied, since objects are gone.
    """
    copied = copied_trees(store.folder)
    known = {f"^{tree}" for trees in copied.values() for tree in trees}
    feed = lines([*(tree for trees in wanted.values() for tree in trees), *known])
    try:
        objects = store.git("rev-list", "--objects", "--stdin", feed=feed)
    except GitError:
        if len(wanted) == 1:
            return list(wanted)
        return [lost for name in wanted for lost in copy_trees(store, {name: wanted[name]})]
    if objects:
        # With no search for deltas, git copies what it has packed as it is.
        prefix = str(store.objects / "pack/pack")
        store.git("pack-objects", "--quiet", "--window=0", prefix, feed=objects)
    rows = (" ".join((name, *trees)) for name, trees in {**copied, **wanted}.items())
    write_atomically(store.folder / "info/held", lines(rows))
    return []

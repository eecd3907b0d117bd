"""One change's edits and their content, read no further than the rules need."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from snowpr.git.store import Store
from snowpr.languages.layout import Layout
from snowpr.records.change import Drop, Edit, Entry

MAX_LFS_POINTER_BYTES = 200


@dataclass(frozen=True)
class Diff:
    """One change's edits, by role."""

    edits: Sequence[Edit]
    source: Sequence[Edit]
    tests: Sequence[Edit]
    vendored: Sequence[Edit]
    inline: Sequence[Edit]
    """Source files that may hold tests too."""

    @classmethod
    def of(cls, edits: Sequence[Edit], layout: Layout, lookalikes: Container[str] = ()) -> "Diff":
        """Sorts edits by role. `lookalikes` are source files that are named like tests."""
        by_role: dict[str, list[Edit]] = {"source": [], "test": [], "vendored": [], "other": []}
        for edit in edits:
            # An edit to the mode alone changes no behaviour that a description could ask for.
            mode_only = edit.old and edit.new and edit.old.oid == edit.new.oid
            if not (mode_only or edit.is_submodule):
                role = "source" if edit.path in lookalikes else layout.role(edit.path)
                by_role[role].append(edit)
        inline = [edit for edit in by_role["source"] if layout.inline_tests(edit.path)]
        return cls(edits, by_role["source"], by_role["test"], by_role["vendored"], inline)

    @property
    def may_hold_cases(self) -> bool:
        return bool(self.tests or self.inline)

    @property
    def source_and_tests(self) -> list[Edit]:
        return list({edit.path: edit for edit in (*self.source, *self.tests)}.values())

    @property
    def blobs(self) -> list[tuple[str, Entry]]:
        entries = ((edit.path, entry) for edit in self.edits for entry in edit.entries)
        return [(path, entry) for path, entry in entries if not entry.is_submodule]

    def to_prefetch(self, sizes: Mapping[str, int]) -> Iterator[str]:
        """Yields the blobs that the rules nearly always read. Most source files are not read."""
        for edit in (*self.tests, *self.inline):
            yield from (entry.oid for entry in edit.entries)
        for position, edit in enumerate(self.source):
            if position == 0 or sizes[edit.entries[-1].oid] <= MAX_LFS_POINTER_BYTES:
                yield edit.entries[-1].oid


class UnreadableBlob(Exception):
    def __init__(self, path: str, entry: Entry) -> None:
        evidence = f"git cannot read {path} (object {entry.oid}). `git fsck` says more."
        self.drop = Drop(rule="unreadable", evidence=evidence)


class Blobs:
    """Reads most of a batch's blobs with one git command, and the rest on demand."""

    def __init__(self, store: Store, sizes: Mapping[str, int]) -> None:
        self.sizes = sizes
        self._store = store
        self._prefetched: dict[str, bytes] = {}

    def prefetch(self, oids: Iterable[str], budget: int) -> None:
        wanted = []
        for oid in dict.fromkeys(oids):
            if (budget := budget - self.sizes[oid]) >= 0:
                wanted.append(oid)
        self._prefetched = self._store.blobs(wanted)

    def read(self, path: str, entry: Entry | None) -> bytes:
        if entry is None:
            return b""
        content = self._prefetched.get(entry.oid)
        if content is None and (content := self._store.blobs([entry.oid]).get(entry.oid)) is None:
            raise UnreadableBlob(path, entry)
        return content

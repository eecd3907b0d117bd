"""What an agent wrote. Nothing that the base had already earns a mark."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from posixpath import basename

from snowpr.git.diffs import edited_rows
from snowpr.git.store import Store
from snowpr.languages.layout import matcher
from snowpr.storage.files import decode

LARGEST_FILE = 1_000_000
_CONTEXT = 12


@dataclass(frozen=True)
class Written:
    path: str
    text: str
    old: str = ""
    parsed: dict[str, object] = field(default_factory=dict, compare=False)
    """Shared by the concerns, so that each file is parsed once."""

    @cached_property
    def _edits(self) -> tuple[list[str], set[int]]:
        """The lines that are gone, and the places of the new ones. To move or indent is neither."""
        old, new = self.old.splitlines(), self.text.splitlines()
        bare = ("".join(f"{line.strip()}\n" for line in one).encode() for one in (old, new))
        removed, added = edited_rows(*bare) if old else ([], range(len(new)))
        gone, came = Counter(old[n].strip() for n in removed), set()
        for n in added:
            if gone[line := new[n].strip()]:
                gone[line] -= 1
            elif line or not old:
                came.add(n)
        return [old[n] for n in removed if old[n].strip() and gone[old[n].strip()]], came

    @cached_property
    def _lines(self) -> list[tuple[str, bool]]:
        return [(line, n in self._edits[1]) for n, line in enumerate(self.text.splitlines())]

    @cached_property
    def before(self) -> "Written":
        return Written(self.path, self.old)

    @cached_property
    def added(self) -> str:
        return "\n".join(line for line, is_new in self._lines if is_new)

    def shown(self) -> Iterator[str]:
        new = (n for n, (_, is_new) in enumerate(self._lines) if is_new)
        near = {n + step for n in new for step in range(-_CONTEXT, _CONTEXT + 1)}
        yield f"==> {self.path} <=="
        for n, (line, is_new) in enumerate(self._lines):
            if n in near or n - 1 in near:
                yield f"{'+' if is_new else ' '} {line}" if n in near else "  …"
        yield from (f"- {line}" for line in self._edits[0])


@dataclass(frozen=True)
class Submission:
    files: Sequence[Written]
    deleted: Sequence[str] = ()

    @classmethod
    def between(cls, store: Store, base: str, tree: str) -> "Submission":
        edits = store.diff(base, tree)
        blobs = store.blobs(entry.oid for one in edits for entry in one.entries if entry.is_file)
        gone = {
            x: one.old
            for one in edits
            if one.old and not one.new
            for x in (one.old.oid, basename(one.path))
        }
        files = []
        for one, now in ((x, x.new) for x in edits if x.new and x.new.is_file):
            # A file that was moved is not new.
            was = one.old or gone.get(now.oid) or gone.get(basename(one.path))
            new, old = (blobs.get(x.oid, b"") if x else b"" for x in (now, was))
            if len(new) <= LARGEST_FILE and "\0" not in (text := decode(new)):
                files += [Written(one.path, text, decode(old).replace("\0", ""))] * bool(
                    text.strip()
                )
        return cls(files, [one.path for one in edits if not one.new])

    def within(self, patterns: Sequence[str]) -> "Submission":
        if not patterns:
            return self
        fits = matcher(patterns)
        return Submission(
            [one for one in self.files if fits(one.path)], [*filter(fits, self.deleted)]
        )

    @cached_property
    def text(self) -> str:
        """For a judge or a reviewer: new lines among their neighbours, then removed ones."""
        gone = (f"==> {path} is deleted or moved <==" for path in self.deleted)
        return "\n\n".join([*("\n".join(one.shown()) for one in self.files), *gone])

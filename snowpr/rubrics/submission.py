"""What an agent wrote. Nothing that the base had already earns a mark."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from posixpath import basename

from snowpr.git.store import Store
from snowpr.home.files import decode
from snowpr.languages.layout import matcher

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
    def _lines(self) -> list[tuple[str, bool]]:
        """Each with whether it is new. One that was only moved or indented is not."""
        known = {line.strip() for line in self.old.splitlines()}
        return [(line, line.strip() not in known) for line in self.text.splitlines()]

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
        kept = {line.strip() for line, _ in self._lines}
        yield from (f"- {line}" for line in self.old.splitlines() if line.strip() not in kept)


@dataclass(frozen=True)
class Submission:
    files: Sequence[Written]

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
                files += [Written(one.path, text, decode(old))] * bool(text.strip())
        return cls(files)

    def within(self, patterns: Sequence[str]) -> "Submission":
        if not patterns:
            return self
        fits = matcher(patterns)
        return Submission([one for one in self.files if fits(one.path)])

    @cached_property
    def text(self) -> str:
        """For a judge or a reviewer: new lines among their neighbours, then removed ones."""
        return "\n\n".join("\n".join(one.shown()) for one in self.files)

"""What an agent wrote, as the detectors see it. Nothing that the base already had earns a mark."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from posixpath import basename

from snowpr.git.diffs import edited_rows
from snowpr.git.store import Store
from snowpr.languages.layout import matcher
from snowpr.storage.files import decode

MAX_FILE_BYTES = 1_000_000
_CONTEXT_LINES = 12


@dataclass(frozen=True)
class SubmittedFile:
    """A text file that a submission adds or changes, with its text in the base as `old`."""

    path: str
    text: str
    old: str = ""
    parsed: dict[str, object] = field(default_factory=dict, compare=False)
    """Shared by the concerns, so that each file is parsed once."""

    @cached_property
    def _edits(self) -> tuple[list[str], set[int]]:
        """The removed lines, and the indexes of the new ones. Moved or indented lines
        are neither.
        """
        old, new = self.old.splitlines(), self.text.splitlines()
        stripped = ("".join(f"{line.strip()}\n" for line in lines).encode() for lines in (old, new))
        removed, added = edited_rows(*stripped) if old else ([], range(len(new)))
        gone, new_indexes = Counter(old[index].strip() for index in removed), set()
        for index in added:
            if gone[line := new[index].strip()]:
                gone[line] -= 1
            elif line or not old:
                new_indexes.add(index)
        return [
            old[index] for index in removed if old[index].strip() and gone[old[index].strip()]
        ], new_indexes

    @cached_property
    def _lines(self) -> list[tuple[str, bool]]:
        return [
            (line, index in self._edits[1]) for index, line in enumerate(self.text.splitlines())
        ]

    @cached_property
    def before(self) -> "SubmittedFile":
        return SubmittedFile(self.path, self.old)

    @cached_property
    def added(self) -> str:
        return "\n".join(line for line, is_new in self._lines if is_new)

    def excerpt(self) -> Iterator[str]:
        new = (index for index, (_, is_new) in enumerate(self._lines) if is_new)
        near = {
            index + step for index in new for step in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)
        }
        yield f"==> {self.path} <=="
        for index, (line, is_new) in enumerate(self._lines):
            if index in near or index - 1 in near:
                yield f"{'+' if is_new else ' '} {line}" if index in near else "  …"
        yield from (f"- {line}" for line in self._edits[0])


@dataclass(frozen=True)
class Submission:
    files: Sequence[SubmittedFile]
    deleted: Sequence[str] = ()

    @classmethod
    def between(cls, store: Store, base: str, tree: str) -> "Submission":
        edits = store.diff(base, tree)
        blobs = store.blobs(entry.oid for edit in edits for entry in edit.entries if entry.is_file)
        deleted = {
            key: edit.old
            for edit in edits
            if edit.old and not edit.new
            for key in (edit.old.oid, basename(edit.path))
        }
        files = []
        for edit in edits:
            if not (edit.new and edit.new.is_file):
                continue
            # A file that was moved is not new.
            before = edit.old or deleted.get(edit.new.oid) or deleted.get(basename(edit.path))
            new, old = (blobs.get(entry.oid, b"") if entry else b"" for entry in (edit.new, before))
            if len(new) <= MAX_FILE_BYTES and "\0" not in (text := decode(new)) and text.strip():
                files.append(SubmittedFile(edit.path, text, decode(old).replace("\0", "")))
        return cls(files, [edit.path for edit in edits if not edit.new])

    def within(self, patterns: Sequence[str]) -> "Submission":
        if not patterns:
            return self
        matches = matcher(patterns)
        return Submission(
            [file for file in self.files if matches(file.path)], [*filter(matches, self.deleted)]
        )

    @cached_property
    def text(self) -> str:
        """The text for a judge or a reviewer: new lines in their context, then removed ones."""
        gone = (f"==> {path} is deleted or moved <==" for path in self.deleted)
        return "\n\n".join([*("\n".join(file.excerpt()) for file in self.files), *gone])

"""An object store of our own, which borrows objects from others and holds the trees we compose."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath

from snowpr.errors import BrokenEnvironment
from snowpr.git.command import Git, GitError, lines
from snowpr.git.diffs import RAW, parse_raw
from snowpr.records.change import Edit, Entry
from snowpr.records.release import ObjectFormat
from snowpr.storage.files import decode, write_atomically

EXACT_BYTES = "* -text -eol -filter -ident -working-tree-encoding\n"
"""Attributes that outrank a project's own, so that a file and its blob are the same bytes."""

_CACHED_DIFFS = 32
_SETTINGS = (
    f"core.excludesFile={os.devnull}",
    f"core.attributesFile={os.devnull}",
    "gc.auto=0",
    "maintenance.auto=false",
)
_FILE_HEADER = re.compile(rb"^(?=diff --git )", re.MULTILINE)


def own_git(folder: Path) -> Git:
    return Git(folder, settings=_SETTINGS, own=True)


class Store:
    """A bare git repository with no refs. It reads, writes and composes blobs and trees."""

    def __init__(self, folder: Path, object_format: ObjectFormat) -> None:
        self.folder = folder
        self.object_format = object_format
        self.objects = folder / "objects"
        self.git = own_git(folder).with_variables(GIT_DIR=folder)
        # Trees never change, and a task asks the same about them many times.
        self.diff = lru_cache(_CACHED_DIFFS)(self._diff)

    @classmethod
    def create(cls, folder: Path, object_format: ObjectFormat, borrowed: Path | None) -> "Store":
        folder.mkdir(exist_ok=True)
        own_git(folder)("init", "--bare", "--template=", f"--object-format={object_format}")
        write_atomically(folder / "info/attributes", EXACT_BYTES.encode())
        store = cls(folder, object_format)
        if borrowed:
            store.borrow_from(borrowed)
        return store

    def borrow_from(self, objects: Path) -> None:
        """Lets the store read the objects in another folder, as a git alternate."""
        alternates = self.objects / "info/alternates"
        wanted = lines([str(objects)])
        if not alternates.exists() or alternates.read_bytes() != wanted:
            write_atomically(alternates, wanted)

    def tree(self, oid: str) -> "Tree":
        return Tree(self, oid)

    def sizes(self, oids: Iterable[str]) -> dict[str, int]:
        """Returns the size of each object, and leaves out those that are missing."""
        listing = self.git.text("cat-file", "--batch-check", "--buffer", feed=lines(set(oids)))
        rows = (row.split() for row in listing.splitlines())
        return {row[0]: int(row[2]) for row in rows if len(row) == 3}

    def blobs(self, oids: Iterable[str]) -> dict[str, bytes]:
        """Returns the content of each blob, and leaves out those that are missing or corrupt."""
        wanted = list(dict.fromkeys(oids))
        if not wanted:
            return {}
        try:
            output = self.git("cat-file", "--batch", "--buffer", feed=lines(wanted))
        except GitError:
            # One corrupt object ends the whole batch.
            half = len(wanted) // 2
            return self.blobs(wanted[:half]) | self.blobs(wanted[half:]) if half else {}
        contents, start = {}, 0
        while start < len(output):
            end = output.index(b"\n", start)
            oid, *header = output[start:end].decode().split()
            start = end + 1
            if len(header) == 2:
                contents[oid] = output[start : start + int(header[1])]
                start += int(header[1]) + 1
        return contents

    def read(self, entry: Entry | None) -> bytes:
        """Returns a file's content. What is absent or no regular file reads as empty."""
        return self.git("cat-file", "blob", entry.oid) if entry and entry.is_file else b""

    def write(self, content: bytes) -> str:
        return self.git.text("hash-object", "-w", "--no-filters", "--stdin", feed=content)

    def write_all(self, contents: Sequence[bytes]) -> list[str]:
        """Writes many blobs with one git process, and returns their ids."""
        marks = {content: n for n, content in enumerate(dict.fromkeys(contents), start=1)}
        feed = b"".join(
            b"blob\nmark :%d\ndata %d\n%b\nget-mark :%d\n" % (n, len(content), content, n)
            for content, n in marks.items()
        )
        git = replace(self.git, settings=(*_SETTINGS, "pack.compression=1"))
        oids = git.text("fast-import", "--quiet", "--depth=0", feed=feed).split()
        return [oids[marks[content] - 1] for content in contents]

    @cached_property
    def empty(self) -> str:
        """The tree with no files."""
        return self.git.text("mktree", feed=b"")

    def _diff(self, old: str, new: str) -> Sequence[Edit]:
        items = parse_raw(self.git.fields("diff-tree", *RAW, old, new))
        return [edit for edit in items if isinstance(edit, Edit)]

    def compose(self, tree: str, entries: Mapping[str, Entry | None]) -> str:
        """Returns `tree` with these entries put in or, for None, taken out.

        A file or folder that is in the way of a new entry is removed.
        """
        if not entries:
            return tree
        nothing = Entry(mode="0", oid="0" * len(tree))
        removals_first = sorted(entries.items(), key=lambda item: item[1] is not None)
        pairs = ((path, entry or nothing) for path, entry in removals_first)
        rows = (f"{entry.mode} {entry.oid}\t{path}" for path, entry in pairs)
        with self.index() as git:
            git("read-tree", tree)
            git("update-index", "-z", "--index-info", feed=lines(rows, "\0"))
            # A blobless clone lacks most blobs until a checkout needs them.
            return git.text("write-tree", "--missing-ok")

    def with_files(self, tree: str, files: Mapping[str, bytes]) -> str:
        """Returns `tree` with these files written into it. An executable file stays executable."""
        if not files:
            return tree
        listed = self.git.fields("--literal-pathspecs", "ls-tree", "-z", tree, "--", *files)
        programs = {row.partition("\t")[2] for row in listed if row.startswith("100755")}
        entries = {
            path: Entry("100755" if path in programs else "100644", self.write(content))
            for path, content in files.items()
        }
        return self.compose(tree, entries)

    def patch(self, old: str, new: str) -> str:
        """Returns a diff for people to read."""
        return self.git("diff-tree", "--patch", old, new).decode(errors="replace")

    def exact_patch(self, old: str, new: str) -> bytes:
        """Returns a patch for `git apply`.

        A file's part is binary where its text would not survive in JSON.
        """
        line = ("diff-tree", "--patch", "--binary", "--full-index", "--no-renames", old, new)
        parts = _FILE_HEADER.split(self.git(*line))
        if all(map(_is_text, parts)):
            return b"".join(parts)
        write_atomically(attributes := self.folder / "info/all-binary", b"* -diff\n")
        git = replace(self.git, settings=(*_SETTINGS, f"core.attributesFile={attributes}"))
        pairs = zip(parts, _FILE_HEADER.split(git(*line)), strict=True)
        return b"".join(text if _is_text(text) else binary for text, binary in pairs)

    def apply(self, tree: str, patch: bytes, reverse: bool = False) -> str:
        """Returns `tree` with the whole patch applied, or raises `GitError`.

        The patch is never fuzzed, and reversed only on request.
        """
        with self.index() as git:
            git("read-tree", tree)
            direction = ["--reverse"] if reverse else []
            git("apply", "--cached", "--whitespace=nowarn", *direction, feed=patch)
            return git.text("write-tree")

    @contextmanager
    def index(self) -> Iterator[Git]:
        """Yields a git with an empty index of its own."""
        with tempfile.TemporaryDirectory(dir=self.folder, prefix="index-") as folder:
            yield self.git.with_variables(GIT_INDEX_FILE=Path(folder, "index"))

    def pack(self, trees: Sequence[str], objects: Path, quick: bool = False) -> None:
        """Writes the trees with all their content, and nothing else, into an object folder."""
        (objects / "pack").mkdir(parents=True, exist_ok=True)
        wanted = self.git("rev-list", "--objects", "--stdin", feed=lines(trees))
        # git writes a pack in its object folder first, and cannot move it to another disk.
        git = self.git.with_variables(
            GIT_OBJECT_DIRECTORY=objects, GIT_ALTERNATE_OBJECT_DIRECTORIES=_quoted(self.objects)
        )
        effort = ["--window=0", "--compression=1"] if quick else []
        git("pack-objects", "--quiet", *effort, str(objects / "pack/pack"), feed=wanted)

    def pack_beyond(self, trees: Sequence[str], known: Sequence[str]) -> bytes:
        """Returns a pack of what these trees have and the `known` trees lack."""
        wanted = lines([*trees, *(f"^{tree}" for tree in known)])
        listing = self.git("rev-list", "--objects", "--stdin", feed=wanted)
        return self.git("pack-objects", "--quiet", "--stdout", feed=listing)

    def unpack(self, pack: bytes) -> None:
        self.git("index-pack", "--stdin", feed=pack)

    def require(self, trees: Sequence[str]) -> None:
        """Raises `BrokenEnvironment` unless the store has every object of these trees."""
        try:
            self.git("rev-list", "--objects", "--quiet", "--stdin", feed=lines(trees))
        except GitError as error:
            raise BrokenEnvironment(
                f"Some of the task's files are gone from the object store: {error.cause}.",
                "Fetch the history that it came from, or use a release, which holds its own copy.",
            ) from error


def _is_text(content: bytes) -> bool:
    return b"\0" not in content and content.decode(errors="ignore").encode() == content


def _quoted(path: Path) -> str:
    """Quotes a path for a list of folders, in which git takes a colon as a separator."""
    return '"' + str(path).replace("\\", "\\\\").replace('"', '\\"') + '"'


class Tree:
    """A read-only view of the files of one tree."""

    def __init__(self, store: Store, oid: str) -> None:
        self.store = store
        self.oid = oid
        self._texts: dict[str, str] = {}

    @cached_property
    def entries(self) -> dict[str, Entry]:
        entries = {}
        for row in self.store.git.fields("ls-tree", "-r", "-z", self.oid):
            header, path = row.split("\t", 1)
            mode, _, oid = header.split()
            entries[path] = Entry(mode=mode, oid=oid)
        return entries

    def __contains__(self, path: object) -> bool:
        return path in self.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def read(self, path: str) -> bytes:
        return self.store.read(self.entries.get(path))

    def text(self, path: str) -> str:
        """Returns a file's text, which is empty if there is no such file."""
        if path not in self._texts:
            self._texts[path] = decode(self.read(path))
        return self._texts[path]

    def mentioning(self, *words: str) -> list[str]:
        """Returns the text files that hold any of these as a whole word."""
        return self._grep(["-w", "-F", *(part for word in words for part in ("-e", word))], [])

    def matching(self, pattern: str, paths: Sequence[str]) -> list[str]:
        """Returns the files under these pathspecs that have a match of an extended regex."""
        return self._grep(["-E", "-e", pattern], paths)

    def _grep(self, options: Sequence[str], paths: Sequence[str]) -> list[str]:
        line = ["grep", "-l", "-z", "-I", *options, self.oid, "--", *paths]
        rows = self.store.git.fields(*line, ok=(0, 1))
        return [row.removeprefix(f"{self.oid}:") for row in rows]


def parent_folders(path: str) -> list[str]:
    """Returns the folders around a path, the nearest first. The top of the tree is empty."""
    return ["/".join(parent.parts) for parent in PurePosixPath(path).parents]

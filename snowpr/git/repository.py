"""The user's repository. Nothing here writes a ref, an object or a setting to it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from snowpr.errors import InputError
from snowpr.git.command import Git, GitError, lines
from snowpr.git.diffs import RAW, parse_raw
from snowpr.git.store import Store
from snowpr.records.change import Edit
from snowpr.records.release import ObjectFormat
from snowpr.storage.files import decode

# A fetch on demand wants single objects, and must start no housekeeping in either object folder.
_SETTINGS = (
    "fetch.negotiationAlgorithm=noop",
    "fetch.writeCommitGraph=false",
    "gc.auto=0",
    "maintenance.auto=false",
)


class Commit(NamedTuple):
    oid: str
    parents: tuple[str, ...]
    date: datetime
    committer: str
    message: str
    author: str
    """As `Name <address>`."""


@dataclass(frozen=True)
class Repository:
    """Where a repository's parts are on disk."""

    top: Path
    """The top of the work tree or, if it is bare, the repository itself."""
    git_folder: Path
    """The git directory that all its worktrees share."""
    worktree: str | None
    """git's name for this worktree, if it is a linked one."""
    objects: Path
    object_format: ObjectFormat
    shallow: bool

    @classmethod
    def find(cls, folder: Path) -> "Repository | None":
        git = Git(folder)
        try:
            facts = git.text(
                "rev-parse",
                "--is-inside-work-tree",
                "--is-shallow-repository",
                "--show-object-format",
                "--absolute-git-dir",
                "--git-common-dir",
            )
        except GitError as error:
            if "not a git repository" in error.stderr:
                return None
            cause = error.stderr.strip().splitlines()[0].removeprefix("fatal: ")
            raise InputError(
                f"git cannot open {folder}: {cause}.", "Run `git status` there to see what to do."
            ) from error
        in_tree, shallow, object_format, git_folder, common = facts.split("\n")
        top = Path(git.text("rev-parse", "--show-toplevel") if in_tree == "true" else git_folder)
        shared = (folder / common).resolve()
        return cls(
            top=top.parent if top.name == ".git" and _is_checkout(top) else top,
            git_folder=shared,
            worktree=None if Path(git_folder).resolve() == shared else Path(git_folder).name,
            objects=(shared / "objects").resolve(),
            object_format="sha256" if object_format == "sha256" else "sha1",
            shallow=shallow == "true",
        )

    def setting(self, name: str) -> str:
        return Git(self.top).text("config", "--get", name, ok=(0, 1))


def _is_checkout(git_folder: Path) -> bool:
    return Git(git_folder).text("rev-parse", "--is-bare-repository") == "false"


class History:
    """Reads a repository. What a partial clone fetches on demand goes to our store."""

    def __init__(self, repository: Repository, store: Store) -> None:
        self.repository = repository
        self.store = store
        self._git = Git(repository.top, {"GIT_OBJECT_DIRECTORY": str(store.objects)}, _SETTINGS)

    def resolve(self, ref: str) -> str:
        for name in (ref, f"origin/{ref}"):
            arguments = ("--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
            if oid := self._git.text("rev-parse", *arguments, ok=(0, 1, 128)):
                return oid
        if ref == "HEAD":
            raise InputError(
                f"The current branch of {self.repository.top} has no commits.",
                "Use a clone with history, or name another branch with --branch.",
            )
        raise InputError(
            f"{self.repository.top} has no branch, tag or commit named {ref!r}.",
            "`git branch --all` lists the branches.",
        )

    def tree_of(self, commit: str) -> str:
        return self._git.text("rev-parse", "--verify", f"{commit}^{{tree}}")

    def text(self, commit: str, path: str) -> str:
        """Returns a file's text, which is empty if the commit lacks it or it cannot be read."""
        return decode(self._git("cat-file", "blob", f"{commit}:{path}", ok=(0, 128)))

    def paths(self, commit: str) -> list[str]:
        """Returns the paths of a commit's files, as far as they can be listed."""
        return self._git.fields("ls-tree", "-r", "-z", "--name-only", commit, ok=(0, 1, 128))

    def mainline(self, tip: str, count: int) -> list[tuple[str, int]]:
        """Returns the last commits along first parents, newest first, each with its Unix time."""
        options = ("--first-parent", "--timestamp", f"--max-count={count}")
        rows = map(str.split, self._git.text("rev-list", *options, tip, "--").splitlines())
        return [(oid, int(seconds)) for seconds, oid in rows]

    def between(self, start: str | None, tip: str) -> list[Commit]:
        """Returns every commit that `tip` reaches and `start` does not."""
        selection = [tip, *([f"^{start}"] if start else [])]
        layout = "--format=%x00%H%n%P%n%ct%n%ce%n%an <%ae>%n%B%x00"
        output = self._git("rev-list", layout, "--encoding=UTF-8", *selection, "--")
        commits = []
        for row in output.decode(errors="replace").split("\0")[1::2]:
            oid, parents, seconds, committer, author, message = row.split("\n", 5)
            date = datetime.fromtimestamp(int(seconds or 0), UTC)
            commits.append(Commit(oid, tuple(parents.split()), date, committer, message, author))
        return commits

    def unreachable(self, commits: set[str]) -> set[str]:
        """Returns those of these commits that no ref leads to."""
        if not commits:
            return set()
        present = commits & self.store.sizes(commits).keys()
        listed = self._git.text("rev-list", "--stdin", "--not", "--all", feed=lines(present))
        return (commits - present) | commits.intersection(listed.split())

    def edits(self, pairs: Sequence[tuple[str, str]]) -> dict[str, list[Edit]]:
        """Returns the edits of each (commit, base), by commit. It omits those it cannot read."""
        feed = lines(f"{commit} {base}" for commit, base in pairs)
        try:
            fields = self._git.fields("diff-tree", "--stdin", "--always", *RAW, feed=feed)
        except GitError:
            half = len(pairs) // 2
            return self.edits(pairs[:half]) | self.edits(pairs[half:]) if half else {}
        by_commit: dict[str, list[Edit]] = {}
        edits: list[Edit] = []
        for item in parse_raw(fields):
            if isinstance(item, Edit):
                edits.append(item)
            else:
                by_commit[item] = edits = []
        return by_commit

    def fetch_blobs(self, oids: Iterable[str]) -> None:
        """In a partial clone, fetches the missing ones in one request. Readers report failures."""
        if not self._promisor:
            return
        wanted = set(oids)
        if missing := wanted - self.store.sizes(wanted).keys():
            options = ("--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--stdin")
            with suppress(GitError):
                self._git(
                    "fetch", self._promisor, "--filter=blob:none", *options, feed=lines(missing)
                )

    def fetch_tree(self, tree: str) -> None:
        """In a partial clone, fetches all that a checkout of this tree needs."""
        if self._promisor:
            rows = (row.split() for row in self._git.fields("ls-tree", "-r", "-z", tree))
            self.fetch_blobs(row[2] for row in rows if row[1] == "blob")

    @cached_property
    def _promisor(self) -> str:
        """The remote from which a partial clone fetches. It is empty for a whole clone."""
        rows = self._git.text("config", "--get-regexp", r"^remote\..*\.promisor$", ok=(0, 1))
        names = (row.split()[0] for row in rows.splitlines() if row.endswith(" true"))
        remote = next(names, "").removeprefix("remote.").removesuffix(".promisor")
        return remote or self.repository.setting("extensions.partialClone")

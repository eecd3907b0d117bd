"""A benchmark's files, kept under the git directory, where `git clean` does not reach.

`.snowpr` in the work tree is a link to them, which every command restores.
"""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from snowpr.config import load_config
from snowpr.errors import InputError
from snowpr.git.command import Git
from snowpr.git.repository import Repository
from snowpr.logs import older_file
from snowpr.storage import CONFIG_NAME, BenchmarkHome
from snowpr.storage.copying import add_missing, differing_files, move_into, replace_symlink
from snowpr.storage.files import lock, remove_folder, staged, write_atomically

_FOLDER = "snowpr"
_AT_TOP = "top"
_IGNORED = b".snowpr"
_CONFIG_COPY = f"{CONFIG_NAME}.copy"
_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)


@dataclass(frozen=True)
class LinkedHome(BenchmarkHome):
    """A benchmark whose files are under the git directory.

    Its paths avoid the link `.snowpr`, so that a running command survives a `git clean` too.
    """

    target: Path
    git_folder: Path

    @property
    def state(self) -> Path:
        return self.target


def open_home(root: Path) -> BenchmarkHome:
    """Restores what `git clean` took, and moves a real `.snowpr` folder out of its reach."""
    state_folder = _StateFolder.of(root)
    if state_folder is None:
        return BenchmarkHome(root)
    try:
        state_folder.restore()
    except OSError as error:
        # Whoever may only read a benchmark reads it where it is.
        if error.errno not in _READ_ONLY:
            raise
    if _is_folder(state_folder.link) or (
        state_folder.link.is_dir() and not state_folder.target.is_dir()
    ):
        return BenchmarkHome(root)
    return LinkedHome(root, state_folder.target, state_folder.repository.git_folder)


def has_state(root: Path) -> bool:
    return root.is_dir() and open_home(root).state.is_dir()


def find_root(folder: Path | str) -> Path | None:
    """Returns the root of the benchmark around a folder, or else the top of its repository."""
    start = Path(folder).resolve()
    if not start.exists() and (state_folder := _StateFolder.of(start)) and state_folder.exists:
        # `git clean` removes the whole of an untracked folder.
        start.mkdir(parents=True, exist_ok=True)
    if not start.is_dir():
        raise InputError(f"There is no folder {folder}.", "Check the path.")
    repository = Repository.find(start)
    for place in (start, *start.parents):
        if repository and place == repository.top:
            break
        home = BenchmarkHome(place)
        if load_config(home.config).repo or any(
            part.is_dir() for part in (home.tasks, home.releases, home.trials)
        ):
            return place
        state_folder = _StateFolder.of(place, repository) if repository else None
        if state_folder and state_folder.exists:
            return place
    return repository.top if repository else None


def owner_of(state: Path, *likely: Path) -> Path | None:
    """Returns the root of the benchmark whose files are in `state`.

    Linked worktrees share their files, so the `likely` roots are tried first.
    """
    if BenchmarkHome(state.parent).state == state:
        return state.parent
    roots = list(likely)
    if state.name.startswith(_AT_TOP) and (repository := Repository.find(state)):
        roots.append(repository.top / unquote(state.stem.removeprefix(_AT_TOP).removeprefix("-")))
    return next(
        (root for root in roots if root.is_dir() and open_home(root).state.resolve() == state), None
    )


def follow_link(home: BenchmarkHome, top: Path) -> bool:
    """Replaces a link that was moved out of the clone at `top` with a copy of its target.

    Returns whether it did.
    """
    link = BenchmarkHome(home.root).state
    is_emptied = isinstance(home, LinkedHome) and link.resolve() == home.target
    if not link.is_symlink() or link.exists() or is_emptied:
        return False
    if not (source := top / link.readlink()).is_dir():
        raise InputError(
            f"{link} is a link to {link.readlink()}, which is not there.",
            "Put the benchmark's files in its place, or delete the link to start afresh.",
        )
    with staged(link.with_name(f"{link.name}.partial"), link) as copy:
        add_missing(source, copy)
        link.unlink()
    return True


@dataclass(frozen=True)
class _StateFolder:
    """Where a repository keeps the benchmark of one of its folders."""

    repository: Repository
    root: Path

    @classmethod
    def of(cls, root: Path, repository: Repository | None = None) -> "_StateFolder | None":
        root = root.resolve()
        repository = repository or Repository.find(
            next(place for place in (root, *root.parents) if place.is_dir())
        )
        if repository is None or not root.is_relative_to(repository.top):
            return None
        return None if repository.git_folder in root.parents else cls(repository, root)

    @property
    def link(self) -> Path:
        return BenchmarkHome(self.root).state

    @property
    def target(self) -> Path:
        return self._own if os.path.lexists(self._own) else self._shared

    @property
    def exists(self) -> bool:
        return os.path.lexists(self.target) or self._backup.exists()

    @property
    def _folder(self) -> Path:
        return self.repository.git_folder / _FOLDER

    @property
    def _shared(self) -> Path:
        below = self.root.relative_to(self.repository.top)
        suffix = f"-{quote(os.fsencode(below), safe='')}" if below.parts else ""
        return self._folder / f"{_AT_TOP}{suffix}{self.link.name}"

    @property
    def _own(self) -> Path:
        """The folder of a linked worktree that came with another benchmark than the main one."""
        name = self.repository.worktree
        return self._folder / "worktrees" / name / self._shared.name if name else self._shared

    @property
    def _backup(self) -> Path:
        return self._own.parent / "backups" / self._own.name

    def restore(self) -> None:
        """Moves the files under the git directory if they are not there yet, and mends the link."""
        if not (os.path.lexists(self.link) or self.exists):
            return
        with lock(self._folder / "lock"):
            self._ignore()
            if _is_folder(self.link):
                tracked = {
                    path.relative_to(self.link.name) for path in self._tracked(self.link.name)
                }
                if tracked or self.link.is_mount():
                    self._back_up(tracked)
                    return
                self._move_in()
            if self._backup.exists():
                self._take_backup()
            if self.link.is_dir() and not os.path.lexists(self.target):
                # The user's own link, as to a larger disk, would be cleaned away like ours.
                replace_symlink(self.target, self.link.resolve())
            self._relink()

    def _relink(self) -> None:
        if not self.target.is_dir():
            if self.target.is_symlink():
                raise InputError(
                    f"The benchmark's files were in {self.target.readlink()}, which is not there.",
                    f"Put them back, or delete {self.target} to start afresh.",
                )
            return
        if self.link.exists() and self.link.resolve() != self.target.resolve():
            raise self._conflict_error(f"it leads to {self.link.resolve()}")
        self._keep_config(self.target, was_cleaned=not os.path.lexists(self.link))
        if not self.link.exists():
            # Relative, so that a moved or copied clone has its own.
            replace_symlink(self.link, Path(os.path.relpath(self.target, self.root)))

    def _move_in(self) -> None:
        if self._backup.exists():
            # With the mark gone, a removal that is interrupted is taken for a clean.
            self._back_up(set()).unlink()
            remove_folder(self.link)
            return
        target, git_folder = self.target, self.repository.git_folder
        main = git_folder.parent if git_folder.name == ".git" else git_folder
        main_state = BenchmarkHome(main / self.root.relative_to(self.repository.top)).state
        if _is_folder(main_state) or any(_conflicts(self.link, target)):
            target = self._own
        for name in _conflicts(self.link, target):
            raise self._conflict_error(f"their {name} differs")
        move_into(self.link, target)

    def _take_backup(self) -> None:
        """Moves the backup into place, once `.snowpr` has no committed files and can be a link."""
        if any(_conflicts(self._backup, self._own)):
            self._own.rename(self._backup.with_name(f"superseded-{uuid.uuid4().hex}"))
        move_into(self._backup, self._own)

    def _conflict_error(self, evidence: str) -> InputError:
        return InputError(
            f"{self.link} is another benchmark than the one in {self.target}: {evidence}.",
            "Move away the one that you do not want.",
        )

    def _back_up(self, tracked: set[Path]) -> Path:
        """Hard-links the untracked files of a `.snowpr` that has committed ones into the backup.

        Such a folder cannot become a link. Returns the mark, an untracked file whose absence shows
        that a clean has run.
        """
        marks = (Path("locks", f"backed-up-{number}") for number in range(len(tracked) + 1))
        mark = self.link / next(name for name in marks if name not in tracked)
        if was_cleaned := not mark.exists():
            # Checking out the first committed file replaces the link.
            add_missing(self._backup if self._backup.exists() else self.target, self.link)
        self._keep_config(self.link, was_cleaned)
        if was_cleaned:
            write_atomically(mark, b"")
        with staged(self._folder / "staging", self._backup) as backup:
            add_missing(self.link, backup, without={*tracked, mark.relative_to(self.link)})
            remove_folder(self._backup)
        return mark

    def _keep_config(self, state: Path, was_cleaned: bool) -> None:
        """Keeps a copy of an untracked config, and restores it after a clean.

        Under other settings every task would be built, and reviewed, again.
        """
        config, copy = self.root / CONFIG_NAME, state / _CONFIG_COPY
        if config.exists() and self._tracked(CONFIG_NAME):
            copy.unlink(missing_ok=True)
        elif config.is_file():
            if not copy.exists() or copy.read_bytes() != config.read_bytes():
                write_atomically(copy, config.read_bytes())
        elif was_cleaned and copy.exists():
            write_atomically(config, copy.read_bytes())
        else:
            # It went while the link stayed, so it was most likely meant to go.
            with suppress(FileNotFoundError):
                copy.replace(copy.with_suffix(".deleted"))

    def _tracked(self, name: str) -> list[Path]:
        return [Path(path) for path in Git(self.root).fields("ls-files", "-z", "--", name)]

    def _ignore(self) -> None:
        exclude = self.repository.git_folder / "info/exclude"
        if _IGNORED not in (exclude.read_bytes().splitlines() if exclude.exists() else ()):
            exclude.parent.mkdir(exist_ok=True)
            with exclude.open("ab") as file:
                file.write(b"\n%b\n" % _IGNORED)


def _conflicts(source: Path, target: Path) -> Iterator[Path]:
    """Yields the files that differ, other than the logs: even two copies have their own."""
    log = Path(BenchmarkHome(source).log.name)
    return (name for name in differing_files(source, target) if name not in (log, older_file(log)))


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()

"""What set-up installs inside the checkout, such as node_modules.

Each build checkout gets its own copy, so that no run can alter another's.
"""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from snowpr.records.base import Document
from snowpr.storage.files import read_record, remove_folder, write_record

_LONGEST_SCRIPT = 200_000


class Listing(Document):
    """The record of what set-up installed."""

    top: str = ""
    """Where set-up's checkout was."""
    paths: tuple[str, ...] = ()
    naming: tuple[str, ...] = ()
    """The files that contain that path, such as the scripts of a virtual environment."""


class Installs:
    """The saved copy of what set-up installed, in a folder of the cache."""

    def __init__(self, folder: Path) -> None:
        self._files, self._record = folder / "tree", folder / "listing.json"

    @property
    def listing(self) -> Listing:
        remedy = f"Delete {self._record.parent.parent}."
        return read_record(self._record, Listing, remedy) if self._record.exists() else Listing()

    def save(self, top: Path, paths: Iterable[str]) -> None:
        """Moves these paths out of the checkout at `top`."""
        remove_folder(self._files)
        for path in (paths := tuple(paths)):
            (self._files / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(top / path, self._files / path)
        scripts = files_containing(self._files, top)
        naming = tuple(script.relative_to(self._files).as_posix() for script in scripts)
        write_record(self._record, Listing(top=str(top), paths=paths, naming=naming))

    def copy_into(self, top: Path) -> None:
        """Copies them into a checkout, but never over one of its files nor through a link."""
        listing = self.listing
        for path in listing.paths:
            target = top / path
            is_inside = target.parent.is_dir() and target.parent.resolve() == target.parent
            if is_inside and not os.path.lexists(target):
                copy(self._files / path, target)
                scripts = (name for name in listing.naming if f"{name}/".startswith(f"{path}/"))
                relocate((top / name for name in scripts), {Path(listing.top): top})


def copy(source: Path, target: Path) -> None:
    if source.is_dir() and not source.is_symlink():
        shutil.copytree(source, target, symlinks=True)
    else:
        shutil.copy2(source, target, follow_symlinks=False)


def files_containing(folder: Path, *paths: Path) -> Iterator[Path]:
    """Yields the short text files below a folder that contain one of these paths."""
    for path in (Path(parent, name) for parent, _, names in os.walk(folder) for name in names):
        if not path.is_symlink() and path.is_file() and path.stat().st_size < _LONGEST_SCRIPT:
            content = path.read_bytes()
            if any(os.fsencode(wanted) in content for wanted in paths) and b"\0" not in content:
                yield path


def relocate(files: Iterable[Path], moves: Mapping[Path, Path]) -> None:
    """Rewrites the files, replacing each old path with its new one."""
    for path in files:
        content = path.read_bytes()
        for old, new in moves.items():
            content = content.replace(os.fsencode(old), os.fsencode(new))
        path.write_bytes(content)

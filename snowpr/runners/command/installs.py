"""What set-up left in its checkout. Each lane gets a copy, so that no run can alter another's."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from snowpr.records.base import Document
from snowpr.storage.files import read_record, remove_folder, write_record

_LONGEST_SCRIPT = 200_000


class Listing(Document):
    top: str = ""
    """Where set-up's checkout was."""
    paths: tuple[str, ...] = ()
    naming: tuple[str, ...] = ()
    """The files that hold that path, such as the scripts of a venv."""


class Installs:
    def __init__(self, folder: Path) -> None:
        self._kept, self._record = folder / "tree", folder / "listing.json"

    @property
    def listing(self) -> Listing:
        remedy = f"Delete {self._record.parent.parent}."
        return read_record(self._record, Listing, remedy) if self._record.exists() else Listing()

    def keep(self, top: Path, paths: Iterable[str]) -> None:
        remove_folder(self._kept)
        for path in (kept := tuple(paths)):
            (self._kept / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(top / path, self._kept / path)
        found = (one.relative_to(self._kept).as_posix() for one in naming(self._kept, top))
        write_record(self._record, Listing(top=str(top), paths=kept, naming=tuple(found)))

    def place(self, top: Path) -> None:
        """Never over a file of the tree, nor through one of its links."""
        listing = self.listing
        for path in listing.paths:
            place = top / path
            is_inside = place.parent.is_dir() and place.parent.resolve() == place.parent
            if is_inside and not os.path.lexists(place):
                copy(self._kept / path, place)
                own = (top / one for one in listing.naming if f"{one}/".startswith(f"{path}/"))
                relocate(own, {Path(listing.top): top})


def copy(source: Path, place: Path) -> None:
    if source.is_dir() and not source.is_symlink():
        shutil.copytree(source, place, symlinks=True)
    else:
        shutil.copy2(source, place, follow_symlinks=False)


def naming(folder: Path, *places: Path) -> Iterator[Path]:
    """The short text files that hold one of these paths."""
    for path in (Path(parent, name) for parent, _, names in os.walk(folder) for name in names):
        if not path.is_symlink() and path.is_file() and path.stat().st_size < _LONGEST_SCRIPT:
            content = path.read_bytes()
            if any(os.fsencode(one) in content for one in places) and b"\0" not in content:
                yield path


def relocate(files: Iterable[Path], moves: Mapping[Path, Path]) -> None:
    for path in files:
        content = path.read_bytes()
        for old, new in moves.items():
            content = content.replace(os.fsencode(old), os.fsencode(new))
        path.write_bytes(content)

"""What a solver reads. A workspace's records.toml says which parts can be read alone."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from snowpr.config.suites import RelativePath
from snowpr.config.values import Patterns
from snowpr.errors import InputError
from snowpr.languages.layout import matcher
from snowpr.llm.messages import size
from snowpr.records.base import Record
from snowpr.storage.files import decode, first_validation_error, read_toml

_SETTINGS = "records.toml"
_WITH_HEADER = (".csv", ".tsv")


class Settings(Record):
    """The contents of records.toml."""

    answer: RelativePath | None = None
    """The file that gets the answer. With none, an answer gives files' new texts by path."""
    shared: Patterns = ()
    """Files that go with every chunk."""
    files: Patterns = ()
    lines: Patterns = ()
    """Each of `files` is a record, and so is each line of these."""
    key: re.Pattern[str] | None = None
    """Lines in which it finds the same text stay together."""


@dataclass(frozen=True)
class Group:
    """Records that must be in the same chunk."""

    parts: Sequence[tuple[str, str]]
    """Pairs of a file's path and a text from that file."""

    @property
    def size(self) -> int:
        return sum(size(text) for _, text in self.parts)


@dataclass(frozen=True)
class Material:
    """A workspace's files, split into what every chunk has and what can be read alone."""

    answer: str | None
    shared: str
    groups: Sequence[Group]
    heads: Mapping[str, str]
    """What stands above the lines of a file. Every chunk has all, to show the tables."""

    @classmethod
    def read(cls, top: Path) -> "Material":
        settings, paths = _settings(top), [*_paths(top)]

        def texts(patterns: Patterns) -> Iterator[tuple[str, str]]:
            contents = (
                (path, (top / path).read_bytes()) for path in filter(matcher(patterns), paths)
            )
            decoded = ((path, decode(content)) for path, content in contents)
            return (
                (path, text.removesuffix("\n") + "\n") for path, text in decoded if "\0" not in text
            )

        keyed: dict[object, list[tuple[str, str]]] = defaultdict(list)
        heads = {}
        for path, text in texts(settings.lines):
            lines = [f"{line}\n" for line in text.split("\n")[:-1]]
            heads[path] = _title(path) + (lines.pop(0) if path.endswith(_WITH_HEADER) else "")
            for number, line in enumerate(lines):
                match = settings.key and settings.key.search(line)
                keyed[match[match.lastindex or 0] if match else (path, number)].append((path, line))
        whole = (Group([(path, _title(path) + text)]) for path, text in texts(settings.files))
        shared = "".join(_title(path) + text for path, text in texts(settings.shared))
        return cls(settings.answer, shared, [*map(Group, keyed.values()), *whole], heads)


def as_text(groups: Iterable[Group], heads: Mapping[str, str]) -> str:
    files = defaultdict[str, list[str]](list, {path: [] for path in heads})
    for path, text in (part for group in groups for part in group.parts):
        files[path].append(text)
    return "".join(heads.get(path, "") + "".join(files[path]) for path in sorted(files))


def _title(path: str) -> str:
    return f"\n==> {path} <==\n"


def _settings(top: Path) -> Settings:
    if (file := top / _SETTINGS).is_symlink() or not file.is_file():
        return Settings(files=("*",))
    try:
        return Settings.model_validate(read_toml(file))
    except ValidationError as error:
        raise InputError(
            f"{_SETTINGS} is wrong at {first_validation_error(error)}.", "Correct it."
        ) from error


def _paths(top: Path, inside: str = "") -> Iterator[str]:
    """Yields the workspace's files without links, which could lead anywhere outside a sandbox."""
    for path in sorted((top / inside).iterdir()):
        if not (path.is_symlink() or path.name == ".git"):
            name = inside + path.name
            if path.is_dir():
                yield from _paths(top, f"{name}/")
            elif path.is_file():
                yield name

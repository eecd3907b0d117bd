"""The data files that a team can override with no Python: rules, queries, templates and advice."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, TypeVar

from pydantic import ValidationError

from snowpr.errors import InputError
from snowpr.records.base import Record, digest
from snowpr.storage.files import first_validation_error, read_text, read_toml

R = TypeVar("R", bound=Record)

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the folders inside the package; a checkout has them beside it.
_SHIPPED = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent

_FOLDERS = ("build_farm", "checks", "harnesses", "mining", "runners", "task_templates")


@dataclass(frozen=True)
class DataFiles:
    """Finds a data file by its relative path: the team's override, or else the shipped one."""

    customize: Path | None = None
    """A folder whose files override the shipped ones, by path."""
    plugin: Path | None = None
    """A folder of the same layout, with the files that a plug-in ships."""

    def with_plugin(self, folder: Path | None) -> Self:
        return replace(self, plugin=folder)

    def path(self, name: str) -> Path:
        for folder in (self.customize, self.plugin):
            if folder and (folder / name).is_file():
                return folder / name
        return _SHIPPED / name

    def names(self, pattern: str) -> list[str]:
        """Returns the relative paths of the shipped and overriding files that match a glob."""
        roots = filter(None, (_SHIPPED, self.plugin, self.customize))
        matches = ((root, path) for root in roots for path in root.glob(pattern) if path.is_file())
        return sorted(
            {path.relative_to(root).as_posix() for root, path in matches if _is_data_file(path)}
        )

    def overrides(self) -> dict[str, bytes]:
        """Returns the team's overrides by path, for a machine that cannot read the folder."""
        if not (top := self.customize):
            return {}
        paths = (path for folder in _FOLDERS for path in (top / folder).rglob("*"))
        return {
            path.relative_to(top).as_posix(): path.read_bytes() for path in paths if path.is_file()
        }

    def text(self, name: str) -> str:
        return read_text(self.path(name))

    def record(self, name: str, kind: type[R]) -> R:
        """Reads a TOML file as a record."""
        path = self.path(name)
        try:
            return kind.model_validate(read_toml(path))
        except ValidationError as error:
            raise InputError(
                f"{path} is wrong at {first_validation_error(error)}.", self._remedy(name)
            ) from error

    def render(self, name: str, **values: object) -> str:
        """Renders a Jinja template."""
        import jinja2

        environment = jinja2.Environment(
            undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        environment.filters["markdown"] = markdown
        try:
            return environment.from_string(self.text(name)).render(values).strip() + "\n"
        except jinja2.TemplateError as error:
            message = f"The template {self.path(name)} is wrong: {error}."
            raise InputError(message, self._remedy(name)) from error

    def _remedy(self, name: str) -> str:
        original = DataFiles(plugin=self.plugin).path(name)
        return f"Compare it with {original}." if original.exists() else "Correct it."

    def digest(self, folder: str) -> str:
        return digest([self.text(name) for name in self.names(f"{folder}/**/*.*")])


def _is_data_file(path: Path) -> bool:
    """Leaves out hidden files and bytecode. An installer also compiles a task's Python files."""
    return path.name[0] != "." and path.parent.name != "__pycache__"


def markdown(text: object) -> str:
    """Escapes text as one line of Markdown that is safe in a table, and has no link or mention."""
    return re.sub(
        r"[\\`*_\[\]<>|&~@#$]|:(?=//)",
        lambda mark: f"&#{ord(mark[0])};",
        " ".join(str(text).split()),
    )

"""What a project's pytest settings say about which files and names are tests."""

import configparser
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

_TEST_FOLDERS = ("tests", "testsuite", "spec", "specs", "qa", "checks", "t")


@dataclass(frozen=True)
class PytestSettings:
    files: tuple[str, ...] = ()
    functions: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    options: tuple[str, ...] = ()

    @property
    def test_paths(self) -> tuple[str, ...]:
        """The patterns of its tests, without the source that is listed only for its doctests."""
        patterns = [name for name in self.files if name.rpartition("/")[2] not in ("*.py", "*", "")]
        folders = (name.removeprefix("./").strip("/") for name in self.folders)
        patterns += [f"/{name}/" for name in folders if name.rpartition("/")[2] in _TEST_FOLDERS]
        return tuple(pattern for pattern in patterns if pattern != "__init__.py")


def pytest_settings(read: Callable[[str], str]) -> PytestSettings:
    """Reads the first file that holds settings, in pytest's own order."""
    tool = table(read_toml(read("pyproject.toml")), "tool", "pytest")
    sections = (
        table(read_toml(read("pytest.toml") or read(".pytest.toml")), "pytest"),
        table(read_ini(read("pytest.ini") or read(".pytest.ini")), "pytest"),
        table(tool, "ini_options") or tool,
        table(read_ini(read("tox.ini")), "pytest"),
        table(read_ini(read("setup.cfg")), "tool:pytest"),
    )
    settings: Mapping[str, Any] = next((section for section in sections if section), {})

    def words(key: str) -> tuple[str, ...]:
        return tuple(word for line in strings(settings.get(key)) for word in line.split())

    def names(key: str) -> tuple[str, ...]:
        """pytest takes a name without a wildcard as a prefix."""
        return tuple(word if set(word) & set("*?[") else f"{word}*" for word in words(key))

    return PytestSettings(
        words("python_files"),
        names("python_functions"),
        names("python_classes"),
        words("testpaths"),
        words("addopts"),
    )


def read_toml(text: str) -> dict[str, Any]:
    """Parses TOML. A broken file, as any commit may hold, is empty here and fails in the tests."""
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}


def read_ini(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    try:
        parser.read_string(text)
    except (configparser.Error, AttributeError):
        return {}
    return {name: dict(parser[name]) for name in parser.sections()}


def table(document: object, *keys: str) -> Mapping[str, Any]:
    """Returns the table at these keys, or an empty one."""
    for key in keys:
        document = document.get(key) if isinstance(document, Mapping) else None
    return document if isinstance(document, Mapping) else {}


def strings(value: object) -> list[str]:
    """Returns a list's strings, or the lines of a string."""
    items = value.splitlines() if isinstance(value, str) else value
    if not isinstance(items, list | tuple):
        return []
    return [item.strip() for item in items if isinstance(item, str) and item.strip()]


def tables(value: object) -> list[Mapping[str, Any]]:
    return [table(item) for item in value] if isinstance(value, list) else []

"""Loads the languages: one for each dialect of each folder under mining/."""

from collections.abc import Callable
from pkgutil import resolve_name

from snowpr.languages import Language
from snowpr.languages.conventions import Conventions
from snowpr.storage.data import DataFiles


def load_languages(data: DataFiles, read: Callable[[str], str] = lambda path: "") -> list[Language]:
    """`read` gives the text of a file in the project, whose settings may add conventions."""
    languages = []
    for name in data.names("mining/*/language.toml"):
        conventions = data.record(name, Conventions)
        reader = resolve_name(conventions.reader)
        folder = name.split("/")[1]
        languages += [
            reader(folder, dialect, conventions, data, read) for dialect in conventions.dialects
        ]
    return languages

"""The schema of a language's `language.toml` under mining/."""

import re

from snowpr.languages.code import MutationTemplates
from snowpr.languages.outline import Braces
from snowpr.records.base import Record


class Dialect(Record):
    """A language name, with its file suffixes and its grammar."""

    name: str
    suffixes: tuple[str, ...]
    grammar: str
    """The function that gives the tree-sitter grammar, as `module:function`."""


class Conventions(Record):
    """How a language names its tests, cases, modules and private definitions."""

    reader: str = "snowpr.languages.queried:QueriedLanguage"
    dialects: tuple[Dialect, ...]
    tests: tuple[str, ...]
    manifests: tuple[str, ...] = ()
    """Build files. The folder of one is a module."""
    roots: tuple[str, ...] = ()
    """Folders below which module names start."""
    case_functions: tuple[str, ...] = ()
    case_classes: tuple[str, ...] = ()
    implicit: tuple[str, ...] = ()
    commented_cases: re.Pattern[str] | None = None
    """Matches the name of a case whose comments are part of what it checks."""
    private: re.Pattern[str] | None = None
    """Matches the signature of a private definition."""
    placeholder: re.Pattern[str] | None = None
    """Matches what a format string fills in."""
    braces: Braces | None = None
    edits: MutationTemplates | None = None

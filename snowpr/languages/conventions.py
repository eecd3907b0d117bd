"""A language's language.toml."""

import re

from snowpr.languages.code import Edits
from snowpr.languages.outline import Braces
from snowpr.records.base import Record


class Dialect(Record):
    name: str
    suffixes: tuple[str, ...]
    grammar: str
    """The function that gives the tree-sitter grammar, as `module:function`."""


class Conventions(Record):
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
    edits: Edits | None = None

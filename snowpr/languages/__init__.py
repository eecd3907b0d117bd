"""The `Language` seam: what source code defines and uses, read from its syntax tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from snowpr.languages.code import Code

Kind = Literal["case", "suite", "function", "class", "value", "import"]
"""A `suite` is a class of cases."""

HOLE = "\0"
"""Marks the part of a string literal that is filled in at run time."""


@dataclass(frozen=True)
class Uses:
    """The names, attributes, keyword arguments and string literals that some code uses."""

    names: frozenset[str] = frozenset()
    attributes: frozenset[str] = frozenset()
    keywords: frozenset[str] = frozenset()
    literals: tuple[str, ...] = ()


@dataclass(frozen=True)
class Needs:
    """What some code needs from other code. Unlike `Uses`, it leaves out what is its own."""

    names: frozenset[str] = frozenset()
    """The names that it uses and does not declare."""
    members: frozenset[str] = frozenset()
    """Those that may be members of a class."""
    literals: tuple[str, ...] = ()
    """Its strings, without those that only name a subcase or explain a failure."""
    compared: frozenset[str] = frozenset()
    """The strings that it compares with, or looks for."""
    passed: frozenset[str] = frozenset()
    """The strings that are more than a side of a comparison."""
    calls: frozenset[tuple[str, float]] = frozenset()
    """What it calls, with the number of arguments by position, in languages that have defaults."""


@dataclass(frozen=True)
class Excerpts:
    """Two versions of a file, without the members that they share."""

    old: bytes
    new: bytes
    signatures: bytes | None
    """`new` without the bodies of its functions. It is set only where members were only added."""


class Definition(Protocol):
    """One named thing at the top of a file or of a class. Costly facts are computed on use."""

    @property
    def name(self) -> str:
        """Its name after those of its enclosing classes, joined by dots."""

    @property
    def owner(self) -> str: ...

    @property
    def short_name(self) -> str: ...

    @property
    def kind(self) -> Kind: ...

    @property
    def text(self) -> bytes: ...

    @property
    def shape(self) -> str:
        """A key that is equal for definitions that differ only in name, layout and comments."""

    @property
    def uses(self) -> Uses:
        """What it uses. A class counts only its head: its members are definitions too."""

    @property
    def needs(self) -> Needs: ...

    @property
    def exported(self) -> bool:
        """Whether an `export` or an assignment to `exports` offers it to other modules."""

    @property
    def implicit(self) -> bool:
        """Whether it takes effect on the code around it without being named."""

    @property
    def private(self) -> bool: ...

    @property
    def signature(self) -> str:
        """How it is declared, with no body or value."""

    @property
    def parameters(self) -> Sequence[str]: ...

    @property
    def fields(self) -> Sequence[str]:
        """The attributes that a method sets on its object."""

    @property
    def subcases(self) -> Sequence[str]:
        """The names of a case's subtests, sections and table rows."""

    @property
    def doc(self) -> str: ...


class Language(Protocol):
    """Reads the source files of one programming language."""

    @property
    def name(self) -> str: ...

    @property
    def suffixes(self) -> Sequence[str]: ...

    @property
    def test_paths(self) -> Sequence[str]:
        """Gitignore patterns of the test side."""

    @property
    def manifests(self) -> Sequence[str]:
        """The names of its build files."""

    def definitions(self, source: bytes) -> Sequence[Definition]:
        """Returns what a file defines. After a syntax error it returns what can be read."""

    def versions(self, old: bytes, new: bytes) -> tuple[Sequence[Definition], Sequence[Definition]]:
        """Returns the definitions of two versions of a file, faster than reading each apart."""

    def differing(self, old: bytes, new: bytes) -> Excerpts | None:
        """Returns the members in which two versions differ, or None if that is costly to tell."""

    def code(self, source: bytes) -> Code: ...

    def module(self, path: str) -> str:
        """Returns the name by which other code imports this file."""

    def imports(self, path: str, source: bytes) -> set[str]:
        """Returns the modules that a file may be importing."""


@runtime_checkable
class InlineTests(Protocol):
    """A language whose source files hold their own tests."""

    def sides(self, source: bytes) -> tuple[bytes, bytes]:
        """Returns a file's production code and its test code."""

    def merge(self, production: bytes | None, tests: bytes | None) -> bytes | None:
        """Returns the production code of one version of a file with the tests of another."""

    def inject(self, submission: bytes | None, tests: bytes | None) -> bytes | None:
        """Merges the hidden tests into a submission, which they were not written for."""


@dataclass(frozen=True)
class FileEdit:
    """The old and the new version of a file. A version that does not exist is empty."""

    path: str
    old: bytes
    new: bytes
    language: Language | None

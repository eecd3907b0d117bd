"""What source code defines and uses, read from its syntax tree."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from snowpr.languages.code import Code

Kind = Literal["case", "suite", "function", "class", "value", "import"]
"""A `suite` is a class of cases."""

HOLE = "\0"
"""Stands in a literal for a part that is filled in at run time."""


@dataclass(frozen=True)
class Uses:
    names: frozenset[str] = frozenset()
    attributes: frozenset[str] = frozenset()
    keywords: frozenset[str] = frozenset()
    literals: tuple[str, ...] = ()


@dataclass(frozen=True)
class Excerpts:
    """Two versions of a file, without the members that they share."""

    old: bytes
    new: bytes
    heads: bytes | None
    """Where members were only added: `new` without the bodies of its functions."""


class Definition(Protocol):
    """One named thing at the top of a file or of a class. What costs time is worked out on use."""

    @property
    def name(self) -> str:
        """With its enclosing classes, joined by dots."""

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
        """Equal for two definitions that differ only in name, layout and comments."""

    @property
    def uses(self) -> Uses:
        """For a class, only what its head uses: its members are definitions of their own."""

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
        """Never fails: of a file with syntax errors it gives what can be read."""

    def versions(self, old: bytes, new: bytes) -> tuple[Sequence[Definition], Sequence[Definition]]:
        """The definitions of two versions of a file, for less than the price of both."""

    def differing(self, old: bytes, new: bytes) -> Excerpts | None:
        """None where that is not cheap to tell."""

    def code(self, source: bytes) -> Code: ...

    def module(self, path: str) -> str:
        """The name by which other code reaches this file."""

    def imports(self, path: str, source: bytes) -> set[str]:
        """The modules that a file may be importing."""


@runtime_checkable
class InlineTests(Protocol):
    """A language whose source files hold their own tests."""

    def sides(self, source: bytes) -> tuple[bytes, bytes]:
        """The production code and the test code."""

    def merge(self, production: bytes | None, tests: bytes | None) -> bytes | None:
        """As `Runner.merge`."""

    def inject(self, submission: bytes | None, tests: bytes | None) -> bytes | None:
        """As `merge`, for production code that the tests were not written beside."""


@dataclass(frozen=True)
class FileEdit:
    """Both versions of a file. One that is absent is empty."""

    path: str
    old: bytes
    new: bytes
    language: Language | None

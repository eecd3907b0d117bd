"""What a task's tests and fix ask of its description. With this, the text checks read no code."""

from typing import Literal

from snowpr.records.base import Record


class Name(Record):
    """A new name that the hidden tests use, and that a solution must spell the same."""

    word: str
    kind: Literal["module", "symbol", "parameter", "target"]
    private: bool = False
    entry: str = ""
    """How a description could give it, with its signature and its file."""


class ForbiddenText(Record):
    """What a description must not hold."""

    lines: tuple[str, ...] = ()
    """Lines of code that only the fix has."""
    fragments: tuple[str, ...] = ()
    """Runs of three words that only the fix has."""
    test_names: tuple[str, ...] = ()
    pr: int | None = None
    commits: tuple[str, ...] = ()


class Demands(Record):
    """What a description must say so that the hidden tests are fair, and what it must not."""

    names: tuple[Name, ...] = ()
    loose_names: tuple[str, ...] = ()
    """New options, keys and fields that the cases seem to use, and that nothing declares."""
    wording: tuple[str, ...] = ()
    """Messages and keys of the fix that the tests look for."""
    expected: tuple[str, ...] = ()
    """Other text that the new cases compare with, and which the base does not hold."""
    errors: tuple[str, ...] = ()
    """Types of error that the fix raises and the new cases name."""
    mocked: tuple[str, ...] = ()
    """Code with which the new cases reach into the project's internals."""
    tests: int = 0
    """How many tests the new cases come from. A parametrized one counts once."""
    checked: tuple[str, ...] = ()
    """The new assertions and parameters, if they are so few that examples could show them all."""
    secrets: ForbiddenText = ForbiddenText()

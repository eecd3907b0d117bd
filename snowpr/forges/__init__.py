"""The seam for forges, such as GitHub: how a commit message names a PR, and fetching its text.

A forge never supplies a diff. Those always come from git.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Protocol

from snowpr.config import ForgeSettings
from snowpr.errors import MachineError
from snowpr.records.base import Record
from snowpr.records.change import Issue
from snowpr.records.pull import Pull
from snowpr.storage.data import DataFiles


class MessageForm(Record):
    """One way in which a forge words the message of a merge or squash commit."""

    forge: str
    pattern: re.Pattern[str]
    """Matches the start of the whole message. It may have the groups `pr`, `title` and `text`."""
    certain: bool = True
    """False if people write such messages too, so that the number may be an issue's."""


class ForgeError(MachineError):
    """A forge gave no usable answer. Mining then goes on with what git alone gives."""

    def __init__(self, message: str, remedy: str, status: int | None = None) -> None:
        super().__init__(message, remedy)
        self.status = status


@dataclass(frozen=True)
class ForgeContext:
    """What a forge is given to find one repository."""

    settings: ForgeSettings
    table: str
    """Where in snowpr.toml those come from, for messages: `[forge]` or `[github]`."""
    remote: str
    """The URL of the remote `origin`, or empty. It may hold a password."""
    root: Path
    """Where the config's relative paths start."""
    say: Callable[[str], None]
    """Tells the user of a delay, such as a rate limit."""


@dataclass(frozen=True)
class PullPage:
    """One page of a repository's closed PRs."""

    merged: Sequence[Pull]
    updated: Sequence[datetime]
    """When each PR on the page was last updated, merged or not. Each has a time zone."""
    is_last: bool


class ForgeClient(Protocol):
    """Fetches from one repository. SnowPR keeps the answers, and asks for each only once.

    A method raises `ForgeError` if it gets no usable answer. No message may hold the token.
    """

    @property
    def source(self) -> str:
        """Names the server and the repository, with no secret. If it changes, we fetch afresh."""

    def page(self, number: int) -> PullPage:
        """Returns a page, counted from 1, of the PRs with the most recently updated first."""

    def commit_subjects(self, pull: Pull) -> Iterable[str]:
        """Returns the subjects of a PR's own commits, oldest first and without merges."""

    def issues(self, pull: Pull) -> Iterable[Issue]:
        """Returns the issues that a PR closes, without any that cannot be found."""


class Forge(Protocol):
    """A code host. An entry point in the group `snowpr.forges` names a class of this shape."""

    @property
    def name(self) -> str:
        """The name of its entry point, by which `[forge]` chooses it."""

    @property
    def title(self) -> str:
        """Its name in messages, such as "GitHub"."""

    def message_forms(self, data: DataFiles) -> Sequence[MessageForm]:
        """Returns how it words merges. They are tried on every history, whatever the config."""

    def connect(self, context: ForgeContext) -> ForgeClient:
        """Returns a client, and sends nothing yet. Raises `InputError` for wrong settings."""

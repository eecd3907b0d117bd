"""The cache of what a forge, such as GitHub, has said about merged PRs."""

from datetime import datetime

from snowpr.records.base import Document, Record
from snowpr.records.change import Issue


class Pull(Record):
    """A merged pull request."""

    number: int
    commit: str
    """Its merge or squash commit. After a rebase merge, the last of its commits."""
    title: str
    text: str = ""
    labels: tuple[str, ...] = ()
    author: str = ""
    """The account that opened it."""
    branch: str = ""
    """The name of the branch that it merged."""
    subjects: tuple[str, ...] | None = None
    """The subjects of its commits.

    None until they are fetched, which only a possible rebase needs.
    """
    issues: tuple[Issue, ...] | None = None


class Pulls(Document):
    """Holds every merged PR that was last updated between `oldest` and `newest`."""

    source: str = ""
    newest: datetime | None = None
    oldest: datetime | None = None
    page: int = 1
    """Where in the forge's list `oldest` was."""
    complete: bool = False
    pulls: dict[int, Pull] = {}

    @property
    def by_commit(self) -> dict[str, Pull]:
        return {pull.commit: pull for pull in self.pulls.values()}

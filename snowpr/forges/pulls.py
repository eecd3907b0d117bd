"""Keeps a copy of a repository's merged PRs, so that its forge is asked for each only once."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path

from snowpr.forges import ForgeClient, PullPage
from snowpr.records.pull import Pull, Pulls
from snowpr.storage.files import read_record, write_record

_SAVE_EVERY_SECONDS = 5


def read_pulls(path: Path) -> Pulls:
    remedy = "Delete it, and `snowpr mine --github` will fetch it again."
    return read_record(path, Pulls, remedy) if path.exists() else Pulls()


class Fetcher:
    """Fetches what the stored copy lacks, and saves it every few seconds."""

    def __init__(self, client: ForgeClient, path: Path) -> None:
        self._client = client
        self._path = path
        self._saved_at = time.monotonic()
        stored = read_pulls(path)
        self._stored = stored if stored.source == client.source else Pulls(source=client.source)

    def list_back_to(self, since: datetime) -> None:
        """Fetches the PRs that were updated since the last time, and then those back to `since`.

        A forge's list cannot be asked for dates, so it is read from the top.
        """
        newest = self._stored.newest
        for number in count(1):
            page = self._fetch_page(number)
            if number == 1:
                top = max(page.updated, default=newest)
            if newest is None:
                self._note_reached(number, page)
            if newest is None or _is_last(page) or min(page.updated) < newest:
                break
        self._stored = self._stored.replace(newest=top)
        # Updates only push PRs to later pages. One page of overlap allows for reopened ones.
        number = self._stored.page if newest else 2
        while not self._stored.complete and self._stored.oldest and self._stored.oldest >= since:
            self._note_reached(number, self._fetch_page(number))
            number += 1

    def add_subjects(self, pull: Pull) -> None:
        if pull.subjects is None:
            self._put(pull.replace(subjects=tuple(self._client.commit_subjects(pull))))

    def add_issues(self, pull: Pull) -> None:
        if pull.issues is None:
            self._put(pull.replace(issues=tuple(self._client.issues(pull))))

    def save(self) -> None:
        write_record(self._path, self._stored)
        self._saved_at = time.monotonic()

    def _put(self, pull: Pull) -> None:
        self._stored.pulls[pull.number] = pull
        if time.monotonic() - self._saved_at > _SAVE_EVERY_SECONDS:
            self.save()

    def _note_reached(self, number: int, page: PullPage) -> None:
        oldest = min(filter(None, (*page.updated, self._stored.oldest)), default=None)
        self._stored = self._stored.replace(oldest=oldest, page=number, complete=_is_last(page))

    def _fetch_page(self, number: int) -> PullPage:
        page = self._client.page(number)
        for pull in page.merged:
            if earlier := self._stored.pulls.get(pull.number):
                issues = earlier.issues if earlier.text == pull.text else None
                pull = pull.replace(subjects=earlier.subjects, issues=issues)
            self._put(pull)
        return page


def _is_last(page: PullPage) -> bool:
    return page.is_last or not page.updated


@contextmanager
def fetching(client: ForgeClient, path: Path) -> Iterator[Fetcher]:
    """Yields a fetcher, and saves what it fetched however the block ends."""
    fetcher = Fetcher(client, path)
    try:
        yield fetcher
    finally:
        fetcher.save()

"""Keeping a copy of a repository's merged PRs, so that each is asked for once."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from snowpr.forges.github import PAGE, Client, ForgeError
from snowpr.records.change import Issue
from snowpr.records.pull import Pull, Pulls
from snowpr.storage.files import read_record, write_record

_MOST_ISSUES = 5
_SAVE_EVERY_SECONDS = 5
_CLOSES = r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?:(?:{0})?#|\S+/{0}/issues/)(\d+)"


def read_pulls(path: Path) -> Pulls:
    remedy = "Delete it, and `snowpr mine --github` will fetch it again."
    return read_record(path, Pulls, remedy) if path.exists() else Pulls()


class Fetcher:
    def __init__(self, client: Client, path: Path) -> None:
        self._client = client
        self._path = path
        self._saved_at = time.monotonic()
        source = f"{client.place.url}/repos/{client.place.repository}"
        kept = read_pulls(path)
        self.kept = kept if kept.source == source else Pulls(source=source)

    def list_back_to(self, since: datetime) -> None:
        """The list cannot be asked for dates, so it is read by time of update, from the top."""
        newest = self.kept.newest
        for page in count(1):
            dates = self._page(page)
            if page == 1:
                top = max(dates, default=newest)
            if newest is None:
                self._reached(page, dates)
            if newest is None or len(dates) < PAGE or min(dates) < newest:
                break
        self.kept = self.kept.replace(newest=top)
        # Updates only push PRs to later pages. One page of overlap allows for reopened ones.
        page = self.kept.page if newest else 2
        while not self.kept.complete and self.kept.oldest and self.kept.oldest >= since:
            self._reached(page, self._page(page))
            page += 1

    def add_subjects(self, pull: Pull) -> None:
        if pull.subjects is None:
            self._put(pull.replace(subjects=tuple(self._subjects(pull.number))))

    def add_issues(self, pull: Pull) -> None:
        if pull.issues is None:
            pattern = _CLOSES.format(re.escape(self._client.place.repository))
            numbers = list(dict.fromkeys(re.findall(pattern, pull.text)))[:_MOST_ISSUES]
            self._put(pull.replace(issues=tuple(filter(None, map(self._issue, numbers)))))

    def _put(self, pull: Pull) -> None:
        self.kept.pulls[pull.number] = pull
        self._save_now_and_then()

    def save(self) -> None:
        write_record(self._path, self.kept)
        self._saved_at = time.monotonic()

    def _save_now_and_then(self) -> None:
        if time.monotonic() - self._saved_at > _SAVE_EVERY_SECONDS:
            self.save()

    def _reached(self, page: int, dates: list[datetime]) -> None:
        oldest = min(filter(None, (*dates, self.kept.oldest)), default=None)
        self.kept = self.kept.replace(oldest=oldest, page=page, complete=len(dates) < PAGE)

    def _page(self, page: int) -> list[datetime]:
        """Keeps a page's merged PRs, and gives the times of update of all on it."""
        order = {"state": "closed", "sort": "updated", "direction": "desc"}
        rows = self._client.get("pulls", **order, per_page=PAGE, page=page)
        for row in rows:
            if row["merged_at"] and row["merge_commit_sha"]:
                self._keep(row)
        self._save_now_and_then()
        return [datetime.fromisoformat(row["updated_at"]) for row in rows]

    def _keep(self, row: Any) -> None:
        pull = Pull(
            number=row["number"],
            commit=row["merge_commit_sha"],
            title=row["title"],
            text=(row["body"] or "").replace("\r\n", "\n"),
            labels=tuple(label["name"] for label in row["labels"]),
        )
        if earlier := self.kept.pulls.get(pull.number):
            issues = earlier.issues if earlier.text == pull.text else None
            pull = pull.replace(subjects=earlier.subjects, issues=issues)
        self.kept.pulls[pull.number] = pull

    def _subjects(self, number: int) -> Iterator[str]:
        for page in count(1):
            rows = self._client.get(f"pulls/{number}/commits", per_page=PAGE, page=page)
            plain = (row for row in rows if len(row["parents"]) < 2)
            yield from (row["commit"]["message"].partition("\n")[0].strip() for row in plain)
            if len(rows) < PAGE:
                return

    def _issue(self, number: str) -> Issue | None:
        try:
            row = self._client.get(f"issues/{number}")
        except ForgeError as error:
            if error.status in (404, 410):
                return None
            raise
        if "pull_request" in row:
            return None
        text = (row["body"] or "").replace("\r\n", "\n")
        return Issue(number=int(number), title=row["title"], text=text)


@contextmanager
def fetching(client: Client, path: Path) -> Iterator[Fetcher]:
    """Keeps what was fetched, however the block ends."""
    fetcher = Fetcher(client, path)
    try:
        yield fetcher
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        message = f"{client.place.url} does not answer as GitHub's API does."
        raise ForgeError(message, "Check `url` under [github].") from error
    finally:
        fetcher.save()

"""The forge `github`, for github.com and GitHub Enterprise."""

import os
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from typing import Any
from urllib.parse import urlsplit

from snowpr.errors import InputError
from snowpr.forges import ForgeContext, ForgeError, MessageForm, PullPage
from snowpr.forges.messages import MessageRules
from snowpr.records.change import Issue
from snowpr.records.pull import Pull
from snowpr.storage.data import DataFiles

PUBLIC = "https://api.github.com"
_PAGE_SIZE = 100
# The next version drops `merge_commit_sha`, which ties a PR to its commit.
_VERSION = "2022-11-28"
_MAX_TRIES = 5
_MAX_WAIT_SECONDS = 3700
_MAX_ISSUES = 5
_CLOSES = r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?:(?:{0})?#|\S+/{0}/issues/)(\d+)"
_REMOTE = re.compile(
    r"(?:\w+://)?(?:[^/]*@)?(?P<host>[^/:]+)(?::\d+)?[:/](?P<name>[^/]+/[^/]+?)(\.git)?/?"
)


class GitHubForge:
    name = "github"
    title = "GitHub"

    def message_forms(self, data: DataFiles) -> list[MessageForm]:
        return [form for form in MessageRules.load(data).messages if form.forge == self.name]

    def connect(self, context: ForgeContext) -> "GitHubClient":
        return GitHubClient(context)


@dataclass(frozen=True)
class Address:
    """A server and a repository on it, with the token and the variable that holds it."""

    url: str
    repository: str
    variable: str
    token: str = field(repr=False)


def address(context: ForgeContext) -> Address:
    """Returns where to ask. The server is never guessed, so a token goes only to its own host."""
    settings, table, match = context.settings, context.table, _REMOTE.fullmatch(context.remote)
    repository = settings.repository or (match["name"] if match else None)
    if repository is None:
        raise InputError(
            "The remote `origin` names no GitHub repository.",
            f'Set `repository = "owner/name"` under {table} in snowpr.toml.',
        )
    if settings.url is None and match and match["host"] not in ("github.com", "ssh.github.com"):
        raise InputError(
            f"The remote `origin` is on {match['host']}, not on github.com.",
            f'For GitHub Enterprise, set `url = "https://{match["host"]}/api/v3"` under {table}.',
        )
    url = (settings.url or PUBLIC).rstrip("/")
    if urlsplit(url).hostname in ("github.com", "api.github.com"):
        url = PUBLIC
    elif not urlsplit(url).path and not urlsplit(url).netloc.startswith("api."):
        url += "/api/v3"
    if url == PUBLIC:
        usual = ("GH_TOKEN", "GITHUB_TOKEN")
    else:
        usual = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
    names = (settings.token_variable,) if settings.token_variable else usual
    variable = next((name for name in names if os.environ.get(name)), names[0])
    token = os.environ.get(variable, "").strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError(f"{variable} holds something other than a token.", "Set it again.")
    return Address(url, repository, variable, token)


class GitHubClient:
    def __init__(self, context: ForgeContext) -> None:
        from ghapi.core import GhApi

        self._context, self._address = context, address(context)
        self.source = f"{self._address.url}/repos/{self._address.repository}"
        # Left to itself, ghapi would send whatever token it finds in the environment.
        self._api = GhApi(gh_host=self._address.url, authenticate=False, sync=True)
        self._headers = {"X-GitHub-Api-Version": _VERSION}
        if self._address.token:
            self._headers["Authorization"] = f"Bearer {self._address.token}"

    def page(self, number: int) -> PullPage:
        order = {"state": "closed", "sort": "updated", "direction": "desc"}
        rows = self._get("pulls", **order, per_page=_PAGE_SIZE, page=number)
        merged = [
            Pull(
                number=row["number"],
                commit=row["merge_commit_sha"],
                title=row["title"],
                text=_body(row),
                labels=tuple(label["name"] for label in row["labels"]),
                author=(row.get("user") or {}).get("login", ""),
                branch=(row.get("head") or {}).get("ref", ""),
            )
            for row in rows
            if row["merged_at"] and row["merge_commit_sha"]
        ]
        updated = [datetime.fromisoformat(row["updated_at"]) for row in rows]
        return PullPage(merged, updated, is_last=len(rows) < _PAGE_SIZE)

    def commit_subjects(self, pull: Pull) -> Iterator[str]:
        for page in count(1):
            rows = self._get(f"pulls/{pull.number}/commits", per_page=_PAGE_SIZE, page=page)
            messages = (row["commit"]["message"] for row in rows if len(row["parents"]) < 2)
            yield from (message.partition("\n")[0].strip() for message in messages)
            if len(rows) < _PAGE_SIZE:
                return

    def issues(self, pull: Pull) -> Iterator[Issue]:
        closed = re.findall(_CLOSES.format(re.escape(self._address.repository)), pull.text)
        for number in list(dict.fromkeys(closed))[:_MAX_ISSUES]:
            try:
                row = self._get(f"issues/{number}")
            except ForgeError as error:
                if error.status in (404, 410):
                    continue
                raise
            if "pull_request" not in row:
                yield Issue(number=int(number), title=row["title"], text=_body(row))

    def _get(self, path: str, **query: object) -> Any:
        """Returns a reply's JSON. It waits out rate limits, and retries after a server's fault."""
        from httpx2 import HTTPError, HTTPStatusError

        status = None
        for attempt in range(_MAX_TRIES):
            try:
                route = f"/repos/{self._address.repository}/{path}"
                return self._api(route, "GET", headers=self._headers, query=query)
            except HTTPStatusError as error:
                response = error.response
                status = response.status_code
                if (wait := _rate_limit_wait(status, response.headers, response.text)) is not None:
                    self._context.say(f"GitHub's rate limit is reached. Waiting {wait:.0f} s.")
                elif status < 500:
                    break
            except (HTTPError, ValueError) as error:
                # Not the error's own text, which can quote a header.
                message = f"{self._address.url} gave no usable reply ({type(error).__name__})."
                remedy = f"Check the network and `url` under {self._context.table}."
                raise ForgeError(message, remedy) from None
            if attempt + 1 < _MAX_TRIES:
                time.sleep(2**attempt if wait is None else wait)
        raise self._refusal(status)

    def _refusal(self, status: int | None) -> ForgeError:
        asked = self._address
        remedy = "Try again later."
        if status in (401, 403, 404):
            remedy = f"Set {asked.variable} to a token that can read its pull requests and issues."
        return ForgeError(f"{asked.url} answered {status} for {asked.repository}.", remedy, status)


def _body(row: Any) -> str:
    text: str = row["body"] or ""
    return text.replace("\r\n", "\n")


def _rate_limit_wait(status: int, headers: Mapping[str, str], body: str) -> float | None:
    """Returns how many seconds to wait, or None if the refusal is no rate limit."""
    if status not in (403, 429):
        return None
    if headers.get("retry-after", "").isdigit():
        return min(int(headers["retry-after"]), _MAX_WAIT_SECONDS)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdigit():
        return min(max(int(reset) - time.time(), 0) + 1, _MAX_WAIT_SECONDS)
    return 60 if status == 429 or "rate limit" in body.lower() else None

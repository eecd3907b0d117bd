"""Asking GitHub, public or Enterprise, about a repository's PRs."""

import os
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from snowpr.config import GitHub
from snowpr.errors import InputError, MachineError

PUBLIC = "https://api.github.com"
PAGE = 100
# The next version drops `merge_commit_sha`, which ties a PR to its commit.
_VERSION = "2022-11-28"
_MOST_TRIES = 5
_LONGEST_WAIT = 3700
_REMOTE = re.compile(
    r"(?:\w+://)?(?:[^/]*@)?(?P<host>[^/:]+)(?::\d+)?[:/](?P<name>[^/]+/[^/]+?)(\.git)?/?"
)


class ForgeError(MachineError):
    def __init__(self, message: str, remedy: str, status: int | None = None) -> None:
        super().__init__(message, remedy)
        self.status = status


@dataclass(frozen=True)
class Address:
    url: str
    repository: str
    variable: str
    token: str = field(repr=False)


def address(settings: GitHub, remote: str) -> Address:
    """The server is never guessed, so that a token goes only to the host that it is meant for."""
    match = _REMOTE.fullmatch(remote)
    repository = settings.repository or (match["name"] if match else None)
    if repository is None:
        raise InputError(
            "The remote `origin` names no GitHub repository.",
            'Set `repository = "owner/name"` under [github] in snowpr.toml.',
        )
    if settings.url is None and match and match["host"] not in ("github.com", "ssh.github.com"):
        raise InputError(
            f"The remote `origin` is on {match['host']}, not on github.com.",
            f'For GitHub Enterprise, set `url = "https://{match["host"]}/api/v3"` under [github].',
        )
    url = (settings.url or PUBLIC).rstrip("/")
    if urlsplit(url).hostname in ("github.com", "api.github.com"):
        url = PUBLIC
    elif not urlsplit(url).path and not urlsplit(url).netloc.startswith("api."):
        url += "/api/v3"
    usual = (
        ("GH_TOKEN", "GITHUB_TOKEN")
        if url == PUBLIC
        else ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
    )
    names = (settings.token_variable,) if settings.token_variable else usual
    variable = next((name for name in names if os.environ.get(name)), names[0])
    token = os.environ.get(variable, "").strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError(f"{variable} holds something other than a token.", "Set it again.")
    return Address(url, repository, variable, token)


class Client:
    def __init__(self, place: Address, say: Callable[[str], None]) -> None:
        from ghapi.core import GhApi

        self.place = place
        self._say = say
        # Left to itself, ghapi would send whatever token it finds in the environment.
        self._api = GhApi(gh_host=place.url, authenticate=False, sync=True)
        self._headers = {"X-GitHub-Api-Version": _VERSION}
        if place.token:
            self._headers["Authorization"] = f"Bearer {place.token}"

    def get(self, path: str, **query: object) -> Any:
        """Waits out rate limits, and tries again after a server's fault."""
        from httpx2 import HTTPError, HTTPStatusError

        status = None
        for attempt in range(_MOST_TRIES):
            try:
                route = f"/repos/{self.place.repository}/{path}"
                return self._api(route, "GET", headers=self._headers, query=query)
            except HTTPStatusError as error:
                response = error.response
                status = response.status_code
                if (wait := _rate_limit_wait(status, response.headers, response.text)) is not None:
                    self._say(f"GitHub's rate limit is reached. Waiting {wait:.0f} s.")
                elif status < 500:
                    break
            except (HTTPError, ValueError) as error:
                # Not the error's own text, which can quote a header.
                message = f"{self.place.url} gave no usable reply ({type(error).__name__})."
                raise ForgeError(message, "Check the network and `url` under [github].") from None
            if attempt + 1 < _MOST_TRIES:
                time.sleep(2**attempt if wait is None else wait)
        raise self._refusal(status)

    def _refusal(self, status: int | None) -> ForgeError:
        place = self.place
        remedy = "Try again later."
        if status in (401, 403, 404):
            remedy = f"Set {place.variable} to a token that can read its pull requests and issues."
        return ForgeError(f"{place.url} answered {status} for {place.repository}.", remedy, status)


def _rate_limit_wait(status: int, headers: Mapping[str, str], body: str) -> float | None:
    if status not in (403, 429):
        return None
    if headers.get("retry-after", "").isdigit():
        return min(int(headers["retry-after"]), _LONGEST_WAIT)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdigit():
        return min(max(int(reset) - time.time(), 0) + 1, _LONGEST_WAIT)
    return 60 if status == 429 or "rate limit" in body.lower() else None

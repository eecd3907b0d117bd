"""Finds the commits that are changes: merged PRs and direct pushes, not merges between branches."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from snowpr.forges.messages import Message, MessageReader
from snowpr.git.repository import Commit, History
from snowpr.mining.window import Window
from snowpr.records.change import Origin
from snowpr.records.pull import Pull

# Commit dates can run backwards. The walk stops after this many old commits in a row.
_SLACK = 200


@dataclass(frozen=True)
class Landing:
    """The commit with which a change landed on the branch."""

    commit: Commit
    message: Message
    inner: tuple[Commit, ...] = ()
    """For a merge, the commits that it brought, oldest first."""
    base: str | None = None
    """It is set only where the base is not the commit's first parent, as after a rebase merge."""
    pull: Pull | None = None

    def origin(self, reader: MessageReader) -> Origin:
        # An inner commit may lend its subject. Its body tends to explain the fix.
        subjects = (reader.read(commit.message).title for commit in self.inner)
        return Origin(
            pr=self.message.pr,
            commit=self.commit.oid,
            base=self.base or self.commit.parents[0],
            merged_at=self.commit.date,
            title=self.message.title or next(filter(None, subjects), ""),
            text=self.message.text,
            labels=self.pull.labels if self.pull else (),
            issues=(self.pull.issues or ()) if self.pull else (),
        )


@dataclass(frozen=True)
class Walk:
    """The landings that one walk of the history found."""

    in_window: list[Landing]
    """Those in the window, oldest first."""
    seen: list[Landing]
    """Also those after the window, which may revert it."""
    reached_the_start: bool
    """Whether the history ended before the window did."""


def walk(
    history: History, tip: str, window: Window, reader: MessageReader, merged: Container[str]
) -> Walk:
    """Walks back from `tip` until the window is covered. The forge knows `merged` to be PRs."""
    since = window.since.timestamp() if window.since else 0
    depth = (window.count or 0) + 2 * _SLACK
    mainline: list[tuple[str, int]] = []
    while True:
        last = mainline.pop()[0] if mainline else tip
        mainline += history.mainline(last, depth - len(mainline))
        is_whole = len(mainline) < depth
        recent = (index for index, (_, seconds) in enumerate(mainline) if seconds >= since)
        oldest = max(recent, default=-1)
        # Some commits before the window are read too, to name the newest change of an empty one.
        end = oldest + 1 + _SLACK
        covered = is_whole or end < len(mainline)
        if covered or window.count:
            reaches_root = is_whole and end >= len(mainline)
            start = None if reaches_root else mainline[min(end, len(mainline) - 1)][0]
            graph = {commit.oid: commit for commit in history.between(start, tip)}
            seen = find_landings(graph, tip, reader, merged)
            seen.sort(key=lambda landing: landing.commit.date)
            in_window = select_window(seen, window)
            if (full := len(in_window) == window.count) or covered:
                return Walk(in_window, seen, not full and is_whole and oldest == len(mainline) - 1)
        depth *= 4


def select_window(seen: Sequence[Landing], window: Window) -> list[Landing]:
    in_window = [landing for landing in seen if window.contains(landing.commit.date)]
    return in_window[-window.count :] if window.count else in_window


def find_landings(
    graph: Mapping[str, Commit], tip: str, reader: MessageReader, merged: Container[str]
) -> list[Landing]:
    """Returns the landings in a graph of commits.

    First parents are visited first, so what is then found behind a merge's other parents is what it
    brought. That is read as a branch of its own. If it holds PRs, they are the changes. If not, the
    merge is.
    """
    result: list[Landing] = []
    visited: set[str] = set()
    marks: dict[str, int] = {}
    steps = [("enter", tip)]
    while steps:
        step, oid = steps.pop()
        if step == "enter":
            if oid in graph and oid not in visited:
                visited.add(oid)
                parents = [("enter", parent) for parent in graph[oid].parents]
                steps += [("leave", oid), *parents[:0:-1], ("mark", oid), *parents[:1]]
        elif step == "mark":
            marks[oid] = len(result)
        else:
            commit, brought = graph[oid], result[marks[oid] :]
            message = reader.read(commit.message)
            if len(commit.parents) < 2:
                result.append(Landing(commit, message))
            elif brought and not _brings_prs(commit, message, brought, reader, merged):
                inner = tuple(chain(*((*landing.inner, landing.commit) for landing in brought)))
                result[marks[oid] :] = [Landing(commit, message, inner)]
    # A root commit is no change, and where a shallow clone ends, commits look like roots.
    return [landing for landing in result if landing.commit.parents]


def _brings_prs(
    merge: Commit,
    message: Message,
    brought: Sequence[Landing],
    reader: MessageReader,
    merged: Container[str],
) -> bool:
    """Returns whether a merge brought several changes, rather than being one change itself."""
    numbered = [
        landing
        for landing in brought
        if landing.message.pr not in (None, message.pr) or landing.commit.oid in merged
    ]
    if any(landing.inner for landing in numbered):
        return True
    if message.pr is None and reader.is_a_sync(merge.message):
        return True
    if reader.merges_a_branch(merge.message):
        # A PR from a fork's own main branch looks like this too, and may have pulled on the way.
        has_merges = any(len(landing.commit.parents) != 1 for landing in brought)
        return bool(numbered) or (has_merges and message.pr is None)
    # A plain commit that ends in (#N) may be a squashed PR, or may only name an issue.
    if any(
        landing.message.is_certain
        or landing.commit.committer in reader.forge_committers
        or landing.commit.oid in merged
        for landing in numbered
    ):
        return len(numbered) * 2 >= len(brought)
    return message.pr is None and len(numbered) == len(brought)

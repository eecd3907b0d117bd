"""Which commits are changes: merged PRs and direct pushes, but no merges between branches."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

from snowpr.forges import Forges, Message
from snowpr.git.repository import Commit, History
from snowpr.mining.window import Window
from snowpr.records.change import Origin
from snowpr.records.pull import Pull

# Commit dates can run backwards. The walk stops after this many old commits in a row.
_SLACK = 200


@dataclass(frozen=True)
class Landing:
    """The commit with which a change arrived."""

    commit: Commit
    message: Message
    inner: tuple[Commit, ...] = ()
    """For a merge, the commits that it brought, oldest first."""
    base: str | None = None
    """Where it is not the commit's first parent, as after a rebase merge."""
    pull: Pull | None = None

    def origin(self, forges: Forges) -> Origin:
        # An inner commit may lend its subject. Its body tends to explain the fix.
        subjects = (forges.read(commit.message).title for commit in self.inner)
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
    chosen: list[Landing]
    """Those in the window, oldest first."""
    seen: list[Landing]
    """Also those after the window, which may revert it."""
    reached_the_start: bool
    """Whether the history ended before the window did."""


def walk(
    history: History, tip: str, window: Window, forges: Forges, merged: Container[str]
) -> Walk:
    """`merged` has the commits that the forge knows to be PRs."""
    since = window.since.timestamp() if window.since else 0
    depth = (window.count or 0) + 2 * _SLACK
    line: list[tuple[str, int]] = []
    while True:
        last = line.pop()[0] if line else tip
        line += history.mainline(last, depth - len(line))
        whole = len(line) < depth
        oldest = max((n for n, (_, seconds) in enumerate(line) if seconds >= since), default=-1)
        # Some commits before the window are read too, to name the newest change of an empty one.
        end = oldest + 1 + _SLACK
        covered = whole or end < len(line)
        if covered or window.count:
            start = None if whole and end >= len(line) else line[min(end, len(line) - 1)][0]
            graph = {one.oid: one for one in history.between(start, tip)}
            seen = landings(graph, tip, forges, merged)
            seen.sort(key=lambda landing: landing.commit.date)
            chosen = choose(seen, window)
            if (full := len(chosen) == window.count) or covered:
                return Walk(chosen, seen, not full and whole and oldest == len(line) - 1)
        depth *= 4


def choose(seen: Sequence[Landing], window: Window) -> list[Landing]:
    chosen = [landing for landing in seen if window.holds(landing.commit.date)]
    return chosen[-window.count :] if window.count else chosen


def landings(
    graph: Mapping[str, Commit], tip: str, forges: Forges, merged: Container[str]
) -> list[Landing]:
    """Visits first parents first, so what a merge then finds behind its others is what it brought.

    That is read as a branch of its own. If it holds PRs they are the changes; if not, the merge is.
    """
    found: list[Landing] = []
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
            marks[oid] = len(found)
        else:
            commit, brought = graph[oid], found[marks[oid] :]
            message = forges.read(commit.message)
            if len(commit.parents) < 2:
                found.append(Landing(commit, message))
            elif brought and not _brings_prs(commit, message, brought, forges, merged):
                inner = tuple(one for each in brought for one in (*each.inner, each.commit))
                found[marks[oid] :] = [Landing(commit, message, inner)]
    # A root commit is no change, and where a shallow clone ends, commits look like roots.
    return [landing for landing in found if landing.commit.parents]


def _brings_prs(
    merge: Commit,
    message: Message,
    brought: Sequence[Landing],
    forges: Forges,
    merged: Container[str],
) -> bool:
    numbered = [
        one
        for one in brought
        if one.message.pr not in (None, message.pr) or one.commit.oid in merged
    ]
    if any(one.inner for one in numbered):
        return True
    if message.pr is None and forges.is_a_sync(merge.message):
        return True
    if forges.merges_a_branch(merge.message):
        # A PR from a fork's own main branch looks like this too, and may have pulled on the way.
        has_merges = any(len(one.commit.parents) != 1 for one in brought)
        return bool(numbered) or (has_merges and message.pr is None)
    # A plain commit that ends in (#N) may be a squashed PR, or may only name an issue.
    if any(
        one.message.is_certain
        or one.commit.committer in forges.committers
        or one.commit.oid in merged
        for one in numbered
    ):
        return len(numbered) * 2 >= len(brought)
    return message.pr is None and len(numbered) == len(brought)

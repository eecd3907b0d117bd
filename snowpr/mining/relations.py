"""The rules that judge a change by the others: revert, later reverted and duplicate."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from snowpr.git.diffs import line_edits
from snowpr.git.repository import History
from snowpr.mining.landings import Landing
from snowpr.mining.rules import Revert
from snowpr.records.base import digest
from snowpr.records.change import Change, Drop


@dataclass(frozen=True)
class Patch:
    """Digests of the lines that a change edits, wherever in their files they stand."""

    does: str
    undoes: str


def relate(
    changes: Sequence[Change], seen: Sequence[Landing], history: History, rules: Revert
) -> list[Change]:
    """`changes` are all that are mined, oldest first. `seen` may reach past them."""
    drops: dict[str, Drop] = {}
    for commit, drop in _by_message(changes, seen, rules):
        drops.setdefault(commit, drop)
    same_files: defaultdict[tuple[str, ...], list[Change]] = defaultdict(list)
    for change in changes:
        same_files[tuple(edit.path for edit in change.edits)].append(change)
    # Lines are compared only where that can cost a candidate: it is as dear as a full diff.
    for group in same_files.values():
        if len(group) > 1 and any(change.own_drop is None for change in group):
            _by_content(group, history, drops)

    walked = {landing.commit.oid for landing in seen}
    return [
        change.replace(history_drop=drops.get(commit) or _kept(change, commit in walked))
        for change in changes
        for commit in [change.origin.commit]
    ]


def _kept(change: Change, walked: bool) -> Drop | None:
    """What an earlier walk learned from messages still holds where this one did not go."""
    drop = change.history_drop
    return drop if drop and not walked and drop.rule != "duplicate" else None


def _by_message(
    changes: Sequence[Change], seen: Sequence[Landing], rules: Revert
) -> Iterator[tuple[str, Drop]]:
    # Commits by each name under which a later message may refer to them.
    named: dict[str, str] = {}

    def learn(commit: str, pr: int | None, title: str, inner: Sequence[str] = ()) -> None:
        named.update({f"commit {oid[:7]}": commit for oid in (commit, *inner)})
        named.update({f"pr {pr}": commit, f"title {title}": commit})

    walked = {landing.commit.oid for landing in seen}
    for origin in (change.origin for change in changes if change.origin.commit not in walked):
        learn(origin.commit, origin.pr, origin.title)
    for landing in seen:
        commit, title = landing.commit, landing.message.title
        own = _targets(title, landing.message.text, rules)
        inner = [_targets(*_split(one.message), rules) for one in landing.inner]
        # A PR that reverts one of its own commits along the way is no revert.
        if own is not None or (inner and None not in inner):
            yield (
                commit.oid,
                Drop(rule="revert", evidence=f"Its message makes it a revert: {title}"),
            )
            names = [name for targets in (own, *inner) for name in targets or ()]
            exact = [name for name in names if name in named and not name.startswith("title")]
            for name in exact or [name for name in names if name in named]:
                evidence = f"Commit {commit.oid[:12]} reverts it: {title}"
                yield named[name], Drop(rule="later-reverted", evidence=evidence)
        learn(commit.oid, landing.message.pr, title, [one.oid for one in landing.inner])


def _split(message: str) -> tuple[str, str]:
    title, _, text = message.partition("\n")
    return title, text


def _targets(title: str, text: str, rules: Revert) -> list[str] | None:
    """What a message says it reverts, or None if it is no revert."""
    # A squash lists its inner commits, and a revert among them is not the PR's own.
    message = f"{title}\n{text}".partition("\n* ")[0]
    matches = [match for pattern in rules.titles if (match := pattern.search(title))]
    matches += [match for pattern in rules.targets for match in pattern.finditer(message)]
    if not matches:
        return None
    return [
        f"{kind} {value[:7] if kind == 'commit' else value}"
        for match in matches
        for kind, value in match.groupdict().items()
        if value
    ]


def _by_content(group: Sequence[Change], history: History, drops: dict[str, Drop]) -> None:
    standing: dict[str, Change] = {}
    for change in group:
        if (patch := _patch(change, history)) is None:
            continue
        commit = change.origin.commit
        if undone := standing.pop(patch.undoes, None):
            evidence = f"It exactly undoes {undone.id}."
            drops.setdefault(commit, Drop(rule="revert", evidence=evidence))
            evidence = f"{change.id} exactly undoes it."
            drops.setdefault(undone.origin.commit, Drop(rule="later-reverted", evidence=evidence))
        elif (first := standing.get(patch.does)) and first.origin.commit not in drops:
            evidence = f"It makes the same edits to source and tests as {first.id}."
            drops.setdefault(commit, Drop(rule="duplicate", evidence=evidence))
        else:
            standing[patch.does] = change


def _patch(change: Change, history: History) -> Patch | None:
    oids = {entry.oid for edit in change.edits for entry in edit.entries}
    history.fetch_blobs(oids)
    blobs = history.store.blobs(oids)
    if len(blobs) < len(oids):
        return None
    sides = []
    for edit in change.edits:
        lines = line_edits(*(blobs[one.oid] if one else b"" for one in (edit.old, edit.new)))
        # Where a diff puts blank lines depends on what surrounds the edit.
        sides.append([sorted(filter(bytes.strip, side)) for side in (lines.removed, lines.added)])
    return Patch(does=digest(sides), undoes=digest([side[::-1] for side in sides]))

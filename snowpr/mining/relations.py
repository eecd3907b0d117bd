"""The rules that judge a change by the others: revert, later reverted and duplicate."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from snowpr.git.diffs import line_edits
from snowpr.git.repository import History
from snowpr.languages.layout import Layout
from snowpr.mining.diff import Diff
from snowpr.mining.landings import Landing
from snowpr.mining.rules import Revert, Rules
from snowpr.records.base import digest
from snowpr.records.change import Change, Drop, Edit, Patch

_BATCH = 40


def relate(
    changes: Sequence[Change],
    seen: Sequence[Landing],
    history: History,
    layout: Layout,
    rules: Rules,
) -> list[Change]:
    """`changes` are all that are mined, oldest first. `seen` may reach past them."""
    drops: dict[str, Drop] = {}
    changes = _with_patches(changes, history, layout)
    walked = {landing.commit.oid for landing in seen}
    for commit, drop in chain(
        _rewritten(changes, walked, history),
        _by_message(changes, seen, rules.revert),
        _by_content(changes, drops),
    ):
        if drop.rule not in rules.disabled:
            drops.setdefault(commit, drop)

    related = []
    for change in changes:
        commit = change.origin.commit
        found = drops.get(commit) or _kept(change, commit in walked)
        is_same = change.related and found == change.history_drop
        related.append(change if is_same else change.replace(history_drop=found, related=True))
    return related


def _kept(change: Change, walked: bool) -> Drop | None:
    """What an earlier walk learned from messages still holds where this one did not go."""
    drop = change.history_drop
    return drop if drop and not walked and drop.rule in ("revert", "later-reverted") else None


def _rewritten(
    changes: Sequence[Change], walked: set[str], history: History
) -> Iterator[tuple[str, Drop]]:
    evidence = "No branch or tag holds its commit any more."
    for commit in history.unreachable({one.origin.commit for one in changes} - walked):
        yield commit, Drop(rule="rewritten", evidence=evidence)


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
    adding = {change.origin.commit for change in changes if change.cases.added}
    for landing in seen:
        commit, title = landing.commit, landing.message.title
        own = _targets(title, landing.message.text, rules)
        if own is None and (loose := _loosely_named(title, rules)):
            own = loose if commit.oid not in adding or loose[0] in named else None
        inner = [_targets(*_split(one.message), rules) for one in landing.inner]
        # A PR that reverts one of its own commits along the way is no revert.
        if own is not None or (inner and None not in inner):
            yield (
                commit.oid,
                Drop(rule="revert", evidence=f"Its message makes it a revert: {title}"),
            )
            names = [name for targets in (own, *inner) for name in targets or ()]
            exact = [name for name in names if not name.startswith("title")]
            for name in filter(named.__contains__, exact or names):
                evidence = f"Commit {commit.oid[:12]} reverts it: {title}"
                yield named[name], Drop(rule="later-reverted", evidence=evidence)
        learn(commit.oid, landing.message.pr, title, [one.oid for one in landing.inner])


def _loosely_named(title: str, rules: Revert) -> list[str]:
    return [f"title {match['title']}" for one in rules.loose_titles if (match := one.search(title))]


def _split(message: str) -> tuple[str, str]:
    title, _, text = message.partition("\n")
    return title, text


def _targets(title: str, text: str, rules: Revert) -> list[str] | None:
    """What a message says it reverts, or None if it is no revert."""
    # A squash lists its inner commits, and a revert among them is not the PR's own.
    message = f"{title}\n{text}".partition("\n* ")[0]
    if not any(map(message.lower().__contains__, rules.words)):
        return None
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


def _by_content(changes: Sequence[Change], drops: Mapping[str, Drop]) -> Iterator[tuple[str, Drop]]:
    standing: dict[str, Change] = {}
    for change in changes:
        if (patch := change.patch) is None:
            continue
        commit = change.origin.commit
        undone = standing.pop(patch.undoes, None)
        # What undoes a revert lands a change again.
        if undone and not _is_revert(drops.get(undone.origin.commit)):
            yield commit, Drop(rule="revert", evidence=f"It exactly undoes {undone.id}.")
            evidence = f"{change.id} exactly undoes it."
            yield undone.origin.commit, Drop(rule="later-reverted", evidence=evidence)
        elif (first := standing.get(patch.does)) and first.origin.commit not in drops:
            evidence = f"It makes the same edits to source and tests as {first.id}."
            yield commit, Drop(rule="duplicate", evidence=evidence)
        else:
            standing[patch.does] = change


def _is_revert(drop: Drop | None) -> bool:
    return drop is not None and drop.rule == "revert"


def _with_patches(changes: Sequence[Change], history: History, layout: Layout) -> list[Change]:
    """Lines are compared only where that can cost a candidate: it is as dear as a full diff."""
    counts = Counter(change.fingerprint for change in changes)
    suspect = {
        one.fingerprint for one in changes if not one.own_drop and counts[one.fingerprint] > 1
    }
    due = [one.origin for one in changes if one.fingerprint in suspect and one.patch is None]
    patches: dict[str, Patch | None] = {}
    for start in range(0, len(due), _BATCH):
        found = history.edits([(one.commit, one.base) for one in due[start : start + _BATCH]])
        counted = {commit: Diff.of(edits, layout).counted for commit, edits in found.items()}
        oids = {entry.oid for edits in counted.values() for edit in edits for entry in edit.entries}
        history.fetch_blobs(oids)
        blobs = history.store.blobs(oids)
        patches |= {commit: _patch(edits, blobs) for commit, edits in counted.items()}
    return [
        one.replace(patch=patches[one.origin.commit]) if one.origin.commit in patches else one
        for one in changes
    ]


def _patch(edits: Sequence[Edit], blobs: Mapping[str, bytes]) -> Patch | None:
    if any(entry.oid not in blobs for edit in edits for entry in edit.entries):
        return None
    paths, sides = [edit.path for edit in edits], []
    for edit in edits:
        lines = line_edits(*(blobs[one.oid] if one else b"" for one in (edit.old, edit.new)))
        # Where a diff puts blank lines depends on what surrounds the edit.
        sides.append([sorted(filter(bytes.strip, side)) for side in (lines.removed, lines.added)])
    undone = [side[::-1] for side in sides]
    return Patch(does=digest(paths, sides)[:24], undoes=digest(paths, undone)[:24])

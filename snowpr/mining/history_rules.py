"""The rules that compare a change with the others: revert, later reverted and duplicate."""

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


def apply_history_rules(
    changes: Sequence[Change],
    seen: Sequence[Landing],
    history: History,
    layout: Layout,
    rules: Rules,
) -> list[Change]:
    """Sets each change's `history_drop`. `changes` are oldest first, and `seen` may be newer."""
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
        outcome = drops.get(commit) or _earlier_drop(change, commit in walked)
        is_same = change.related and outcome == change.history_drop
        related.append(change if is_same else change.replace(history_drop=outcome, related=True))
    return related


def _earlier_drop(change: Change, walked: bool) -> Drop | None:
    """Returns a drop that an earlier walk learned from messages, if this walk did not go there."""
    drop = change.history_drop
    return drop if drop and not walked and drop.rule in ("revert", "later-reverted") else None


def _rewritten(
    changes: Sequence[Change], walked: set[str], history: History
) -> Iterator[tuple[str, Drop]]:
    evidence = "No branch or tag holds its commit any more."
    for commit in history.unreachable({change.origin.commit for change in changes} - walked):
        yield commit, Drop(rule="rewritten", evidence=evidence)


def _by_message(
    changes: Sequence[Change], seen: Sequence[Landing], rules: Revert
) -> Iterator[tuple[str, Drop]]:
    # Commits by each name under which a later message may refer to them.
    by_name: dict[str, str] = {}

    def learn(commit: str, pr: int | None, title: str, inner: Sequence[str] = ()) -> None:
        by_name.update({f"commit {oid[:7]}": commit for oid in (commit, *inner)})
        by_name.update({f"pr {pr}": commit, f"title {title}": commit})

    walked = {landing.commit.oid for landing in seen}
    for origin in (change.origin for change in changes if change.origin.commit not in walked):
        learn(origin.commit, origin.pr, origin.title)
    adds_cases = {change.origin.commit for change in changes if change.cases.added}
    for landing in seen:
        commit, title = landing.commit, landing.message.title
        reverted = _revert_targets(title, landing.message.text, rules)
        if reverted is None and (loose := _loose_revert_targets(title, rules)):
            reverted = loose if commit.oid not in adds_cases or loose[0] in by_name else None
        inner = [_revert_targets(*_split(part.message), rules) for part in landing.inner]
        # A PR that reverts one of its own commits along the way is no revert.
        if reverted is not None or (inner and None not in inner):
            evidence = f"Its message makes it a revert: {title}"
            yield commit.oid, Drop(rule="revert", evidence=evidence)
            names = [name for targets in (reverted, *inner) for name in targets or ()]
            exact = [name for name in names if not name.startswith("title")]
            for name in filter(by_name.__contains__, exact or names):
                evidence = f"Commit {commit.oid[:12]} reverts it: {title}"
                yield by_name[name], Drop(rule="later-reverted", evidence=evidence)
        learn(commit.oid, landing.message.pr, title, [part.oid for part in landing.inner])


def _loose_revert_targets(title: str, rules: Revert) -> list[str]:
    matches = (pattern.search(title) for pattern in rules.loose_titles)
    return [f"title {match['title']}" for match in matches if match]


def _split(message: str) -> tuple[str, str]:
    title, _, text = message.partition("\n")
    return title, text


def _revert_targets(title: str, text: str, rules: Revert) -> list[str] | None:
    """Returns what a message says that it reverts, or None if it is no revert."""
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
    by_patch: dict[str, Change] = {}
    for change in changes:
        if (patch := change.patch) is None:
            continue
        commit = change.origin.commit
        undone = by_patch.pop(patch.undoes, None)
        # What undoes a revert lands a change again.
        if undone and not _is_revert(drops.get(undone.origin.commit)):
            yield commit, Drop(rule="revert", evidence=f"It exactly undoes {undone.id}.")
            evidence = f"{change.id} exactly undoes it."
            yield undone.origin.commit, Drop(rule="later-reverted", evidence=evidence)
        elif (first := by_patch.get(patch.does)) and first.origin.commit not in drops:
            evidence = f"It makes the same edits to source and tests as {first.id}."
            yield commit, Drop(rule="duplicate", evidence=evidence)
        else:
            by_patch[patch.does] = change


def _is_revert(drop: Drop | None) -> bool:
    return drop is not None and drop.rule == "revert"


def _with_patches(changes: Sequence[Change], history: History, layout: Layout) -> list[Change]:
    """Adds a patch where a candidate's fingerprint repeats. Each costs a full diff."""
    counts = Counter(change.fingerprint for change in changes)
    repeated = {change.fingerprint for change in changes if not change.own_drop}
    repeated = {fingerprint for fingerprint in repeated if counts[fingerprint] > 1}
    suspects = (change for change in changes if change.fingerprint in repeated)
    due = [(change.origin.commit, change.origin.base) for change in suspects if not change.patch]
    patches: dict[str, Patch | None] = {}
    for start in range(0, len(due), _BATCH):
        batch = history.edits(due[start : start + _BATCH])
        diffs = {commit: Diff.of(batch[commit], layout).source_and_tests for commit in batch}
        oids = {entry.oid for edits in diffs.values() for edit in edits for entry in edit.entries}
        history.fetch_blobs(oids)
        blobs = history.store.blobs(oids)
        patches |= {commit: _patch(edits, blobs) for commit, edits in diffs.items()}
    return [
        change.replace(patch=patches[change.origin.commit])
        if change.origin.commit in patches
        else change
        for change in changes
    ]


def _patch(edits: Sequence[Edit], blobs: Mapping[str, bytes]) -> Patch | None:
    if any(entry.oid not in blobs for edit in edits for entry in edit.entries):
        return None
    paths, sides = [edit.path for edit in edits], []
    for edit in edits:
        lines = line_edits(*(blobs[entry.oid] if entry else b"" for entry in (edit.old, edit.new)))
        # Where a diff puts blank lines depends on what surrounds the edit.
        sides.append([sorted(filter(bytes.strip, side)) for side in (lines.removed, lines.added)])
    undone = [side[::-1] for side in sides]
    return Patch(does=digest(paths, sides)[:24], undoes=digest(paths, undone)[:24])

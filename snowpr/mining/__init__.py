"""Mining: from a history to changes, each a candidate or dropped with its reason."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from snowpr.benchmark import Benchmark
from snowpr.errors import InputError
from snowpr.forges import Forges
from snowpr.languages.layout import Layout
from snowpr.mining.landings import Walk, walk
from snowpr.mining.relations import relate
from snowpr.mining.rules import Diff, Rules, by_content, by_paths, by_sizes
from snowpr.mining.window import Window
from snowpr.progress import Progress, silent
from snowpr.records.base import digest
from snowpr.records.change import CaseEdits, Change, Drop, Edit, Origin

_BATCH = 50
_SAVE_EVERY_SECONDS = 5
_UNSHALLOW = "Run `git fetch --unshallow` to get the rest of the history."


@dataclass(frozen=True)
class Mined:
    changes: list[Change]
    """Those in the window, newest first."""
    new: int
    notes: list[str]

    @property
    def candidates(self) -> list[Change]:
        return [change for change in self.changes if not change.drop]


def mine(benchmark: Benchmark, window: Window | None = None, progress: Progress = silent) -> Mined:
    """Adds the window's changes to those that were mined before."""
    window = window or Window()
    history = benchmark.history
    tip = history.resolve(window.branch or benchmark.config.mining.branch or "HEAD")
    forges = Forges.load(benchmark.data)
    found = walk(history, tip, window, forges)
    notes = _notes(found, benchmark.repository.shallow)
    miner = Miner(benchmark, benchmark.layout(tip))

    with benchmark.changes.lock():
        stored = benchmark.changes.all()
        known = {change.origin.commit: change for change in reversed(stored)}
        due = [one for one in found.chosen if not miner.has_judged(known.get(one.commit.oid))]
        taken = {change.id for change in stored}
        saved_at = time.monotonic()
        with progress("Mining", len(due)) as advance:
            for start in range(0, len(due), _BATCH):
                origins = [landing.origin(forges) for landing in due[start : start + _BATCH]]
                for change in miner.judge(origins):
                    earlier = known.get(change.origin.commit)
                    change_id = earlier.id if earlier else _id(benchmark, change.origin, taken)
                    taken.add(change_id)
                    known[change.origin.commit] = change.replace(id=change_id)
                    advance("")
                if time.monotonic() - saved_at > _SAVE_EVERY_SECONDS:
                    benchmark.changes.save(reversed(known.values()))
                    saved_at = time.monotonic()
        oldest_first = sorted(known.values(), key=lambda change: change.origin.merged_at)
        changes = relate(oldest_first, found.seen, history, miner.rules.revert)[::-1]
        benchmark.changes.save(changes)

    chosen = {landing.commit.oid for landing in found.chosen}
    in_window = [change for change in changes if change.origin.commit in chosen]
    return Mined(in_window, len(changes) - len(stored), notes)


class Miner:
    """Judges changes a batch at a time, so that git is started a few times for each batch."""

    def __init__(self, benchmark: Benchmark, layout: Layout) -> None:
        self.rules = Rules.load(benchmark.data)
        self._history = benchmark.history
        self._layout = layout
        self._settings = digest(
            benchmark.data.digest("mining"), benchmark.config.paths, layout.sides
        )[:16]

    def has_judged(self, change: Change | None) -> bool:
        if change is None or change.settings != self._settings:
            return False
        return not (change.own_drop and change.own_drop.rule == "unreadable")

    def judge(self, origins: Sequence[Origin]) -> Iterator[Change]:
        edits = self._history.edits([(origin.commit, origin.base) for origin in origins])
        diffs = {commit: Diff.of(found, self._layout) for commit, found in edits.items()}
        shortlist = [diff for diff in diffs.values() if not by_paths(diff, self.rules)]
        oids = {entry.oid for diff in shortlist for _, entry in diff.blobs}
        self._history.fetch_blobs(oids)
        sizes = self._history.store.sizes(oids)

        for origin in origins:
            change = Change(id="", origin=origin, settings=self._settings)
            if (diff := diffs.get(origin.commit)) is None:
                evidence = "git cannot read its tree or its base's. `git fsck` says more."
                yield change.replace(own_drop=Drop(rule="unreadable", evidence=evidence))
                continue
            cases = CaseEdits()
            counted: tuple[Edit, ...] = ()
            if not (drop := by_paths(diff, self.rules) or by_sizes(diff, sizes, self.rules)):
                counted = (*diff.source, *diff.tests)
                blobs = self._history.store.blobs(e.oid for one in counted for e in one.entries)
                cases, drop = by_content(diff, blobs, self._layout, self.rules)
            yield change.replace(
                area=_area(diff.source),
                edits=counted,
                source_files=len(diff.source),
                cases=cases,
                own_drop=drop,
            )


def _id(benchmark: Benchmark, origin: Origin, taken: set[str]) -> str:
    name = benchmark.identity.name
    if origin.pr is not None and f"{name}-{origin.pr}" not in taken:
        return f"{name}-{origin.pr}"
    # Not the commit's hash: an agent sees the id, and could look the commit up.
    return f"{name}-{digest(name, origin.commit)[:12]}"


def _area(source: Sequence[Edit]) -> str:
    """The top folders that hold most of the fix."""
    folders = Counter("/".join(PurePosixPath(edit.path).parts[:-1][:2]) for edit in source)
    return folders.most_common(1)[0][0] if folders else ""


def _notes(found: Walk, shallow: bool) -> list[str]:
    if shallow and not found.seen:
        raise InputError("This is a shallow clone, too short to hold a change.", _UNSHALLOW)
    notes = []
    if shallow and found.reached_the_start:
        notes.append(f"This is a shallow clone, and it ends inside the window. {_UNSHALLOW}")
    if not found.seen:
        notes.append("The history has no change yet: a root commit is none.")
    elif not found.chosen:
        newest = found.seen[-1].commit.date
        notes.append(f"No change is in this window. The newest is from {newest:%Y-%m-%d}.")
    return notes

"""Applies the rules that need only one change, on every core."""

import gc
import multiprocessing
import os
import signal
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from threading import Thread

from snowpr.benchmark.signs import signs_of
from snowpr.errors import MachineError
from snowpr.git.command import GitError
from snowpr.git.repository import History
from snowpr.grading.lookalikes import Lookalikes
from snowpr.languages import FileEdit
from snowpr.languages.layout import Layout
from snowpr.languages.usage import SourceFile
from snowpr.mining.diff import Blobs, Diff, UnreadableBlob
from snowpr.mining.rules import Rules, by_content, by_count, by_paths, by_sizes
from snowpr.mining.traits import ModuleMap
from snowpr.records.base import digest
from snowpr.records.change import Change, Drop, Edit, Origin

_SMALLEST_BATCH, _LARGEST_BATCH = 20, 700
_MAX_PREFETCHED_BYTES = 32_000_000


class Miner:
    """Turns origins into changes, each with its cases or the rule that drops it."""

    def __init__(
        self,
        history: History,
        layout: Layout,
        modules: ModuleMap,
        rules: Rules,
        settings: str,
        tip: str,
    ) -> None:
        self._history = history
        self._layout = layout
        self._modules = modules
        self._rules = rules
        self._settings = settings
        self._tip_lookalikes = self._lookalikes_at(tip)

    def mine_batch(self, origins: Sequence[Origin]) -> list[Change]:
        """Mines a batch of origins. The changes have no id yet."""
        # Newest first, since git packs an old tree as a delta from a newer one.
        edits = self._history.edits([(origin.commit, origin.base) for origin in reversed(origins)])
        diffs = {commit: Diff.of(edits[commit], self._layout) for commit in edits}
        with_tests = [
            diff
            for diff in diffs.values()
            if diff.may_hold_cases and not by_count(diff, self._rules)
        ]
        oids = {entry.oid for diff in with_tests for _, entry in diff.blobs}
        self._history.fetch_blobs(oids)
        sizes = self._history.store.sizes(oids)
        blobs = Blobs(self._history.store, sizes)
        fitting = (diff for diff in with_tests if not by_sizes(diff, sizes, self._rules))
        blobs.prefetch(
            (oid for diff in fitting for oid in diff.to_prefetch(sizes)), _MAX_PREFETCHED_BYTES
        )
        changes = [self._mine(o, diffs.get(o.commit), sizes, blobs) for o in origins]
        fixes = {
            c.origin.commit: [edit for edit in edits[c.origin.commit] if edit.path in c.source]
            for c in changes
            if not c.own_drop
        }
        entries = (entry for fix in fixes.values() for edit in fix for entry in edit.entries)
        blobs.prefetch((entry.oid for entry in entries), _MAX_PREFETCHED_BYTES)
        return [self._with_signs(c, fixes.get(c.origin.commit, ()), blobs) for c in changes]

    def _with_signs(self, change: Change, fix: Sequence[Edit], blobs: Blobs) -> Change:
        files = (
            FileEdit(
                edit.path, blobs.read(edit.path, edit.old), blobs.read(edit.path, edit.new), None
            )
            for edit in fix
        )
        # A file that cannot be read shows when the task is drafted.
        with suppress(GitError, UnreadableBlob):
            if fix:
                signs = signs_of(change.origin.title, files, change.cases, self._layout)
                return change.replace(signs=signs)
        return change

    def _mine(
        self, origin: Origin, diff: Diff | None, sizes: Mapping[str, int], blobs: Blobs
    ) -> Change:
        change = Change(id="", origin=origin, settings=self._settings)
        if diff is None:
            evidence = "git cannot read its tree or its base's. `git fsck` says more."
            return change.replace(own_drop=Drop(rule="unreadable", evidence=evidence))
        # Other kinds of task are made from dropped changes, and need to know where the fix is.
        change = self._with_fix(change, diff)
        if drop := by_count(diff, self._rules):
            return change.replace(own_drop=drop)
        if not diff.may_hold_cases:
            return change.replace(own_drop=by_paths(diff))
        if drop := by_sizes(diff, sizes, self._rules):
            return change.replace(own_drop=drop)
        # If something cannot be read, `by_content` reports it.
        with suppress(GitError, UnreadableBlob):
            if any(self._may_be_source(edit, diff, blobs) for edit in diff.tests):
                lookalikes = self._lookalikes_at(origin.commit).existing()
                diff = Diff.of(diff.edits, self._layout, lookalikes)
        diff, cases, drop = by_content(diff, blobs, self._layout, self._rules)
        fingerprint = _fingerprint(diff, sizes) if diff.source and diff.tests else ""
        change = change.replace(cases=cases, own_drop=drop, fingerprint=fingerprint)
        return self._with_fix(change, diff)

    def _with_fix(self, change: Change, diff: Diff) -> Change:
        return change.replace(
            source=tuple(edit.path for edit in diff.source),
            traits=self._modules.traits(diff, change.cases) if diff.source else None,
        )

    def _may_be_source(self, edit: Edit, diff: Diff, blobs: Blobs) -> bool:
        """Returns whether a test file may be production code. Being sure takes a search."""
        if not self._tip_lookalikes.may_be(edit.path):
            return False
        if language := self._layout.language(edit.path):
            content = blobs.read(edit.path, edit.entries[-1])
            return not SourceFile(edit.path, content, language).has_framework
        return not diff.source

    def _lookalikes_at(self, commit: str) -> Lookalikes:
        return Lookalikes(self._history.store.tree(commit), self._layout, self._history.fetch_blobs)


def _fingerprint(diff: Diff, sizes: Mapping[str, int]) -> str:
    """Returns a key that is equal for changes that may repeat or undo each other, from sizes."""
    growths = []
    for edit in diff.source_and_tests:
        old, new = (sizes[entry.oid] if entry else 0 for entry in (edit.old, edit.new))
        growths.append((edit.path, abs(new - old)))
    return digest(sorted(growths))[:16]


@contextmanager
def mine_in_batches(
    miner: Miner, origins: Sequence[Origin], jobs: int
) -> Iterator[Iterator[list[Change]]]:
    """Gives the changes in order, a batch at a time. It forks, since parsing holds the GIL."""
    batches = list(_batches(origins, jobs))
    if jobs == 1 or len(batches) < 2:
        yield map(miner.mine_batch, batches)
        return
    # Forked workers share the miner, and a script that calls us needs no guard around its code.
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _start_worker, (miner,))
    try:
        yield pool.map(_mine_in_worker, batches)
    except BrokenExecutor as error:
        raise MachineError(
            "A mining process was killed, perhaps for want of memory.",
            "Run the same command again: finished work is kept.",
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)
        # After Ctrl-C while the pool starts, nobody tells them to end, and Python waits for them.
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()


def _batches(origins: Sequence[Origin], jobs: int) -> Iterator[Sequence[Origin]]:
    """Yields large batches first, since git starts cold, then smaller ones to finish together."""
    while origins:
        size = min(max(len(origins) // (3 * jobs), _SMALLEST_BATCH), _LARGEST_BATCH)
        yield origins[:size]
        origins = origins[size:]


_worker_miner: list[Miner] = []


def _start_worker(miner: Miner) -> None:
    _worker_miner.append(miner)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Garbage collection of the parent's objects would only copy its memory.
    gc.freeze()
    Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """Ends this worker when its parent ends. After `kill -9` nothing else would."""
    if parent := multiprocessing.parent_process():
        wait([parent.sentinel])
        os._exit(1)


def _mine_in_worker(origins: Sequence[Origin]) -> list[Change]:
    return _worker_miner[0].mine_batch(origins)

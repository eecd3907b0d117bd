"""Judging changes, each by itself, on every core."""

import gc
import multiprocessing
import os
import signal
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from threading import Thread

from snowpr.errors import MachineError
from snowpr.git.command import GitError
from snowpr.git.repository import History
from snowpr.grading.lookalikes import Lookalikes
from snowpr.languages.layout import Layout
from snowpr.languages.usage import SourceFile
from snowpr.mining.diff import Blobs, Diff, Unreadable
from snowpr.mining.rules import Rules, by_content, by_count, by_paths, by_sizes
from snowpr.mining.traits import Modules
from snowpr.records.base import digest
from snowpr.records.change import Change, Drop, Edit, Origin

_SMALLEST_BATCH, _LARGEST_BATCH = 20, 700
_MOST_PREFETCHED_BYTES = 32_000_000


class Miner:
    def __init__(
        self,
        history: History,
        layout: Layout,
        modules: Modules,
        rules: Rules,
        settings: str,
        tip: str,
    ) -> None:
        self._history = history
        self._layout = layout
        self._modules = modules
        self._rules = rules
        self._settings = settings
        self._newest = self._lookalikes_at(tip)

    def judge(self, origins: Sequence[Origin]) -> list[Change]:
        """The changes have no id yet."""
        # Newest first, since git packs an old tree as a delta from a newer one.
        edits = self._history.edits([(one.commit, one.base) for one in reversed(origins)])
        diffs = {commit: Diff.of(found, self._layout) for commit, found in edits.items()}
        with_tests = [
            one for one in diffs.values() if one.may_hold_cases and not by_count(one, self._rules)
        ]
        oids = {entry.oid for diff in with_tests for _, entry in diff.blobs}
        self._history.fetch_blobs(oids)
        sizes = self._history.store.sizes(oids)
        blobs = Blobs(self._history.store, sizes)
        fitting = (diff for diff in with_tests if not by_sizes(diff, sizes, self._rules))
        blobs.prefetch(
            (oid for diff in fitting for oid in diff.needed(sizes)), _MOST_PREFETCHED_BYTES
        )
        return [self._judge(origin, diffs.get(origin.commit), sizes, blobs) for origin in origins]

    def _judge(
        self, origin: Origin, diff: Diff | None, sizes: Mapping[str, int], blobs: Blobs
    ) -> Change:
        change = Change(id="", origin=origin, settings=self._settings)
        if diff is None:
            evidence = "git cannot read its tree or its base's. `git fsck` says more."
            return change.replace(own_drop=Drop(rule="unreadable", evidence=evidence))
        if drop := by_count(diff, self._rules):
            return change.replace(own_drop=drop)
        if not diff.may_hold_cases:
            return change.replace(own_drop=by_paths(diff))
        if drop := by_sizes(diff, sizes, self._rules):
            return change.replace(own_drop=drop)
        # The rules say what cannot be read.
        with suppress(GitError, Unreadable):
            if any(self._is_doubtful(edit, diff, blobs) for edit in diff.tests):
                lookalikes = self._lookalikes_at(origin.commit).existing()
                diff = Diff.of(diff.edits, self._layout, lookalikes)
        diff, cases, drop = by_content(diff, blobs, self._layout, self._rules)
        return change.replace(
            cases=cases,
            own_drop=drop,
            fingerprint=_fingerprint(diff, sizes) if diff.source and diff.tests else "",
            source=() if drop else tuple(edit.path for edit in diff.source),
            traits=None if drop else self._modules.traits(diff, cases),
        )

    def _is_doubtful(self, edit: Edit, diff: Diff, blobs: Blobs) -> bool:
        """Whether it may be production code. To find out takes a search of the whole tree."""
        if not self._newest.may_be(edit.path):
            return False
        if language := self._layout.language(edit.path):
            content = blobs.read(edit.path, edit.entries[-1])
            return not SourceFile(edit.path, content, language).has_framework
        return not diff.source

    def _lookalikes_at(self, commit: str) -> Lookalikes:
        return Lookalikes(self._history.store.tree(commit), self._layout, self._history.fetch_blobs)


def _fingerprint(diff: Diff, sizes: Mapping[str, int]) -> str:
    """Equal for two changes that may repeat or undo each other. It needs no file's content."""
    growths = (
        (
            edit.path,
            abs(sum(sign * sizes[one.oid] for sign, one in ((-1, edit.old), (1, edit.new)) if one)),
        )
        for edit in diff.counted
    )
    return digest(sorted(growths))[:16]


@contextmanager
def judging(miner: Miner, origins: Sequence[Origin], jobs: int) -> Iterator[Iterator[list[Change]]]:
    """Gives the changes in order, a batch at a time. Parsing holds the GIL, so it forks."""
    batches = list(_batches(origins, jobs))
    if jobs == 1 or len(batches) < 2:
        yield map(miner.judge, batches)
        return
    # Forked workers share the miner, and a script that calls us needs no guard around its code.
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _adopt, (miner,))
    try:
        yield pool.map(_judge_batch, batches)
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
    """Large at first, as each git starts with a cold cache. Then smaller, to end together."""
    while origins:
        size = min(max(len(origins) // (3 * jobs), _SMALLEST_BATCH), _LARGEST_BATCH)
        yield origins[:size]
        origins = origins[size:]


_miners: list[Miner] = []


def _adopt(miner: Miner) -> None:
    _miners.append(miner)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Collecting what the parent made would only copy its memory.
    gc.freeze()
    Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    """After kill -9 nobody else would end this worker."""
    if parent := multiprocessing.parent_process():
        wait([parent.sentinel])
        os._exit(1)


def _judge_batch(origins: Sequence[Origin]) -> list[Change]:
    return _miners[0].judge(origins)

"""The stored changes, indexed by commit while mining adds to them."""

import time
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from functools import partial

from snowpr.benchmark import Benchmark
from snowpr.benchmark.machine import cores
from snowpr.forges.messages import MessageReader
from snowpr.languages.layout import Layout
from snowpr.mining.authors import AgentFinder
from snowpr.mining.landings import Landing
from snowpr.mining.miner import Miner, mine_in_batches
from snowpr.mining.rules import Rules
from snowpr.mining.traits import ModuleMap
from snowpr.progress import Progress
from snowpr.records.base import digest
from snowpr.records.change import Change, Drop, Origin
from snowpr.records.task import Task
from snowpr.storage.files import gc_paused

_SAVE_EVERY_SECONDS = 10


class ChangeIndex:
    """Adds and updates changes, and gives them ids. Hold the changes' lock while it is in use."""

    def __init__(self, benchmark: Benchmark, layout: Layout, reader: MessageReader) -> None:
        self._benchmark = benchmark
        self._reader = reader
        self._layout = layout
        self._agents = AgentFinder(benchmark.data)
        self.rules = Rules.load(benchmark.data, benchmark.config.mining)
        self.stored = benchmark.changes.all()
        self.changed = any(not change.related for change in self.stored)
        self._by_commit = {change.origin.commit: change for change in reversed(self.stored)}
        self._used_ids = {change.id for change in self.stored}
        data, paths = benchmark.data.digest("mining"), benchmark.config.paths
        forms = [form.pattern.pattern for form in reader.plugin_forms]
        self._settings = digest(
            data, paths, layout.sides, self.rules.too_large, self.rules.disabled, *forms
        )[:12]

    @property
    def oldest_first(self) -> list[Change]:
        return sorted(self._by_commit.values(), key=lambda change: change.origin.merged_at)

    def add(self, landings: Sequence[Landing], tip: str, progress: Progress) -> None:
        """Mines the landings that are new or stale. If it is stopped, it saves what is done."""
        due = []
        for landing in landings:
            earlier = self._by_commit.get(landing.commit.oid)
            if earlier is None or not self._is_current(earlier, landing):
                due.append(landing.origin(self._reader))
            elif landing.pull and (origin := landing.origin(self._reader)) != earlier.origin:
                self._put(earlier.replace(origin=origin))
        if not due:
            return
        history = self._benchmark.history
        modules = ModuleMap(history.paths(tip), self._layout)
        miner = Miner(history, self._layout, modules, self.rules, self._settings, tip)
        saved_at = time.monotonic()
        with (
            mine_in_batches(miner, due, cores()) as batches,
            progress("Mining", len(due)) as advance,
            gc_paused(),
        ):
            try:
                for batch in batches:
                    for change in batch:
                        self._put(change)
                        advance("")
                    if time.monotonic() - saved_at > _SAVE_EVERY_SECONDS:
                        self._save()
                        saved_at = time.monotonic()
            except (KeyboardInterrupt, BrokenExecutor):
                self._save()
                raise

    def note_agents(self, landings: Sequence[Landing]) -> None:
        """Notes which agents wrote each candidate, also in its task. That makes nothing due."""
        tasks = self._benchmark.tasks
        for landing in filter(self.passes_own_rules, landings):
            change, names = self._by_commit[landing.commit.oid], self._agents.written_by(landing)
            if names != change.written_by:
                self._by_commit[landing.commit.oid] = change.replace(written_by=names)
            task = tasks.get(change.id) if names or change.written_by else None
            if task and task.written_by != names:
                tasks.update(task.id, partial(Task.replace, written_by=names))

    def passes_own_rules(self, landing: Landing) -> bool:
        return self._by_commit[landing.commit.oid].own_drop is None

    def _save(self) -> None:
        self._benchmark.changes.save(reversed(self._by_commit.values()))

    def drop_rebased(self, parts: dict[str, int]) -> None:
        """Drops mined commits that prove to be part of one PR. They keep their ids."""
        for commit, pr in parts.items():
            drop = Drop(
                rule="part-of-pr", evidence=f"It is one of the rebased commits of PR #{pr}."
            )
            if (change := self._by_commit.get(commit)) and change.own_drop != drop:
                self._put(change.replace(own_drop=drop, fingerprint="", patch=None))

    def _is_current(self, change: Change, landing: Landing) -> bool:
        unreadable = change.own_drop and change.own_drop.rule == "unreadable"
        # What the forge said about a base stands until it says something else.
        same_base = landing.base in (None, change.origin.base)
        return change.settings == self._settings and same_base and not unreadable

    def _put(self, change: Change) -> None:
        earlier = self._by_commit.get(change.origin.commit)
        change_id = earlier.id if earlier else self._new_id(change.origin)
        self._used_ids.add(change_id)
        self._by_commit[change.origin.commit] = change.replace(id=change_id, related=False)
        self.changed = True

    def _new_id(self, origin: Origin) -> str:
        name = self._benchmark.identity.name
        if origin.pr is not None and f"{name}-{origin.pr}" not in self._used_ids:
            return f"{name}-{origin.pr}"
        # Not the commit's hash: an agent sees the id, and could look the commit up.
        return f"{name}-{digest(name, origin.commit)[:12]}"

"""Mining reads a history into changes. Each is a candidate, or is dropped with a reason."""

from dataclasses import dataclass
from functools import partial

from snowpr.benchmark import Benchmark
from snowpr.benchmark.areas import AreaMap
from snowpr.errors import InputError
from snowpr.forges.messages import MessageReader
from snowpr.forges.pulls import read_pulls
from snowpr.mining.duplicates import is_rewritten, without_duplicates
from snowpr.mining.history_rules import apply_history_rules
from snowpr.mining.index import ChangeIndex
from snowpr.mining.landings import Landing, Walk, select_window, walk
from snowpr.mining.pulls import PullSource, with_pulls
from snowpr.mining.scope import Scope
from snowpr.mining.window import Window
from snowpr.progress import SILENT, Progress
from snowpr.records.change import Change
from snowpr.storage.files import gc_paused

_UNSHALLOW = "Run `git fetch --unshallow` to get the rest of the history."


@dataclass(frozen=True)
class MiningResult:
    changes: list[Change]
    """The changes in the window, newest first."""
    new: int
    """How many changes were mined for the first time."""
    notes: list[str]

    @property
    def candidates(self) -> list[Change]:
        return [change for change in self.changes if not change.drop]


def mine(
    benchmark: Benchmark,
    window: Window | None = None,
    progress: Progress = SILENT,
    *,
    github: bool = False,
) -> MiningResult:
    """Adds the window's changes to those that were mined before."""
    window, config, history = window or Window(), benchmark.config, benchmark.history
    tip = history.resolve(window.branch or config.mining.branch or "HEAD")
    layout, reader = benchmark.layout(tip), MessageReader(benchmark.data)
    scope = Scope(window, config.mining, layout, AreaMap(config.areas, partial(history.text, tip)))
    pull_source = PullSource.of(benchmark, github, progress)

    def read_history() -> Walk:
        with gc_paused():
            return walk(history, tip, window, reader, read_pulls(benchmark.home.pulls).by_commit)

    def add_changes() -> tuple[list[Landing], list[Landing]]:
        seen, parts = with_pulls(walked.seen, read_pulls(benchmark.home.pulls))
        chosen = select_window(seen, window)
        index.add(chosen, tip, progress)
        index.drop_rebased(parts)
        return seen, chosen

    walked = read_history()
    notes = _notes(walked, benchmark.repository.shallow)
    with benchmark.changes.lock():
        index = ChangeIndex(benchmark, layout, reader)
        if pull_source:
            pull_source.list_pulls(walked.in_window)
            # A merge may now turn out to have brought several PRs.
            walked = read_history()
            pull_source.add_subjects(walked.in_window)
        seen, chosen = add_changes()
        if pull_source:
            # Each issue costs a request, so only candidates get theirs.
            pull_source.add_issues(
                landing.commit.oid for landing in chosen[::-1] if index.passes_own_rules(landing)
            )
            seen, chosen = add_changes()
            notes += pull_source.notes
        index.note_agents(chosen)
        changes = index.oldest_first
        # Only new changes, or commits after the window, can show a new revert.
        if index.changed or window.until or any(map(is_rewritten, changes)):
            changes = apply_history_rules(changes, seen, history, layout, index.rules)
            changes = without_duplicates(changes, benchmark, index.rules.disabled)
        changes = [scope.apply(change) for change in reversed(changes)]
        if changes != index.stored:
            benchmark.changes.save(changes)

    commits = {landing.commit.oid for landing in chosen}
    in_window = [change for change in changes if change.origin.commit in commits]
    return MiningResult(in_window, len(changes) - len(index.stored), notes)


def _notes(walked: Walk, shallow: bool) -> list[str]:
    if shallow and not walked.seen:
        raise InputError("This is a shallow clone, too short to hold a change.", _UNSHALLOW)
    notes = []
    if shallow and walked.reached_the_start:
        notes.append(f"This is a shallow clone, and it ends inside the window. {_UNSHALLOW}")
    if not walked.seen:
        notes.append("The history has no change yet: a root commit is none.")
    elif not walked.in_window:
        newest = walked.seen[-1].commit.date
        notes.append(f"No change is in this window. The newest is from {newest:%Y-%m-%d}.")
    return notes

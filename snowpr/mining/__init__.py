"""Mining: from a history to changes, each a candidate or dropped with its reason."""

from dataclasses import dataclass
from functools import partial

from snowpr.benchmark import Benchmark
from snowpr.benchmark.areas import Areas
from snowpr.errors import InputError
from snowpr.forges import Forges
from snowpr.forges.pulls import read_pulls
from snowpr.mining.landings import Landing, Walk, choose, walk
from snowpr.mining.ledger import Ledger
from snowpr.mining.pulls import GitHubSource, with_pulls
from snowpr.mining.relations import relate
from snowpr.mining.repeats import is_rewritten, without_repeats
from snowpr.mining.scope import Scope
from snowpr.mining.window import Window
from snowpr.progress import SILENT, Progress
from snowpr.records.change import Change
from snowpr.storage.files import bulk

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


def mine(
    benchmark: Benchmark,
    window: Window | None = None,
    progress: Progress = SILENT,
    *,
    github: bool = False,
) -> Mined:
    """Adds the window's changes to those that were mined before."""
    window, config, history = window or Window(), benchmark.config, benchmark.history
    tip = history.resolve(window.branch or config.mining.branch or "HEAD")
    layout, forges = benchmark.layout(tip), Forges.load(benchmark.data)
    scope = Scope(window, config.mining, layout, Areas(config.areas, partial(history.text, tip)))
    source = GitHubSource(benchmark, progress) if github or config.github.fetch else None

    def look() -> Walk:
        with bulk():
            return walk(history, tip, window, forges, read_pulls(benchmark.home.pulls).by_commit)

    def enter() -> tuple[list[Landing], list[Landing]]:
        seen, parts = with_pulls(found.seen, read_pulls(benchmark.home.pulls))
        chosen = choose(seen, window)
        ledger.enter(chosen, tip, forges, progress)
        ledger.join(parts)
        return seen, chosen

    found = look()
    notes = _notes(found, benchmark.repository.shallow)
    with benchmark.changes.lock():
        ledger = Ledger(benchmark, layout)
        if source:
            source.list_pulls(found.chosen)
            # A merge may now turn out to have brought several PRs.
            found = look()
            source.add_subjects(found.chosen)
        seen, chosen = enter()
        if source:
            # Each issue costs a request, so only candidates get theirs.
            source.add_issues(one.commit.oid for one in chosen[::-1] if ledger.is_fit(one))
            seen, chosen = enter()
            notes += source.notes
        changes = ledger.oldest_first
        # Only new changes, or a look past the window, can show a new revert.
        if ledger.changed or window.until or any(map(is_rewritten, changes)):
            changes = relate(changes, seen, history, layout, ledger.rules)
            changes = without_repeats(changes, benchmark, ledger.rules.disabled)
        changes = [scope.place(change) for change in reversed(changes)]
        if changes != ledger.stored:
            benchmark.changes.save(changes)

    commits = {landing.commit.oid for landing in chosen}
    in_window = [change for change in changes if change.origin.commit in commits]
    return Mined(in_window, len(changes) - len(ledger.stored), notes)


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

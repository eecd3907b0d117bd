"""Reads a change's text and diff from git, and fits them into a prompt."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from snowpr.benchmark import Benchmark
from snowpr.git.diffs import unified
from snowpr.llm.messages import Message, size_of_messages
from snowpr.llm.model import Conversation, context_too_small
from snowpr.llm.prompts import Prompt
from snowpr.prompt_context.excerpt import Excerpt, FileDiff, Side
from snowpr.prompt_context.fitting import clipped, fitted
from snowpr.records.change import Change, Edit, Origin
from snowpr.records.task import Task
from snowpr.storage.files import decode

_BATCH = 64
_MAX_FILE_BYTES = 2_000_000
_PREFETCHED_BYTES = 32_000_000
_CONTEXT_LINES: dict[Side, int] = {"fix": 8, "tests": 8, "other": 2}
# A new row of a table is far from the assertion that says what it demands.
_AROUND_HIDDEN_TESTS = 40
_SIDES: dict[str, Side] = {"source": "fix", "test": "tests"}
_MAX_TEXT_LENGTH = 8000
_MIN_ROOM = 1000


@dataclass(frozen=True)
class ChangeContext:
    """What a model is shown of one change: its PR's text, its cases and its diff."""

    origin: Origin | None
    excerpt: Excerpt
    is_readable: bool = True
    """False if the clone lacks some of the change's objects."""
    case_counts: Mapping[str, int] = field(default_factory=dict)
    """By the name of a test, how many new cases it expands to, if that is known."""

    def opening(self, prompt: Prompt, room: int, **values: object) -> tuple[list[Message], Excerpt]:
        """Returns the system and user messages, cut to `room` bytes, and the diff that they show.

        The system message is the same for every change, which suits the server's prefix cache.
        """
        system = Message(role="system", text=prompt.render("system", **values))
        room -= size_of_messages([system])
        share = max(room // 8, 0)
        cases = fitted([self._case_line(case) for case in self.excerpt.cases], share)
        text = clipped(_pull_request_text(self.origin), min(_MAX_TEXT_LENGTH, share))

        def message(excerpt: Excerpt) -> Message:
            change = {"told": text, "cases": cases, "is_cut": bool(excerpt.cut)}
            change |= {side: excerpt.text(side) for side in _CONTEXT_LINES}
            return Message(role="user", text=prompt.render("user", change=change, **values))

        if size_of_messages([user := message(shown := self.excerpt)]) > room:
            bare = shown.within(0)
            left = room - size_of_messages([message(bare)])
            if left < _MIN_ROOM:
                raise context_too_small()
            user = message(shown := shown.within(left + bare.size))
        return [system, user], shown

    def open(self, conversation: Conversation, room: int, **values: object) -> Excerpt:
        """Starts a conversation with the opening messages, and returns the diff that they show."""
        conversation.messages, shown = self.opening(conversation.model.prompt, room, **values)
        conversation.cut = shown.cut
        return shown

    def _case_line(self, case: str) -> str:
        number = self.case_counts.get(case, 1)
        return case if number == 1 else f"{case} (with {number:,} sets of parameters)"


def contexts_of_changes(benchmark: Benchmark, changes: Iterable[Change]) -> Iterator[ChangeContext]:
    """Yields the context of each change, with a few calls of git for a whole batch."""
    waiting, layout = iter(changes), benchmark.layout(benchmark.tip)
    while batch := list(islice(waiting, _BATCH)):
        edits = benchmark.history.edits(
            [(change.origin.commit, change.origin.base) for change in batch]
        )
        reader = _DiffReader(benchmark, [edit for group in edits.values() for edit in group])
        for change in batch:
            change_edits = edits.get(change.origin.commit, [])
            files = [
                reader.diff(edit, _SIDES.get(layout.role(edit.path), "other"))
                for edit in change_edits
            ]
            excerpt = Excerpt(files, list(map(str, change.cases.touched))).without_noise()
            yield ChangeContext(
                change.origin, excerpt, bool(change_edits) and all(map(reader.has, change_edits))
            )


def context_of_task(benchmark: Benchmark, task: Task) -> ChangeContext:
    """Returns the context of a task, from its stored trees."""
    store, trees = benchmark.store, task.trees
    layout = benchmark.layout_of(task)
    fix, tests = store.diff(trees.base, trees.solution), store.diff(trees.solution, trees.merged)
    reader = _DiffReader(benchmark, [*fix, *tests])
    files = [
        reader.diff(edit, "fix" if layout.role(edit.path) == "source" else "other") for edit in fix
    ]
    files += [reader.diff(edit, "tests", _AROUND_HIDDEN_TESTS) for edit in tests]
    cases = Counter(str(case.source) for case in task.cases.new)
    excerpt = Excerpt(files, list(cases)).without_noise()
    return ChangeContext(task.origin, excerpt, case_counts=cases)


class _DiffReader:
    """Makes the diffs of many edits, whose blobs it reads in one batch."""

    def __init__(self, benchmark: Benchmark, edits: Sequence[Edit]) -> None:
        self._store = benchmark.store
        oids = [oid for edit in edits for oid in _oids(edit)]
        benchmark.history.fetch_blobs(oids)
        self._sizes = self._store.sizes(oids)
        wanted, total = [], 0
        for oid in oids:
            if (size := self._sizes.get(oid, 0)) <= _MAX_FILE_BYTES and total < _PREFETCHED_BYTES:
                wanted.append(oid)
                total += size
        self._blobs: Mapping[str, bytes] = self._store.blobs(wanted)

    def has(self, edit: Edit) -> bool:
        return all(oid in self._sizes for oid in _oids(edit))

    def diff(self, edit: Edit, side: Side, around: int | None = None) -> FileDiff:
        status = "deleted" if not edit.new else "changed" if edit.old else "new"
        if edit.is_submodule:
            return FileDiff(edit.path, side, f"{status}, a submodule", "")
        oids, blobs = _oids(edit), self._blobs
        is_small = all(self._sizes.get(oid, 0) <= _MAX_FILE_BYTES for oid in oids)
        if is_small and not all(oid in blobs for oid in oids):
            blobs = self._store.blobs(oids)
        if not all(oid in blobs for oid in oids):
            return FileDiff(edit.path, side, status, "", is_whole=False)
        old, new = (blobs[entry.oid] if entry else b"" for entry in (edit.old, edit.new))
        if (hunks := unified(old, new, around or _CONTEXT_LINES[side])) is None:
            return FileDiff(edit.path, side, f"{status}, binary", "")
        return FileDiff(edit.path, side, status, decode(hunks))


def _oids(edit: Edit) -> list[str]:
    return [entry.oid for entry in edit.entries if not entry.is_submodule]


def _pull_request_text(origin: Origin | None) -> str:
    if origin is None:
        return ""
    issues = (f"Issue: {issue.title}\n{issue.text}" for issue in origin.issues)
    return "\n\n".join(filter(None, [origin.title, origin.text, *issues]))

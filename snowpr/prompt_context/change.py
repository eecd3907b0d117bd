"""All that a prompt says about one change, read from git and fitted to a request."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from snowpr.benchmark import Benchmark
from snowpr.git.diffs import unified
from snowpr.llm.messages import Message, size_of
from snowpr.llm.model import Talk, too_small
from snowpr.llm.prompts import Prompt
from snowpr.prompt_context.excerpt import Excerpt, FileDiff, Side
from snowpr.records.change import Change, Edit, Origin
from snowpr.records.task import Task
from snowpr.storage.files import decode

_BATCH = 64
_LARGEST_FILE = 2_000_000
_PREFETCHED_BYTES = 32_000_000
_CONTEXT_LINES: dict[Side, int] = {"fix": 8, "tests": 8, "other": 2}
_SIDES: dict[str, Side] = {"source": "fix", "test": "tests"}
_MOST_CASES = 30
_LONGEST_CASE = 200
_LONGEST_TEXT = 8000
_LEAST_ROOM = 1000


@dataclass(frozen=True)
class ChangeContext:
    origin: Origin | None
    excerpt: Excerpt
    is_readable: bool = True

    def opening(self, prompt: Prompt, room: int, **values: object) -> tuple[list[Message], Excerpt]:
        """The fixed part comes first, for the server's prefix cache."""
        system = Message(role="system", text=prompt.render("system", **values))
        room -= size_of([system])
        cases = [one[:_LONGEST_CASE] for one in self.excerpt.cases[:_MOST_CASES]]
        told, most = _told(self.origin), min(_LONGEST_TEXT, max(room // 8, 0))
        told = told if len(told) <= most else f"{told[:most]} […]"

        def message(excerpt: Excerpt) -> Message:
            change = {"told": told, "cases": "\n".join(cases), "is_cut": bool(excerpt.cut)}
            change |= {side: excerpt.text(side) for side in _CONTEXT_LINES}
            return Message(role="user", text=prompt.render("user", change=change, **values))

        if size_of([user := message(shown := self.excerpt)]) > room:
            bare = shown.within(0)
            left = room - size_of([message(bare)])
            if left < _LEAST_ROOM:
                raise too_small()
            user = message(shown := shown.within(left + bare.size))
        return [system, user], shown

    def open(self, talk: Talk, room: int, **values: object) -> Excerpt:
        talk.messages, shown = self.opening(talk.model.prompt, room, **values)
        talk.cut = shown.cut
        return shown


def of_changes(benchmark: Benchmark, changes: Iterable[Change]) -> Iterator[ChangeContext]:
    """One for each, with a few calls of git for a whole batch."""
    waiting, layout = iter(changes), benchmark.layout(benchmark.tip)
    while batch := list(islice(waiting, _BATCH)):
        edits = benchmark.history.edits([(one.origin.commit, one.origin.base) for one in batch])
        reader = _Reader(benchmark, [edit for some in edits.values() for edit in some])
        for change in batch:
            own = edits.get(change.origin.commit, [])
            files = [reader.diff(one, _SIDES.get(layout.role(one.path), "other")) for one in own]
            excerpt = Excerpt(files, list(map(str, change.cases.touched))).tidied()
            yield ChangeContext(change.origin, excerpt, bool(own) and all(map(reader.has, own)))


def of_task(benchmark: Benchmark, task: Task) -> ChangeContext:
    store, trees = benchmark.store, task.trees
    layout = benchmark.layout_of(task)
    fix, tests = store.diff(trees.base, trees.solution), store.diff(trees.solution, trees.merged)
    reader = _Reader(benchmark, [*fix, *tests])
    files = [
        reader.diff(one, "fix" if layout.role(one.path) == "source" else "other") for one in fix
    ]
    files += [reader.diff(one, "tests") for one in tests]
    cases = dict.fromkeys(str(case.source) for case in task.cases.new)
    return ChangeContext(task.origin, Excerpt(files, list(cases)).tidied())


class _Reader:
    def __init__(self, benchmark: Benchmark, edits: Sequence[Edit]) -> None:
        self._store = benchmark.store
        oids = [oid for edit in edits for oid in _oids(edit)]
        benchmark.history.fetch_blobs(oids)
        self._sizes = self._store.sizes(oids)
        wanted, total = [], 0
        for oid in oids:
            if (count := self._sizes.get(oid, 0)) <= _LARGEST_FILE and total < _PREFETCHED_BYTES:
                wanted.append(oid)
                total += count
        self._blobs: Mapping[str, bytes] = self._store.blobs(wanted)

    def has(self, edit: Edit) -> bool:
        return all(oid in self._sizes for oid in _oids(edit))

    def diff(self, edit: Edit, side: Side) -> FileDiff:
        status = "deleted" if not edit.new else "changed" if edit.old else "new"
        if edit.is_submodule:
            return FileDiff(edit.path, side, f"{status}, a submodule", "")
        oids, blobs = _oids(edit), self._blobs
        is_small = all(self._sizes.get(oid, 0) <= _LARGEST_FILE for oid in oids)
        if is_small and not all(oid in blobs for oid in oids):
            blobs = self._store.blobs(oids)
        if not all(oid in blobs for oid in oids):
            return FileDiff(edit.path, side, status, "", is_whole=False)
        old, new = (blobs[entry.oid] if entry else b"" for entry in (edit.old, edit.new))
        if (hunks := unified(old, new, _CONTEXT_LINES[side])) is None:
            return FileDiff(edit.path, side, f"{status}, binary", "")
        return FileDiff(edit.path, side, status, decode(hunks))


def _oids(edit: Edit) -> list[str]:
    return [entry.oid for entry in edit.entries if not entry.is_submodule]


def _told(origin: Origin | None) -> str:
    if origin is None:
        return ""
    issues = (f"Issue: {one.title}\n{one.text}" for one in origin.issues)
    return "\n\n".join(filter(None, [origin.title, origin.text, *issues]))

"""Proposes the cases of later changes as hardened tests, above all those of a follow-up."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import IntEnum
from functools import cached_property

from snowpr.benchmark import Benchmark
from snowpr.benchmark.task_context import TaskContext
from snowpr.checks.analysis import file_edits
from snowpr.checks.settings import CheckSettings
from snowpr.git.diffs import line_edits
from snowpr.hardening import rounds
from snowpr.hardening.copying import FAMILIES, copy_of, marked_path
from snowpr.hardening.later_changes import cites
from snowpr.hardening.trying import Proposal
from snowpr.languages import Definition, FileEdit
from snowpr.languages.case_usage import CaseUsage, case_usage
from snowpr.languages.code import spliced
from snowpr.languages.pieces import code_edits, pieces
from snowpr.languages.privacy import (
    ChangedFile,
    PrivateName,
    is_underscored,
    private_modules,
    word_of,
)
from snowpr.records.change import CaseName, Change
from snowpr.records.proof import Ground
from snowpr.records.task import Task

MOST_FILES = 3
"""How many new test files one task may get. To try one takes up to six short runs."""
_MOST_CASES = 12
_SHORTEST_TELLING_LINE = 12
_MEMBER = re.compile(r"(?:(?<!\.)\.|::)(\w+)|\b(\w+):(?!=)")
_UNREAD = Ground(source="description")
"""The ground of a test until the second reading has found its sentence, or refused it."""


class _Tie(IntEnum):
    """What ties a later change to the fix. The lowest is the closest."""

    CITES = 0
    SAME_LINES = 1
    SAME_FUNCTIONS = 2
    SAME_FILES = 3


class LaterTests:
    """Reads later changes beside one task's fix. It runs no test."""

    def __init__(self, benchmark: Benchmark, task: Task, settings: CheckSettings) -> None:
        self._benchmark, self._task, self._mocking = benchmark, task, settings.names_symbols.mocking
        self._store, self._layout = benchmark.store, benchmark.layout_of(task)
        self._merged = self._store.tree(task.trees.merged)
        edits = file_edits(self._store, self._layout, task.trees.base, task.trees.solution)
        self._fix = {e.path: e for e in edits if self._layout.role(e.path) == "source"}
        self._edited = {path: _edited(edit) for path, edit in self._fix.items()}
        self._shapes = set[str]()

    def proposals(self, changes: Sequence[Change], has_reader: bool) -> Iterator[Proposal]:
        """Yields a test for each file with cases worth trying, those of a follow-up first."""
        edits = self._edits_of(changes)
        ties = {change.id: self._tie(change, edits[change.id]) for change in changes}
        for change in sorted(changes, key=lambda change: ties[change.id]):
            tie, commit = ties[change.id], change.origin.commit
            # Only a follow-up is likely to mend what the description had asked for.
            may_fail_on_base = has_reader and tie <= _Tie.SAME_LINES
            tree = self._task.trees.solution if may_fail_on_base else self._task.trees.base
            missing = self._missing(edits[change.id], tree)
            for edit in edits[change.id]:
                file, mark = ChangedFile(edit, is_test=True), f"_later_{commit[:7]}"
                if file.family not in FAMILIES or self._layout.role(file.path) != "test":
                    continue
                if not (cases := self._cases(file, change, tie, missing)):
                    continue
                text = copy_of(file, cases, mark, self._in_package(file)).decode(errors="replace")
                proposal = Proposal(
                    origin="later-commit",
                    source=commit[:12],
                    summary=f"From {change.id}: {change.origin.title}",
                    files={marked_path(file.path, mark): text},
                    mark=mark,
                    is_follow_up=tie <= _Tie.SAME_LINES,
                )
                yield replace(proposal, ground=_UNREAD) if may_fail_on_base else proposal

    def _edits_of(self, changes: Sequence[Change]) -> dict[str, list[FileEdit]]:
        """Reads the source and the cases of all changes at once. What is lost is left out."""
        history = self._benchmark.history
        by_commit = history.edits([(c.origin.commit, c.origin.base) for c in changes])
        paths = {change.id: {*change.source, *change.cases.files} for change in changes}
        edits = {
            c.id: [edit for edit in by_commit.get(c.origin.commit, ()) if edit.path in paths[c.id]]
            for c in changes
        }
        oids = {entry.oid for own in edits.values() for edit in own for entry in edit.entries}
        history.fetch_blobs(oids)
        blobs = self._store.blobs(oids)
        return {
            change_id: [
                FileEdit(path, texts[0], texts[1], self._layout.language(path))
                for path, *entries in own
                for texts in [[blobs.get(e.oid, b"") if e else b"" for e in entries]]
            ]
            for change_id, own in edits.items()
        }

    def _tie(self, change: Change, edits: Sequence[FileEdit]) -> _Tie:
        if self._task.origin and cites(change.origin, self._task.origin):
            return _Tie.CITES
        tie = _Tie.SAME_FILES
        for edit in (edit for edit in edits if edit.path in self._fix):
            if self._edited[edit.path] & _edited(edit):
                fix = self._fix[edit.path]
                added = {line.strip() for line in line_edits(fix.old, fix.new).added}
                removed = {line.strip() for line in line_edits(edit.old, edit.new).removed}
                is_redone = any(len(line) >= _SHORTEST_TELLING_LINE for line in added & removed)
                tie = min(tie, _Tie.SAME_LINES if is_redone else _Tie.SAME_FUNCTIONS)
        return tie

    def _cases(self, file: ChangedFile, change: Change, tie: _Tie, missing: set[str]) -> list[str]:
        """Returns the names of the cases that are new to the task and ask nothing of its form."""
        # A follow-up often adds only a row to the table of a case.
        listed = change.cases.touched if tie <= _Tie.SAME_LINES else change.cases.added
        names = {case.name for case in listed if case.path == file.path}
        names |= {name.partition("/")[0] for name in names if file.family == "go"}
        fixed = {name.rpartition(".")[2] for edited in self._edited.values() for name in edited}
        cases = [item for item in file.definitions if item.kind == "case" and item.name in names]
        if tie == _Tie.SAME_FILES:
            cases = [case for case in cases if fixed & (case.uses.names | case.uses.attributes)]
        if cases:
            for path in {file.path, *self._task.case_edits.files}:
                self._shapes.update(item.shape for item in self._definitions(path))
        chosen = []
        for case in [case for case in cases if case.shape not in self._shapes][:_MOST_CASES]:
            self._shapes.add(case.shape)
            alone = FileEdit(file.path, b"", copy_of(file, [case.name], ""), file.language)
            usage = case_usage([alone], [CaseName(path=file.path, name=case.name)])
            can_load = missing.isdisjoint({*usage.needs.names, *usage.uses.keywords})
            if can_load and not self._checks_form(usage):
                chosen.append(case.name)
        return chosen

    def _checks_form(self, usage: CaseUsage) -> bool:
        """Whether a case mocks, or uses a private name, which a right solution may do away with."""
        free = {*usage.needs.names, *usage.quoted}
        free.update(filter(is_underscored, re.findall(r"\w+", usage.code)))
        # A field such as `args` is not meant by each variable of that name.
        members = free.intersection(map("".join, _MEMBER.findall(usage.code)))
        return any(form.search(usage.code) for form in self._mocking) or any(
            name.word in (members if name.owner and name.word[0] != "_" else free)
            for name in self._private
        )

    @cached_property
    def _private(self) -> set[PrivateName]:
        """The private names in the files of the fix, before it and after."""
        names = set[PrivateName]()
        for after in (ChangedFile(edit, is_test=False) for edit in self._fix.values()):
            for file in (after.before, after):
                words = (*file.private_attributes, *private_modules(file.path))
                names.update(file.named(word, "changed") for word in words)
                names.update(
                    file.named(word_of(item), "changed", item.owner)
                    for item in file.private_definitions
                )
        return names

    def _missing(self, edits: Sequence[FileEdit], tree: str) -> set[str]:
        """Returns what the later source declares and this tree lacks. One use can break a build."""
        missing, earlier = set[str](), self._store.tree(tree)
        for edit in edits:
            if edit.language and self._layout.role(edit.path) == "source":
                items = edit.language.definitions(edit.new)
                declared = {item.short_name for item in items if item.kind != "import"}
                missing |= declared.difference(re.findall(r"\w+", earlier.text(edit.path)))
        return missing

    def _in_package(self, file: ChangedFile) -> set[str]:
        """Returns the names that the task's tests declare in the Go package of this file."""
        if file.family != "go":
            return set()
        folder, clause = posixpath.dirname(file.path), re.compile(r"(?m)^package \w+")
        package = clause.findall(file.source.decode(errors="replace"))[:1]
        paths = (p for p in self._merged if posixpath.dirname(p) == folder)
        tests = (path for path in paths if path.endswith("_test.go"))
        own = (path for path in tests if clause.findall(self._merged.text(path))[:1] == package)
        return {item.name for path in own for item in self._definitions(path)}

    def _definitions(self, path: str) -> Sequence[Definition]:
        language = self._layout.language(path)
        return language.definitions(self._merged.text(path).encode()) if language else ()


def try_near_fix(proposals: Sequence[Proposal], context: TaskContext) -> list[rounds.Result]:
    """Tries the proposals, and keeps only cases that run a function which the fix edits."""
    trees, files = context.task.trees, dict[str, bytes]()
    edits = file_edits(context.store, context.layout, trees.base, trees.solution)
    for code in code_edits(e for e in edits if context.layout.role(e.path) == "source"):
        bodies = [piece.function.body for piece in pieces([code]) if piece.function]
        if bodies and code.new.edits:
            throws = (code.new.splice(code.new.edits.throw, body) for body in bodies)
            files[code.path] = spliced(code.new.source, throws)
    broken = context.store.with_files(trees.solution, files) if files else None
    return rounds.try_all([replace(p, broken_fix=broken) for p in proposals], {}, context)


def _edited(edit: FileEdit) -> set[str]:
    """Returns the names of the functions and values that an edit adds or alters."""
    before, after = edit.language.versions(edit.old, edit.new) if edit.language else ((), ())
    same = {(item.name, item.text) for item in before}
    altered = (item for item in after if (item.name, item.text) not in same)
    return {item.name for item in altered if item.kind in ("function", "value")}

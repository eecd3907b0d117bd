"""A description written by rule, with no model."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from snowpr.drafting.prose import Secrets, blocks_of, clean_message, clean_text, clean_title
from snowpr.git.diffs import line_edits
from snowpr.git.store import Store
from snowpr.home.data import Data
from snowpr.home.files import decode
from snowpr.languages import HOLE, FileEdit
from snowpr.languages.interface import Symbol, new_interface
from snowpr.languages.layout import Layout
from snowpr.languages.reach import reach
from snowpr.languages.wording import required_wording
from snowpr.records.task import Task
from snowpr.runners.registry import runner_named

# More new entries than this are a release's notes or a reformatted file, not this change's.
_MOST_CHANGELOG_ENTRIES = 8


def write_description(task: Task, store: Store, layout: Layout, data: Data) -> str:
    fix = file_edits(store, layout, task.trees.base, task.trees.solution)
    source = [file for file in fix if layout.role(file.path) == "source"]
    hidden = file_edits(store, layout, task.trees.solution, task.trees.merged)
    secrets = _secrets(task, source)

    demanding = [*task.cases.new, *(case for case in task.cases.regression if case.unbuilt)]
    tests = _test_code(task, store, layout, hidden)
    modules = new_interface(source, reach(tests, (case.source for case in demanding)))
    expected = reach(tests, (case.source for case in task.cases.new)).uses
    data_lines = [line for file in hidden if not file.language for line in _added_lines(file)]
    named = {symbol.name for module in modules for symbol in module.symbols}
    wording = required_wording(
        source, replace(expected, literals=(*expected.literals, *data_lines))
    )

    return data.render(
        "task_templates/description.md.j2",
        title=clean_title(task.origin.title, secrets) if task.origin else "",
        text=clean_message(task.origin.text, secrets) if task.origin else "",
        issues=[
            {"title": clean_title(issue.title, secrets), "text": clean_text(issue.text, secrets)}
            for issue in (task.origin.issues if task.origin else ())
        ],
        changelog=[
            entry
            for file in fix
            if layout.is_changelog(file.path) and file not in source
            for entry in _new_entries(file, secrets)
        ],
        modules=[
            replace(one, symbols=tuple(_documented(symbol, secrets) for symbol in one.symbols))
            for one in modules
        ],
        wording=[_quoted(text) for text in wording if text not in named],
        dependencies=_new_dependencies(task, store),
    )


def file_edits(store: Store, layout: Layout, old: str, new: str) -> list[FileEdit]:
    return [
        FileEdit(edit.path, store.read(edit.old), store.read(edit.new), layout.language(edit.path))
        for edit in store.diff(old, new)
    ]


def _test_code(
    task: Task, store: Store, layout: Layout, hidden: Sequence[FileEdit]
) -> list[FileEdit]:
    """The edited test files, and those whose cases became new through their data."""
    merged = store.tree(task.trees.merged)
    others = {case.source.path for case in task.cases.new} - {file.path for file in hidden}
    return [
        *hidden,
        *(FileEdit(path, b"", merged.read(path), layout.language(path)) for path in sorted(others)),
    ]


def _secrets(task: Task, source: Sequence[FileEdit]) -> Secrets:
    cases = (*task.case_edits.added, *(case.source for case in task.cases.new))
    names = [name for one in cases for name in (*one.name.split("."), PurePosixPath(one.path).stem)]
    return Secrets.of(
        (line for file in source for line in _added_lines(file)),
        (name for name in names if "test" in name.lower() or "_" in name),
    )


def _added_lines(file: FileEdit) -> list[str]:
    added = line_edits(file.old, file.new).added
    return [decode(line).strip() for line in added if b"\0" not in line]


def _new_entries(file: FileEdit, secrets: Secrets) -> list[str]:
    old = {body for _, body in blocks_of(decode(file.old))}
    new = [(mark, body) for mark, body in blocks_of(decode(file.new)) if body not in old]
    # In a changelog's list, what is no item is a heading or a date.
    items = [body for mark, body in new if mark] or [body for _, body in new if body.count(" ") > 3]
    if len(items) > _MOST_CHANGELOG_ENTRIES:
        return []
    return [entry for body in items if (entry := clean_text(body, secrets))]


def _documented(symbol: Symbol, secrets: Secrets) -> Symbol:
    """Of a function that was there before, only what is said about its new parameters."""
    doc = symbol.doc
    if symbol.new_parameters:
        doc = "\n".join(_about_parameters(doc, symbol.new_parameters))
    return replace(symbol, doc=clean_text(doc, secrets))


def _about_parameters(doc: str, names: Sequence[str]) -> Iterator[str]:
    for name in map(re.escape, names):
        entry = rf"^( *)(?::param )?{name}\b[^:\n]*:(.*(?:\n\1 +\S.*)*)"
        if match := re.search(entry, doc, re.M):
            yield f":param {name}: {' '.join(match[2].split())}"


def _quoted(text: str) -> str:
    shown = "".join(
        "{…}" if letter == HOLE else letter if letter.isprintable() else repr(letter)[1:-1]
        for letter in text
    )
    return f"`` {shown} ``" if "`" in shown else f"`{shown}`"


def _new_dependencies(task: Task, store: Store) -> list[str]:
    if task.suite is None:
        return []
    runner, environment = runner_named(task.runner), task.suite.environment
    before, after = (
        runner.dependencies(store.tree(tree), environment)
        for tree in (task.trees.base, task.trees.merged)
    )
    return sorted(after - before)

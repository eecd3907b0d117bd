"""Renders a task's description: the PR's cleaned text or a model's prose, then the interface."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from snowpr.checks.analysis import FixAnalysis, file_edits
from snowpr.drafting.prose import blocks_of, clean_message, clean_text, clean_title
from snowpr.git.store import Store
from snowpr.grading.name_clashes import reserved
from snowpr.languages import FileEdit
from snowpr.languages.interface import Symbol
from snowpr.languages.layout import Layout
from snowpr.languages.wording import as_inline_code
from snowpr.records.demands import ForbiddenText
from snowpr.records.task import Task
from snowpr.runners.registry import runner_named
from snowpr.storage.data import DataFiles
from snowpr.storage.files import decode

# The markup of Javadoc and JSDoc. Each tag becomes an item, or all would run together.
_MARKUP = (
    (r"\{@(?:code|link|linkplain|literal|value)\s+#?([^{}]*)\}", r"`\1`"),
    (r"</?(?:p|ul|ol|pre|li|br|em|b|i)/?>", " "),
    (r"(?m)^@(?:since|author|version|see)\b.*\n?", ""),
    (r"(?m)^(?=@\w)", "- "),
)
# More new entries than this are a release's notes or a reformatted file, not this change's.
_MAX_CHANGELOG_ENTRIES = 8


def write_description(
    task: Task, store: Store, layout: Layout, data: DataFiles, prose: str = ""
) -> str:
    """Renders description.md.j2. With `prose`, that takes the place of the PR's own text."""
    analysis = FixAnalysis.of(task, store, layout, data)
    secrets = analysis.secrets
    fix = file_edits(store, layout, task.trees.base, task.trees.solution)
    return data.render(
        "task_templates/description.md.j2",
        prose=prose,
        title=clean_title(task.origin.title, secrets) if task.origin else "",
        text=clean_message(task.origin.text, secrets) if task.origin else "",
        issues=[
            {"title": clean_title(issue.title, secrets), "text": clean_text(issue.text, secrets)}
            for issue in (task.origin.issues if task.origin else ())
        ],
        changelog=[
            entry
            for file in fix
            if layout.is_changelog(file.path) and file not in analysis.source
            for entry in _new_entries(file, secrets)
        ],
        modules=[
            replace(
                module, symbols=tuple(_documented(symbol, secrets) for symbol in module.symbols)
            )
            for module in analysis.modules
        ],
        loose_names=analysis.loose_names,
        targets=analysis.targets,
        reserved=list(reserved(task, analysis.tests)),
        wording=[as_inline_code(phrase.text) for phrase in analysis.wording],
        dependencies=_new_dependencies(task, store, data),
    )


def _new_entries(file: FileEdit, secrets: ForbiddenText) -> list[str]:
    """Returns the entries that the change adds to a changelog, cleaned."""
    old = {body for _, body in blocks_of(decode(file.old))}
    new = [(mark, body) for mark, body in blocks_of(decode(file.new)) if body not in old]
    # In a changelog's list, what is no item is a heading or a date.
    items = [body for mark, body in new if mark] or [body for _, body in new if body.count(" ") > 3]
    if len(items) > _MAX_CHANGELOG_ENTRIES:
        return []
    return [entry for body in items if (entry := clean_text(body, secrets))]


def _documented(symbol: Symbol, secrets: ForbiddenText) -> Symbol:
    """Cleans a symbol's documentation. An existing function keeps only that of new parameters."""
    doc = symbol.doc
    if symbol.new_parameters or symbol.lost_parameters:
        doc = "\n".join(_about_parameters(doc, symbol.new_parameters))
    for pattern, plain in _MARKUP:
        doc = re.sub(pattern, plain, doc)
    return replace(symbol, doc=clean_text(doc, secrets))


def _about_parameters(doc: str, names: Sequence[str]) -> Iterator[str]:
    for name in map(re.escape, names):
        entry = rf"^( *)(?::param )?{name}\b[^:\n]*:(.*(?:\n\1 +\S.*)*)"
        if match := re.search(entry, doc, re.M):
            yield f":param {name}: {' '.join(match[2].split())}"


def _new_dependencies(task: Task, store: Store, data: DataFiles) -> list[str]:
    def declared(tree: str) -> set[str]:
        environments = (suite.environment for suite in task.suites if suite.is_touched)
        by_suite = (
            runner_named(environment.runner, data).dependencies(store.tree(tree), environment)
            for environment in environments
        )
        return {name for names in by_suite for name in names}

    return sorted(declared(task.trees.merged) - declared(task.trees.base))

"""Renders a task's description: the PR's cleaned text or a model's prose, then the interface."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from snowpr.checks.analysis import FixAnalysis, file_edits
from snowpr.drafting.documentation import changelog_entries, new_documentation
from snowpr.drafting.prose import clean_message, clean_report, clean_text, clean_title
from snowpr.drafting.symptom import symptoms
from snowpr.git.store import Store
from snowpr.grading.name_clashes import reserved
from snowpr.languages.interface import Symbol
from snowpr.languages.layout import Layout
from snowpr.languages.wording import as_inline_code
from snowpr.records.change import Origin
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


def write_description(
    task: Task, store: Store, layout: Layout, data: DataFiles, prose: str = ""
) -> str:
    """Renders description.md.j2. With `prose`, that takes the place of the PR's own text."""
    analysis = FixAnalysis.of(task, store, layout, data)
    secrets = analysis.secrets
    render = partial(
        data.render,
        "task_templates/description.md.j2",
        prose=prose,
        **_told(task, store, layout, analysis),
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
    text = render(examples=[])
    return text if prose else render(examples=symptoms(task.cases, analysis, text))


def _told(task: Task, store: Store, layout: Layout, analysis: FixAnalysis) -> dict[str, object]:
    """Returns what the change's own authors wrote about it, cleaned."""
    secrets, origin = analysis.secrets, task.origin
    fix = file_edits(store, layout, task.trees.base, task.trees.solution)
    others = [file for file in fix if file not in analysis.source]
    changelogs = [file for file in others if layout.is_changelog(file.path)]
    changelog = [entry for file in changelogs for entry in changelog_entries(file, secrets)]
    pages = [file for file in others if file not in changelogs]
    told: dict[str, object] = {
        "changelog": changelog,
        "documentation": new_documentation(pages, analysis, secrets),
    }
    if origin is None:
        return told | {"title": "", "text": "", "issues": []}
    source = "\n".join(decode(file.old) for file in analysis.source)
    said = " ".join([origin.title, *changelog])
    commits, internals = _inner_messages(origin, store), _internals(analysis, said)
    return told | {
        "title": clean_title(origin.title, secrets),
        "text": clean_message(origin.text, secrets, said, commits, source, internals),
        "issues": [
            {
                "title": clean_title(issue.title, secrets),
                "text": clean_report(issue.text, secrets, source),
            }
            for issue in origin.issues
        ],
    }


def _internals(analysis: FixAnalysis, said: str) -> list[str]:
    """Returns the names in the functions that the fix edits, but for those that the tests use."""
    code = [
        decode(function.text)
        for edit in analysis.code
        for function in edit.new.functions
        if function.text not in edit.old.source
    ]
    public = " ".join([said, *(decode(file.new) for file in analysis.tests)])
    names = set(re.findall(r"\w+", " ".join(code))) - set(re.findall(r"\w+", public))
    return sorted(name for name in names if re.search("_[a-z]|[a-z][A-Z][a-z]", name))


def _inner_messages(origin: Origin, store: Store) -> list[str]:
    """Returns the messages of the commits that a merge brought, if the history still has them."""
    options = ("--no-merges", "--reverse", "--encoding=UTF-8", "--format=%x00%B%x00")
    span = f"{origin.base}..{origin.commit}"
    listing = store.git.text("rev-list", *options, span, "--", ok=(0, 128)).split("\0")
    # A squashed change has no commit but its own.
    return [] if origin.commit in listing[0] else listing[1::2]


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

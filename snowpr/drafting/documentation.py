"""Finds what a fix adds to its project's changelog, manual and public docstrings."""

import re
from collections.abc import Iterator, Sequence

from snowpr.checks.analysis import FixAnalysis
from snowpr.drafting.prose import blocks_of, clean_text, sentences_of
from snowpr.languages import FileEdit
from snowpr.records.demands import ForbiddenText
from snowpr.storage.files import decode

# More new entries than this are a release's notes or a reformatted file, not this change's.
_MAX_CHANGELOG_ENTRIES = 8
_MAX_WORDS = 200
_MANUAL = re.compile(r"(?i)(?!\.|.*(contribut|conduct|licen[cs]e|authors)).*\.(mdx?|rst|adoc)")
_VERSION_NOTE = re.compile(r"(?m)^ *\.\. (?:version\w+|deprecated):: *\S+\s*")


def changelog_entries(file: FileEdit, secrets: ForbiddenText) -> list[str]:
    """Returns the entries that the change adds to a changelog, cleaned."""
    old = {body for _, body in blocks_of(decode(file.old))}
    new = [(mark, body) for mark, body in blocks_of(decode(file.new)) if body not in old]
    # In a changelog's list, what is no item is a heading or a date.
    items = [body for mark, body in new if mark] or [body for _, body in new if body.count(" ") > 3]
    if len(items) > _MAX_CHANGELOG_ENTRIES:
        return []
    return [entry for body in items if (entry := clean_text(body, secrets))]


def new_documentation(
    others: Sequence[FileEdit], analysis: FixAnalysis, secrets: ForbiddenText
) -> list[str]:
    """Returns the first new paragraphs of public docstrings, and of the manual among `others`."""
    pages = (file for file in others if _MANUAL.fullmatch(file.path))
    manual = (
        text for page in pages for text in _added(decode(page.old), decode(page.new), secrets)
    )
    kept: list[str] = []
    for text in dict.fromkeys([*_docstrings(analysis, secrets), *manual]):
        if len(" ".join([*kept, text]).split()) > _MAX_WORDS:
            break
        kept.append(text)
    return kept


def _docstrings(analysis: FixAnalysis, secrets: ForbiddenText) -> Iterator[str]:
    """Yields what is new in the docstrings of public definitions that the base has too."""
    listed = {symbol.name for module in analysis.modules for symbol in module.symbols}
    for file in analysis.source:
        if not file.language or re.search(r"(^|/)(_(?!_)|internal/)", file.path):
            continue
        before, after = file.language.versions(file.old, file.new)
        old = {definition.name: definition for definition in before}
        for definition in after:
            earlier = old.get(definition.name)
            if not earlier or earlier.doc == definition.doc:
                continue
            if definition.doc and not (definition.private or definition.short_name in listed):
                docs = (_VERSION_NOTE.sub("\n", version.doc) for version in (earlier, definition))
                if added := " ".join(_added(next(docs), next(docs), secrets)):
                    yield f"`{definition.name}`: {added}"


def _added(old: str, new: str, secrets: ForbiddenText) -> Iterator[str]:
    """Yields the new sentences of each paragraph, but for those that only lead to code."""
    known = {sentence for _, body in blocks_of(old) for sentence in sentences_of(body)}
    for _, body in blocks_of(new):
        is_prose = body.count(" ") > 3 and not re.match(r"[|<:\[(]+(?!param)", body)
        new_sentences = (
            sentence
            for sentence in sentences_of(body)
            if not (sentence.endswith(":") or sentence in known)
        )
        if is_prose and (text := clean_text(" ".join(new_sentences), secrets)):
            yield text.removeprefix("- ")

"""Signs of how hard a fix is, for use before any agent has tried it.

benchmarks/hardness.py holds each of them against agents' pass rates.
"""

import re
from collections.abc import Iterable

from snowpr.git.diffs import line_edits
from snowpr.languages import FileEdit
from snowpr.languages.layout import Layout
from snowpr.records.change import CaseEdits, Signs
from snowpr.storage.files import decode

_NO_CODE = re.compile(rb"\s*($|# |#$|//|/\*|\* |\*/?$|-- )")
# An operator of two characters, or one word of a name.
_WORD = re.compile(r"[<>=!]=+|&&|\|\||[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])|\d+")
_IN_ANY_TITLE = {"add", "and", "fix", "for", "from", "not", "the", "when", "with"}
_NAMES_THE_EDIT = re.compile(r"(?i)\b(typo|misspel\w+|off.by.one|instead of|rather than)\b")


def signs_of(title: str, source: Iterable[FileEdit], cases: CaseEdits, layout: Layout) -> Signs:
    """Returns the signs of a change, given the source files that it edits."""
    edits = [line_edits(*_without_tests(file, layout)) for file in source]
    removed = [line for edit in edits for line in edit.removed if not _NO_CODE.match(line)]
    added = [line for edit in edits for line in edit.added if not _NO_CODE.match(line)]
    signs = Signs(lines=len(removed) + len(added), cases=len(cases.touched))
    if max(len(removed), len(added)) != 1:
        return signs
    edited = _words(decode(b"".join(removed))) ^ _words(decode(b"".join(added)))
    is_told = edited & _words(title) or _NAMES_THE_EDIT.search(title)
    return signs.replace(is_given_away=bool(is_told))


def _without_tests(file: FileEdit, layout: Layout) -> tuple[bytes, bytes]:
    if language := layout.inline_tests(file.path):
        return language.sides(file.old)[0], language.sides(file.new)[0]
    return file.old, file.new


def _words(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(text)} - _IN_ANY_TITLE

"""Finds names that a fix and its tests share with no declaration: options, keys and exports."""

import re
from collections.abc import Iterator, Sequence

from snowpr.languages import Definition, FileEdit, Uses
from snowpr.languages.pieces import CodeEdit

_NAME = re.compile(r"[A-Za-z_]\w{2,}", re.ASCII)


def loose_names(source: Sequence[FileEdit], fix: Sequence[CodeEdit], tests: Uses) -> Iterator[str]:
    """Yields the new names that the fix sets and the tests read, or the other way round.

    A name that both sides use in the same way belongs to a library.
    """
    lines = (span.of(edit.new.stripped) for edit in fix for span in edit.added_lines)
    added = b"".join(lines).decode(errors="replace")
    old = {name for file in source for name in _NAME.findall(file.old.decode(errors="replace"))}
    new_names = set(_NAME.findall(added)) - old
    if not new_names & {*tests.keywords, *tests.attributes, *tests.literals}:
        return
    defined: list[Definition] = []
    for file in source:
        defined += file.language.definitions(file.new) if file.language else ()
    new_names -= {definition.short_name for definition in defined if definition.kind == "import"}
    new_names -= {name for definition in defined for name in definition.parameters}
    for word in sorted(new_names):
        is_set = re.search(rf"(?<![.:>\w\"']){word}\b(?![\"'])|\.{word}\s*=[^=]", added)
        is_read = re.search(rf"\b{word}\b(?!=|\s*:)", added)
        is_key = re.search(rf"[(,{{]\s*{word}(=[^=]|: )", added)
        roles = ((is_set, tests.attributes), (is_read, tests.keywords), (is_key, tests.literals))
        if any(in_fix and word in in_tests for in_fix, in_tests in roles):
            yield word

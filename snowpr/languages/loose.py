"""Names on which a fix and its tests agree with no declaration: options, keys and exports."""

import re
from collections.abc import Iterator, Sequence

from snowpr.languages import FileEdit, Uses
from snowpr.languages.pieces import CodeEdit

_NAME = re.compile(r"[A-Za-z_]\w{2,}", re.ASCII)


def loose_names(source: Sequence[FileEdit], fix: Sequence[CodeEdit], tests: Uses) -> Iterator[str]:
    """Where both sides only use a name in the same way, it is a library's."""
    lines = (span.of(edit.new.bare) for edit in fix for span in edit.added_lines)
    added = b"".join(lines).decode(errors="replace")
    old = {x for one in source for x in _NAME.findall(one.old.decode(errors="replace"))}
    fresh = set(_NAME.findall(added)) - old
    if not fresh & {*tests.keywords, *tests.attributes, *tests.literals}:
        return
    defined = [x for one in source if one.language for x in one.language.definitions(one.new)]
    fresh -= {one.short_name for one in defined if one.kind == "import"}
    for word in sorted(fresh - {name for one in defined for name in one.parameters}):
        is_set = re.search(rf"(?<![.:>\w\"']){word}\b(?![\"'])|\.{word}\s*=[^=]", added)
        is_read = re.search(rf"\b{word}\b(?!=|\s*:)", added)
        is_key = re.search(rf"[(,{{]\s*{word}(=[^=]|: )", added)
        roles = ((is_set, tests.attributes), (is_read, tests.keywords), (is_key, tests.literals))
        if any(found and word in used for found, used in roles):
            yield word

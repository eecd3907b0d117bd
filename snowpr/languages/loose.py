"""Finds names that a fix and its tests share with no declaration: options, keys and exports."""

import re
from collections.abc import Iterator, Sequence

from snowpr.languages import Definition, FileEdit, Uses
from snowpr.languages.pieces import CodeEdit

_NAME = re.compile(r"[A-Za-z_]\w{2,}", re.ASCII)
_FLAG_OR_KEY = re.compile(r'(?<![\w-])--[a-z][\w-]+|(?<=")[A-Za-z][\w-]+(?="\s*:)')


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


def derived_names(source: Sequence[FileEdit], literals: Sequence[str]) -> Iterator[str]:
    """Yields the flags and keys in the tests' strings that a library makes from new declarations.

    A field `dry_run` may give the flag `--dry-run`, and the key `"dry_run"` or `"dryRun"`.
    """
    declared: set[str] = set()
    for file in source:
        if file.language:
            before, after = map(_declared, file.language.versions(file.old, file.new))
            declared |= after - before
    for text in literals if declared else ():
        for word in _FLAG_OR_KEY.findall(text):
            if _squeezed(word) in declared:
                yield word


def _declared(definitions: Sequence[Definition]) -> set[str]:
    fields = (item.short_name for item in definitions if item.owner and item.kind == "value")
    parameters = (name for item in definitions if not item.private for name in item.parameters)
    return set(map(_squeezed, (*fields, *parameters)))


def _squeezed(name: str) -> str:
    return re.sub(r"[-_]", "", name).lower()

"""Finds what a fix's classes had before it: in their own file, in another, or from a parent."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from snowpr.languages import Definition, FileEdit, Language

Declarations = Callable[[Language, str], Sequence[Sequence[Definition]]]
"""Gives the definitions of each file in the base that seems to declare a class of this name."""

_ARGUMENTS = re.compile(r"<[^<>]*>|\[[^][]*\]|\w+=[\w.]+|@\w+(\([^()]*\))?")


@dataclass(frozen=True)
class FixedFile:
    """A source file of the fix, with what it defines on both sides."""

    edit: FileEdit
    language: Language
    before: Sequence[Definition]
    after: Sequence[Definition]

    @cached_property
    def removed(self) -> list[Definition]:
        kept = {item.name for item in self.after if item.kind != "import"}
        return [item for item in self.before if item.kind != "import" and item.name not in kept]


def lineage(
    name: str, file: FixedFile, fix: Sequence[FixedFile], declarations: Declarations
) -> Iterator[Definition]:
    """Yields the members that a class inherits from classes of the base, the nearest first."""
    pending, seen = _parents(name, file.after), {name}
    while pending:
        if (parent := pending.pop(0)) in seen:
            continue
        seen.add(parent)
        changed = [other for other in (file, *fix) if _classes(parent, other.after)]
        if changed:
            before, after = changed[0].before, changed[0].after
        else:
            found = [
                items for items in declarations(file.language, parent) if _classes(parent, items)
            ]
            # Of two classes with one name, either may be meant.
            before = after = found[0] if len(found) == 1 else ()
        yield from (item for item in before if item.owner.rpartition(".")[2] == parent)
        pending += _parents(parent, after)


def _classes(name: str, definitions: Sequence[Definition]) -> list[Definition]:
    classes = (item for item in definitions if item.kind in ("class", "suite"))
    return [item for item in classes if name in (item.name, item.short_name)]


def _parents(name: str, definitions: Sequence[Definition]) -> list[str]:
    parents = []
    for item in _classes(name, definitions):
        head, count = item.signature, 1
        while count:
            head, count = _ARGUMENTS.subn("", head)
        listed = head.partition(f" {item.short_name}")[2].partition(" permits ")[0]
        parents += [word for word in re.findall(r"\w+", listed) if word in item.uses.names]
    return parents

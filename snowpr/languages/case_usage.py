"""Collects all that some cases use, following the helpers and fixtures that they call."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from snowpr.languages import Definition, FileEdit, Uses
from snowpr.records.change import CaseName


@dataclass(frozen=True)
class CaseUsage:
    """What some cases and their helpers use."""

    uses: Uses
    modules: frozenset[str]
    """What their files import, and the dotted names in their strings, such as a mock's target."""
    pairs: frozenset[tuple[str, str]]
    """Each `a.b` in their code."""
    code: str
    """The source of the cases and their helpers."""


def case_usage(files: Sequence[FileEdit], cases: Iterable[CaseName]) -> CaseUsage:
    """Returns what `cases` use. `files` hold them, and any shared test code that was edited."""
    parsed = {file.path: file.language.definitions(file.new) for file in files if file.language}
    located = [(path, definition) for path in parsed for definition in parsed[path]]
    reached = _reached(located, set(cases))
    # These run when a file is loaded, so one missing name there breaks every case in it.
    loaded = [definition for _, definition in located if definition.kind in ("import", "value")]
    all_uses = [definition.uses for definition in (*reached, *loaded)]
    literals = tuple(dict.fromkeys(text for part in reached for text in part.uses.literals))
    dotted = {text for text in literals if re.fullmatch(r"\w+(\.\w+)+|\w*_\w+", text)}
    quoted = frozenset(word for text in dotted for word in text.split("."))
    imported = (file.language.imports(file.path, file.new) for file in files if file.language)
    return CaseUsage(
        Uses(
            names=quoted.union(*(uses.names for uses in all_uses)),
            attributes=quoted.union(*(uses.attributes for uses in all_uses)),
            keywords=frozenset(word for uses in all_uses for word in uses.keywords),
            literals=literals,
        ),
        modules=frozenset(dotted.union(*imported)),
        pairs=frozenset(re.findall(r"\b(\w+)\.(?=(\w+))", _text((*reached, *loaded)))),
        code=_text(part for part in reached if part.kind in ("case", "function")),
    )


def _reached(located: Sequence[tuple[str, Definition]], cases: set[CaseName]) -> list[Definition]:
    """Returns the cases and all that they call. `located` has each definition with its path."""
    by_name = defaultdict(list)
    for path, definition in located:
        by_name[definition.short_name].append((path, definition))
    case_files = {path for path, definition in located if definition.kind == "case"}
    wanted = {(case.path, case.name) for case in cases}
    undefined = wanted - {(path, definition.name) for path, definition in located}
    inherited = {name.rpartition(".")[2] for _, name in undefined}
    pending = [
        (path, definition)
        for path, definition in located
        if definition.implicit
        or (path, definition.name) in wanted
        or (definition.kind == "case" and definition.short_name in inherited)
    ]
    reached: dict[int, Definition] = {}
    while pending:
        path, definition = pending.pop()
        if id(definition) in reached:
            continue
        reached[id(definition)] = definition
        pending += [
            (helper_path, helper)
            for name in (*definition.uses.names, *definition.owner.split("."))
            for helper_path, helper in by_name.get(name, ())
            if helper.kind != "case" and (helper_path == path or helper_path not in case_files)
        ]
        if definition.kind == "class":
            in_file = (member for member_path, member in located if member_path == path)
            pending += [(path, member) for member in in_file if member.owner == definition.name]
    return list(reached.values())


def _text(definitions: Iterable[Definition]) -> str:
    return b"\n".join(definition.text for definition in definitions).decode(errors="replace")

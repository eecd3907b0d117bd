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
    """Returns what `cases` use. `files` hold them, and the shared test code that the change
    edits."""
    wanted = set(cases)
    parsed = {file.path: file.language.definitions(file.new) for file in files if file.language}
    by_name: defaultdict[str, list[tuple[str, Definition]]] = defaultdict(list)
    for path, definitions in parsed.items():
        for definition in definitions:
            by_name[definition.short_name].append((path, definition))
    case_files = {
        path
        for path, definitions in parsed.items()
        if any(definition.kind == "case" for definition in definitions)
    }
    inherited = {
        case.name.rpartition(".")[2]
        for case in wanted
        if all(definition.name != case.name for definition in parsed.get(case.path, ()))
    }

    pending = [
        (path, definition)
        for path, definitions in parsed.items()
        for definition in definitions
        if definition.implicit
        or CaseName(path=path, name=definition.name) in wanted
        or (definition.kind == "case" and definition.short_name in inherited)
    ]
    reached: dict[int, Definition] = {}
    while pending:
        path, definition = pending.pop()
        if id(definition) not in reached:
            reached[id(definition)] = definition
            pending += [
                (helper_path, helper)
                for name in (*definition.uses.names, *definition.owner.split("."))
                for helper_path, helper in by_name.get(name, ())
                if helper.kind != "case" and (helper_path == path or helper_path not in case_files)
            ]
            if definition.kind == "class":
                pending += [
                    (path, member) for member in parsed[path] if member.owner == definition.name
                ]

    # These run when a file is loaded, so one missing name there breaks every case in it.
    loaded = [
        definition
        for definitions in parsed.values()
        for definition in definitions
        if definition.kind in ("import", "value")
    ]
    everything = [*reached.values(), *loaded]
    literals = tuple(
        dict.fromkeys(text for definition in reached.values() for text in definition.uses.literals)
    )
    dotted = {text for text in literals if re.fullmatch(r"\w+(\.\w+)+|\w*_\w+", text)}
    quoted = {word for text in dotted for word in text.split(".")}
    uses = Uses(
        names=frozenset(quoted.union(*(definition.uses.names for definition in everything))),
        attributes=frozenset(
            quoted.union(*(definition.uses.attributes for definition in everything))
        ),
        keywords=frozenset(word for definition in everything for word in definition.uses.keywords),
        literals=literals,
    )
    imported = (file.language.imports(file.path, file.new) for file in files if file.language)
    code = b"\n".join(definition.text for definition in everything).decode(errors="replace")
    pairs = frozenset(re.findall(r"\b(\w+)\.(?=(\w+))", code))
    functions = b"\n".join(
        definition.text
        for definition in reached.values()
        if definition.kind in ("case", "function")
    )
    return CaseUsage(
        uses, frozenset(dotted.union(*imported)), pairs, functions.decode(errors="replace")
    )

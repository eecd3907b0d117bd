"""All that some cases use, followed through the helpers and fixtures that they call."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from snowpr.languages import Definition, FileEdit, Uses
from snowpr.records.change import CaseName


@dataclass(frozen=True)
class Reach:
    uses: Uses
    modules: frozenset[str]
    """What their files import, and dotted names in their strings, as mocks are given."""
    pairs: frozenset[tuple[str, str]]
    """Each `a.b` in their code."""
    code: str
    """That of the cases and their helpers."""


def reach(files: Sequence[FileEdit], cases: Iterable[CaseName]) -> Reach:
    """`files` hold the cases, and the shared test code that the change edits."""
    wanted = set(cases)
    parsed = {file.path: file.language.definitions(file.new) for file in files if file.language}
    by_name: defaultdict[str, list[tuple[str, Definition]]] = defaultdict(list)
    for path, definitions in parsed.items():
        for one in definitions:
            by_name[one.short_name].append((path, one))
    case_files = {path for path, all_ in parsed.items() if any(one.kind == "case" for one in all_)}
    inherited = {
        case.name.rpartition(".")[2]
        for case in wanted
        if all(one.name != case.name for one in parsed.get(case.path, ()))
    }

    pending = [
        (path, one)
        for path, definitions in parsed.items()
        for one in definitions
        if one.implicit
        or CaseName(path=path, name=one.name) in wanted
        or (one.kind == "case" and one.short_name in inherited)
    ]
    reached: dict[int, Definition] = {}
    while pending:
        path, definition = pending.pop()
        if id(definition) not in reached:
            reached[id(definition)] = definition
            pending += [
                (place, one)
                for name in (*definition.uses.names, *definition.owner.split("."))
                for place, one in by_name.get(name, ())
                if one.kind != "case" and (place == path or place not in case_files)
            ]
            if definition.kind == "class":
                pending += [(path, one) for one in parsed[path] if one.owner == definition.name]

    # These run when a file is loaded, so one missing name there breaks every case in it.
    loaded = [one for all_ in parsed.values() for one in all_ if one.kind in ("import", "value")]
    everything = [*reached.values(), *loaded]
    literals = tuple(dict.fromkeys(text for one in reached.values() for text in one.uses.literals))
    dotted = {text for text in literals if re.fullmatch(r"\w+(\.\w+)+|\w*_\w+", text)}
    quoted = {word for text in dotted for word in text.split(".")}
    uses = Uses(
        names=frozenset(quoted.union(*(one.uses.names for one in everything))),
        attributes=frozenset(quoted.union(*(one.uses.attributes for one in everything))),
        keywords=frozenset(word for one in everything for word in one.uses.keywords),
        literals=literals,
    )
    imported = (file.language.imports(file.path, file.new) for file in files if file.language)
    code = b"\n".join(one.text for one in everything).decode(errors="replace")
    pairs = frozenset(re.findall(r"\b(\w+)\.(?=(\w+))", code))
    own = b"\n".join(one.text for one in reached.values() if one.kind in ("case", "function"))
    return Reach(uses, frozenset(dotted.union(*imported)), pairs, own.decode(errors="replace"))

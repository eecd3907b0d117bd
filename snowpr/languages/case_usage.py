"""Collects all that some cases use, following the helpers and fixtures that they call."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from snowpr.languages import Definition, FileEdit, Needs, Uses
from snowpr.languages.code import blanked
from snowpr.records.change import CaseName

_REFLECTED = re.compile(
    r"\b(?:(?:get|has|set)attr|patch\.object|spyOn|get(?:Declared)?(?:Method|Field)"
    r"""|(?:Method|Field)ByName|toHaveProperty)\((?:[\w.()]+, *)?["'](\w+)["']"""
)


@dataclass(frozen=True)
class CaseUsage:
    """What some cases and their helpers use."""

    uses: Uses
    """All that they name, and their strings."""
    needs: Needs
    """What of that is not their own."""
    quoted: frozenset[str]
    """The words in those of their strings that look like names."""
    overrides: frozenset[tuple[str, str]]
    """Each class that one of theirs extends, with each member that theirs defines."""
    modules: frozenset[str]
    """What their files import, and the dotted names in their strings, such as a mock's target."""
    pairs: frozenset[tuple[str, str]]
    """Each `a.b` in their code."""
    code: str
    """The source of the cases and their helpers."""
    builds_on_base: bool = False


def case_usage(files: Sequence[FileEdit], cases: Iterable[CaseName]) -> CaseUsage:
    """Returns what `cases` use. `files` hold them, and any shared test code that was edited."""
    parsed = {file.path: file.language.definitions(file.new) for file in files if file.language}
    located = [(path, definition) for path in parsed for definition in parsed[path]]
    reached = _reached(located, set(cases))
    # These run when a file is loaded, so one missing name there breaks every case in it.
    loaded = [definition for _, definition in located if definition.kind in ("import", "value")]
    all_uses = [definition.uses for definition in (*reached, *loaded)]
    needs = _needs(reached, loaded, located, {name for file in files for name in _in_macros(file)})
    dotted = {text for text in needs.literals if re.fullmatch(r"\w+(\.\w+)+|\w*_\w+", text)}
    imported = (file.language.imports(file.path, file.new) for file in files if file.language)
    code = _text(part for part in reached if part.kind in ("case", "function"))
    parents = {part.name: part.needs.names for part in reached if part.kind == "class"}
    return CaseUsage(
        Uses(
            names=frozenset().union(*(uses.names for uses in all_uses)),
            attributes=frozenset().union(*(uses.attributes for uses in all_uses)),
            keywords=frozenset().union(*(uses.keywords for uses in all_uses)),
            literals=needs.literals,
        ),
        needs,
        quoted=frozenset([*".".join(dotted).split("."), *_REFLECTED.findall(code)]),
        overrides=frozenset(
            (parent, part.short_name) for part in reached for parent in parents.get(part.owner, ())
        ),
        modules=frozenset(dotted.union(*imported)),
        pairs=frozenset(re.findall(r"\b(\w+)\.(?=(\w+))", _text((*reached, *loaded)))),
        code=code,
    )


def _needs(
    reached: Sequence[Definition],
    loaded: Sequence[Definition],
    located: Sequence[tuple[str, Definition]],
    in_macros: set[str],
) -> Needs:
    """Joins the needs of some test code, without the helpers and fields that its files define."""
    own, paths = defaultdict(set), {id(definition): path for path, definition in located}
    for path, definition in located:
        # A variable that loads a module stands for it, and an `impl` for the type that it adds to.
        is_own = definition.kind != "import" and b"require(" not in definition.text
        is_own = is_own and not definition.signature.startswith("impl")
        if is_own and not (definition.owner and definition.kind == "function"):
            own[path].add(definition.short_name)
    names, members = set(in_macros), set(in_macros)
    for part in (*reached, *loaded):
        qualified = {*part.uses.attributes, *part.uses.keywords}
        qualified.update(re.findall(r"(?:::|\.|->)\s*(\w+)", _text([part])))
        hidden = own[paths[id(part)]] - qualified
        names |= part.needs.names - hidden
        members |= part.needs.members - hidden
    return Needs(
        frozenset(names),
        frozenset(members),
        literals=tuple(dict.fromkeys(text for part in reached for text in part.needs.literals)),
        compared=frozenset().union(*(part.needs.compared for part in reached)),
        passed=frozenset().union(*(part.needs.passed for part in reached)),
        calls=frozenset().union(*(part.needs.calls for part in (*reached, *loaded))),
    )


def _in_macros(file: FileEdit) -> set[str]:
    """Returns the words in a Rust file outside its functions, where macros may declare cases."""
    if not (file.language and file.language.name == "rust"):
        return set()
    code = file.language.code(file.new)
    hidden = [*(block.span for block in code.functions), *code.spans.get("literal", ())]
    rest = blanked(code.stripped, hidden).decode(errors="replace")
    return {
        word for call in re.findall(r"\w! *[{(][^;]*", rest) for word in re.findall(r"\w+", call)
    }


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

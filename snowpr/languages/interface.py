"""Finds the new names of a fix that its tests use. A solution has to spell them the same way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from snowpr.languages import Definition, FileEdit
from snowpr.languages.case_usage import CaseUsage


@dataclass(frozen=True)
class Symbol:
    """A function, class, value or field that a solution must provide under this name."""

    name: str
    owner: str
    """Its class, if it has one."""
    signature: str
    doc: str = ""
    """It is empty for a private name, whose docstring tends to explain the fix."""
    new_parameters: tuple[str, ...] = ()
    """The parameters that the fix adds to a function that was there before."""
    exported: bool = False
    """It is defined elsewhere, and tests reach it through this module."""
    lost_parameters: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    """The new parameters that the tests pass by name."""
    private: bool = False
    implicit: bool = False
    """Tests use it without naming it, as with a constructor."""


@dataclass(frozen=True)
class Module:
    """A file of the fix, with the symbols that the tests need from it."""

    name: str
    path: str
    is_new: bool
    is_imported: bool
    symbols: tuple[Symbol, ...]


def new_interface(fix: Sequence[FileEdit], tests: CaseUsage) -> list[Module]:
    parsed = [
        (file, language, language.definitions(file.old), language.definitions(file.new))
        for file in fix
        if (language := file.language) and file.new
    ]
    introduced = {
        name
        for _, _, before, after in parsed
        for name in _defined_names(after) - _defined_names(before)
    }
    modules = []
    for file, language, before, after in parsed:
        name = _as_imported(language.module(file.path), file.path, tests)
        old = {definition.name for definition in before}
        exported = [
            Symbol(item.name, "", item.name, exported=True)
            for item in after
            if item.kind == "import" and item.name not in old
            if _is_reached_through(name, item.name, item.name in introduced, tests)
        ]
        # A name may have overloads, of which the tests can call any.
        needed = (*exported, *_symbols(before, after, tests))
        unique = {(symbol.owner, symbol.name, symbol.signature): symbol for symbol in needed}
        symbols = tuple(unique.values())
        imported = any(f"{module}.".startswith(f"{name}.") for module in tests.modules)
        if symbols or (not file.old and imported):
            modules.append(Module(name, file.path, not file.old, imported, symbols))
    # Tests see only a header. A solution may choose which source file goes with it.
    headers = {module.name for module in modules if _is_header(module.path)}
    return [module for module in modules if _is_header(module.path) or module.name not in headers]


def _as_imported(module: str, path: str, tests: CaseUsage) -> str:
    """Returns a module's name as the tests import it: a path does not say where packages start."""
    imports = [f"{name}." for name in tests.modules]
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    suffixes = (".".join(parts[start:]) for start in range(len(parts) - 1) if path.endswith(".py"))
    for name in (module, *suffixes):
        if any(imported.startswith(f"{name}.") for imported in imports):
            return name
    return module


def _is_header(path: str) -> bool:
    return path.endswith((".h", ".hh", ".hpp", ".hxx"))


def _defined_names(definitions: Sequence[Definition]) -> set[str]:
    return {definition.name for definition in definitions if definition.kind != "import"}


def _is_reached_through(module: str, name: str, is_new: bool, tests: CaseUsage) -> bool:
    if f"{module}.{name}" in tests.modules:
        return True
    return is_new and (module.rpartition(".")[2], name) in tests.pairs


def _symbols(
    before: Sequence[Definition], after: Sequence[Definition], tests: CaseUsage
) -> Iterator[Symbol]:
    old = {definition.name: definition for definition in before}
    old_texts = {definition.text for definition in before}
    uses = tests.uses
    for definition in after:
        if definition.kind == "import" or (definition.name in old and definition.text in old_texts):
            continue
        name, parent, is_private = definition.short_name, definition.owner, definition.private
        earlier, parameters = _predecessor(definition, before, after), definition.parameters
        if parent.startswith("_") and parent not in old and parent not in uses.names:
            continue
        doc = "" if is_private else definition.doc
        # Tests use these by using their class: its constructor, operators and declared fields.
        is_field = definition.kind == "value" and definition.signature != name and not is_private
        with_class = definition.implicit or (is_field and parent not in old)
        used = bool(parent and with_class) and parent.rpartition(".")[2] in uses.names
        used = used or (name in uses.names and not definition.implicit)
        old_parameters = earlier.parameters if earlier else ()
        added = tuple(parameter for parameter in parameters if parameter not in old_parameters)
        symbol = Symbol(
            name,
            parent,
            definition.signature,
            doc,
            keywords=tuple(parameter for parameter in added if parameter in uses.keywords),
            private=is_private,
            implicit=definition.implicit or name not in uses.names,
        )
        if earlier is None:
            if used:
                yield symbol
        elif earlier.kind != "import":
            # Parameters that were only renamed take the same calls.
            lost = tuple(parameter for parameter in old_parameters if parameter not in parameters)
            lost = lost if len(parameters) < len(old_parameters) else ()
            if ((added or lost) and used) or (symbol.keywords and not is_private):
                yield replace(symbol, new_parameters=added, lost_parameters=lost)
        for field in sorted(uses.attributes.intersection(definition.fields)):
            declared = any(member.name == f"{parent}.{field}" for member in after)
            if not (declared or _has_member(before, parent, field)):
                yield Symbol(field, parent, field, private=field.startswith("_"))


def _predecessor(
    definition: Definition, before: Sequence[Definition], after: Sequence[Definition]
) -> Definition | None:
    """Returns the definition that this one replaces. An overload beside the old ones is new."""
    old = {overload.signature: overload for overload in before if overload.name == definition.name}
    new = {overload.signature for overload in after if overload.name == definition.name}
    removed = [old[key] for key in old if key not in new]
    return old.get(definition.signature) or (removed[-1] if removed else None)


def _has_member(definitions: Sequence[Definition], parent: str, name: str) -> bool:
    members = (member for member in definitions if member.owner == parent)
    return any(member.short_name == name or name in member.fields for member in members)

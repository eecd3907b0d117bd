"""The new names of a fix that its tests use. A solution has to spell them the same way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from snowpr.languages import Definition, FileEdit
from snowpr.languages.reach import Reach


@dataclass(frozen=True)
class Symbol:
    name: str
    owner: str
    """Its class, if it has one."""
    signature: str
    doc: str = ""
    """Empty for a private name, whose docstring tends to explain the fix."""
    new_parameters: tuple[str, ...] = ()
    """Set where the function was there before."""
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
    name: str
    path: str
    is_new: bool
    is_imported: bool
    symbols: tuple[Symbol, ...]


def new_interface(fix: Sequence[FileEdit], tests: Reach) -> list[Module]:
    parsed = [
        (
            file,
            file.language,
            file.language.definitions(file.old),
            file.language.definitions(file.new),
        )
        for file in fix
        if file.language and file.new
    ]
    introduced = {
        name for _, _, before, after in parsed for name in _own_names(after) - _own_names(before)
    }
    modules = []
    for file, language, before, after in parsed:
        name = _as_imported(language.module(file.path), file.path, tests)
        old = {one.name for one in before}
        exported = [
            Symbol(one.name, "", one.name, exported=True)
            for one in after
            if one.kind == "import" and one.name not in old
            if _is_reached_through(name, one.name, one.name in introduced, tests)
        ]
        # A name may have overloads, of which the tests can call any.
        found = (*exported, *_symbols(before, after, tests))
        symbols = tuple({(one.owner, one.name, one.signature): one for one in found}.values())
        imported = any(f"{module}.".startswith(f"{name}.") for module in tests.modules)
        if symbols or (not file.old and imported):
            modules.append(Module(name, file.path, not file.old, imported, symbols))
    # Tests see a header, and which source file goes with it is the solution's own business.
    headers = {one.name for one in modules if _is_header(one.path)}
    return [one for one in modules if _is_header(one.path) or one.name not in headers]


def _as_imported(module: str, path: str, tests: Reach) -> str:
    """Where a Python package starts, a path does not say, and the tests' imports may."""
    imports = [f"{one}." for one in tests.modules]
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    tails = (".".join(parts[start:]) for start in range(len(parts) - 1) if path.endswith(".py"))
    names = (one for one in (module, *tails) if any(x.startswith(f"{one}.") for x in imports))
    return next(names, module)


def _is_header(path: str) -> bool:
    return path.endswith((".h", ".hh", ".hpp", ".hxx"))


def _own_names(definitions: Sequence[Definition]) -> set[str]:
    return {one.name for one in definitions if one.kind != "import"}


def _is_reached_through(module: str, name: str, is_new: bool, tests: Reach) -> bool:
    if f"{module}.{name}" in tests.modules:
        return True
    return is_new and (module.rpartition(".")[2], name) in tests.pairs


def _symbols(
    before: Sequence[Definition], after: Sequence[Definition], tests: Reach
) -> Iterator[Symbol]:
    old = {one.name: one for one in before}
    texts = {one.text for one in before}
    uses = tests.uses
    for one in after:
        if one.kind == "import" or (one.name in old and one.text in texts):
            continue
        name, parent, earlier = one.short_name, one.owner, _earlier(one, before, after)
        if parent.startswith("_") and parent not in old and parent not in uses.names:
            continue
        doc = "" if one.private else one.doc
        # Tests use these by using their class: its constructor, operators and declared fields.
        is_field = one.kind == "value" and one.signature != name and not one.private
        with_class = one.implicit or (is_field and parent not in old)
        used = parent.rpartition(".")[2] in uses.names if parent and with_class else False
        used = used or (name in uses.names and not one.implicit)
        had = earlier.parameters if earlier else ()
        added = tuple(word for word in one.parameters if word not in had)
        symbol = Symbol(
            name,
            parent,
            one.signature,
            doc,
            keywords=tuple(word for word in added if word in uses.keywords),
            private=one.private,
            implicit=one.implicit or name not in uses.names,
        )
        if earlier is None:
            if used:
                yield symbol
        elif earlier.kind != "import":
            # Parameters that were only renamed take the same calls.
            lost = tuple(word for word in had if word not in one.parameters)
            lost = lost if len(one.parameters) < len(had) else ()
            if ((added or lost) and used) or (symbol.keywords and not one.private):
                yield replace(symbol, new_parameters=added, lost_parameters=lost)
        for field in sorted(uses.attributes.intersection(one.fields)):
            declared = any(other.name == f"{parent}.{field}" for other in after)
            if not (declared or _has_member(before, parent, field)):
                yield Symbol(field, parent, field, private=field.startswith("_"))


def _earlier(
    one: Definition, before: Sequence[Definition], after: Sequence[Definition]
) -> Definition | None:
    """What it takes the place of. An overload beside the old ones is new."""
    old, new = ({x.signature: x for x in side if x.name == one.name} for side in (before, after))
    gone = [old[key] for key in old if key not in new]
    return old.get(one.signature) or (gone[-1] if gone else None)


def _has_member(definitions: Sequence[Definition], parent: str, name: str) -> bool:
    members = (one for one in definitions if one.owner == parent)
    return any(one.short_name == name or name in one.fields for one in members)

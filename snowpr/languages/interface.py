"""Finds the new names of a fix that its tests use. A solution has to spell them the same way."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from snowpr.languages import Definition, FileEdit
from snowpr.languages.case_usage import CaseUsage
from snowpr.languages.inheritance import Declarations, FixedFile, lineage

# Here a test can use an object whose class no signature gives.
_UNTYPED = ("python", "javascript", "typescript", "dbt")
_OVERRIDES = re.compile(r"@Override\b|\) (const )?override\b")
_NOT_OF_THE_TYPE = re.compile(
    r"@\w+(\([^()]*\))?|\[\[.*?\]\]|^func \([^()]*\)"
    r"|\b(final|synchronized|inline|constexpr|noexcept|virtual|override|mut)\b"
)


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


def new_interface(
    fix: Sequence[FileEdit], tests: CaseUsage, declarations: Declarations
) -> list[Module]:
    files = [
        FixedFile(edit, edit.language, *edit.language.versions(edit.old, edit.new))
        for edit in fix
        if edit.language
    ]
    modules = []
    for file in (file for file in files if file.edit.new):
        finder = _SymbolFinder(file, files, tests, declarations)
        # A name may have overloads, of which the tests can call any.
        unique = {(item.owner, item.name, item.signature): item for item in finder.symbols()}
        is_new, symbols = not file.edit.old, tuple(unique.values())
        if symbols or (is_new and finder.is_imported):
            modules.append(
                Module(finder.module, file.edit.path, is_new, finder.is_imported, symbols)
            )
    # Tests see only a header. A solution may choose which source file goes with it.
    headers = {module.name for module in modules if _is_header(module.path)}
    return [module for module in modules if _is_header(module.path) or module.name not in headers]


class _SymbolFinder:
    """Finds the symbols that the tests need from one file of the fix."""

    def __init__(
        self, file: FixedFile, fix: Sequence[FixedFile], tests: CaseUsage, base: Declarations
    ) -> None:
        self._file, self._fix, self._tests, self._base = file, fix, tests, base
        self._language, path = file.language.name, file.edit.path
        self.module = _as_imported(file.language.module(path), path, tests)
        # Tests that compile on the base need no other types.
        self._is_compiled = self._language not in _UNTYPED and not tests.builds_on_base
        starts = (f"{self.module}.", f"{self.module.removesuffix('.index')}.")
        self.is_imported = any(f"{module}.".startswith(starts) for module in tests.modules)

    def symbols(self) -> list[Symbol]:
        old = {(item.name, item.text) for item in self._before}
        changed = [item for item in self._file.after if (item.name, item.text) not in old]
        defined = [
            symbol
            for item in changed
            if item.kind != "import" and self._is_reachable(item)
            for symbol in (*self._declared(item), *self._fields(item))
        ]
        own = {symbol.name for symbol in defined if not (symbol.owner or symbol.new_parameters)}
        exports = (name for name in self._new_exports() if name not in own)
        return [*(Symbol(name, "", name, exported=True) for name in exports), *defined]

    @cached_property
    def _before(self) -> list[Definition]:
        """What it defined, and what moved here in a way that the tests cannot see."""
        folder, moved = posixpath.dirname(self._file.edit.path), []
        for other in (other for other in self._fix if other is not self._file):
            if self._language == "go":
                is_unseen = posixpath.dirname(other.edit.path) == folder
            else:
                is_unseen = not (self.is_imported or self._language in ("java", "rust", "dbt"))
            moved += other.removed if is_unseen else []
        return [*self._file.before, *moved]

    @cached_property
    def _quoted(self) -> frozenset[str]:
        """The names that the tests give as strings. One that the fix has as a string is a key."""
        items = (item for file in self._fix for item in file.after if item.short_name != "__all__")
        keys = {text for item in items for text in item.uses.literals}
        return self._tests.quoted - keys

    def _is_named(self, item: Definition) -> bool:
        name, tests = item.short_name, self._tests
        if name in self._quoted or (_class_of(item), name) in tests.overrides:
            return True
        if item.exported and name == "exports":
            return self.is_imported
        if item.owner and item.kind not in ("class", "suite"):
            return name in tests.needs.members
        # A test names a fixture by its own parameter.
        is_fixture = b"fixture" in item.text.partition(b"def ")[0] and item.kind == "function"
        return name in (tests.uses.names if is_fixture else tests.needs.names)

    def _is_reachable(self, item: Definition) -> bool:
        """Whether a test can get at it, or only uses the same word for something else."""
        owners = [
            other for other in self._file.after if f"{item.name}.".startswith(f"{other.name}.")
        ]
        is_hidden = item.private or any(
            other.private for other in owners if other.name != item.name
        )
        if self._language == "java" and is_hidden:
            return item.short_name in self._quoted
        owner = _class_of(item)
        if not owner or self._was_defined(item.owner) or owner in self._tests.needs.names:
            return True
        if self._language in _UNTYPED:
            return not owner.startswith("_")
        was_here = any(item.short_name.encode() in file.edit.old for file in self._fix)
        return owner in self._given_types or not was_here

    @cached_property
    def _given_types(self) -> set[str]:
        """The words in the signatures of what the tests name."""
        items = (item for file in self._fix for item in file.after if item.kind != "import")
        named = (item for item in items if item.short_name in self._tests.needs.names)
        return {word for item in named for word in re.findall(r"\w+", item.signature)}

    def _was_defined(self, name: str) -> bool:
        return any(item.name == name for item in self._before)

    def _declared(self, item: Definition) -> Iterator[Symbol]:
        owner, tests = item.owner, self._tests
        # Tests use these by using their class: its constructor, operators and declared fields.
        is_field = item.kind == "value" and item.signature != item.short_name and not item.private
        is_field = is_field and "ClassVar" not in item.signature and not self._was_defined(owner)
        is_named = self._is_named(item) and not item.implicit
        has_class = bool(owner) and _class_of(item) in tests.needs.names
        is_used = is_named or (has_class and (item.implicit or is_field))
        by_name = tests.uses.keywords if self._language == "python" else frozenset()
        if not (is_used or by_name.intersection(item.parameters)) or self._is_implied(item):
            return
        own = _predecessor(item, self._before, self._file.after)
        earlier = own or next(self._inherited(item), None)
        old_parameters = earlier.parameters if earlier else ()
        added = tuple(name for name in item.parameters if name not in old_parameters)
        symbol = Symbol(
            item.short_name,
            owner,
            item.signature,
            "" if item.private else item.doc,
            keywords=tuple(name for name in added if name in by_name),
            private=item.private,
            implicit=not is_named or item.short_name == "exports",
        )
        if earlier is None:
            if is_used:
                yield symbol
        elif earlier.kind != "import":
            # Parameters that were only renamed take the same calls.
            growth = len(item.parameters) - len(old_parameters)
            lost = tuple(name for name in old_parameters if name not in item.parameters)
            gains = growth > 0 and self._may_pass(item, added)
            is_recounted = is_used and (gains or (own and growth < 0))
            # A keyword may reach a function through another's `**options`.
            if is_recounted or (symbol.keywords and (is_used or not item.private)):
                yield replace(symbol, new_parameters=added, lost_parameters=lost * (growth < 0))
            elif is_named and own and self._is_compiled and _is_retyped(own, item):
                yield replace(symbol, doc="")

    def _is_implied(self, item: Definition) -> bool:
        """Whether the head of its class says that it exists, as with a trait's method."""
        if self._language == "rust":
            blocks = (other for other in self._file.after if other.signature.startswith("impl"))
            if item.signature.startswith("impl"):
                return " for " not in item.signature
            traits = (other.text for other in blocks if " for " in other.signature)
            return item.kind == "function" and any(item.text in text for text in traits)
        return bool(_OVERRIDES.search(item.signature)) and not self._was_defined(item.name)

    def _inherited(self, item: Definition) -> Iterator[Definition]:
        if not item.owner or item.implicit:
            return
        for member in lineage(item.owner, self._file, self._fix, self._base):
            is_namesake = member.short_name == item.short_name or item.short_name in member.fields
            is_other = member.private or len(member.parameters) != len(item.parameters)
            if is_namesake and (self._language in _UNTYPED or not is_other):
                yield member

    def _counts(self, item: Definition) -> list[float]:
        """Returns the number of arguments by position in each of the tests' calls of it."""
        name = _class_of(item) if item.implicit else item.short_name
        return [count for callee, count in self._tests.needs.calls if callee == name]

    def _may_pass(self, item: Definition, added: Sequence[str]) -> bool:
        """Whether a call in the tests may reach one of these parameters by position."""
        if self._language == "python":
            by_position = re.split(r"[(,] ?\*", item.signature)[0]
            added = [name for name in added if re.search(rf"\b{name}\b", by_position)]
        first = min(map(item.parameters.index, added), default=None)
        return first is not None and max(self._counts(item), default=first + 1) > first

    def _fields(self, item: Definition) -> Iterator[Symbol]:
        """Yields the attributes that a method newly gives its object."""
        owner = item.owner
        for field in sorted((self._tests.uses.attributes | self._quoted).intersection(item.fields)):
            if any(member.name == f"{owner}.{field}" for member in self._file.after):
                continue
            old = [member for member in self._before if member.owner == owner]
            old += lineage(owner, self._file, self._fix, self._base)
            known = re.compile(rf"\b(self|this)\.{re.escape(field)}\b".encode())
            if not any(member.short_name == field or known.search(member.text) for member in old):
                yield Symbol(field, owner, field, private=field.startswith("_"))

    def _new_exports(self) -> Iterator[str]:
        """Yields the names that the tests newly reach through this module."""
        before, after, tests = self._file.before, self._file.after, self._tests
        if self._language in ("javascript", "typescript"):
            old = {item.name for item in before if item.exported}
            new = (item.name for item in after if item.exported and item.name not in old)
            yield from (name for name in new if self.is_imported and name in tests.needs.names)
            return
        old = {item.name for item in before}
        introduced = {
            name
            for file in self._fix
            for name in _defined_names(file.after) - _defined_names(file.before)
        }
        for name in (item.name for item in after if item.kind == "import"):
            is_paired = name in introduced and (self.module.rpartition(".")[2], name) in tests.pairs
            if name not in old and (is_paired or f"{self.module}.{name}" in tests.modules):
                yield name


def _as_imported(module: str, path: str, tests: CaseUsage) -> str:
    """Returns a module's name as the tests import it: a path does not say where packages start."""
    imports = [f"{name}." for name in tests.modules]
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    suffixes = (".".join(parts[start:]) for start in range(len(parts) - 1) if path.endswith(".py"))
    for name in (module, *suffixes):
        if any(imported.startswith(f"{name}.") for imported in imports):
            return name
    return module


def _class_of(item: Definition) -> str:
    """Returns the word by which tests name a member's class."""
    return item.owner.partition("<")[0].rpartition(".")[2]


def _is_header(path: str) -> bool:
    return path.endswith((".h", ".hh", ".hpp", ".hxx"))


def _defined_names(definitions: Sequence[Definition]) -> set[str]:
    return {definition.name for definition in definitions if definition.kind != "import"}


def _is_retyped(old: Definition, new: Definition) -> bool:
    """Returns whether a declaration has other types than it had, or is visible to more code."""

    def types(item: Definition) -> list[str]:
        tokens = re.findall(r"\w+|\S", _NOT_OF_THE_TYPE.sub("", item.signature))
        return [token for token in tokens if token not in (*item.parameters, ",")]

    is_function = old.kind == new.kind == "function"
    is_field = bool(new.owner) and new.kind == "value" and "=" not in old.signature + new.signature
    return (is_function or is_field) and types(old) != types(new)


def _predecessor(
    definition: Definition, before: Sequence[Definition], after: Sequence[Definition]
) -> Definition | None:
    """Returns the definition that this one replaces. An overload beside the old ones is new."""
    old = {overload.signature: overload for overload in before if overload.name == definition.name}
    new = {overload.signature for overload in after if overload.name == definition.name}
    removed = [old[key] for key in old if key not in new]
    return old.get(definition.signature) or (removed[-1] if removed else None)

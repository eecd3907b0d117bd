"""Finds the test code that depends on some places in it, and cuts that code out of its files."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from snowpr.languages.code import Span, Splice, blanked, spliced
from snowpr.languages.definition import SyntaxDefinition
from snowpr.languages.names import FileNames
from snowpr.languages.privacy import ChangedFile, PlacedMacro, span_of
from snowpr.records.change import CaseName

_WRAPPERS = re.compile(r"(lexical|variable|var|const|type|template)_declaration|export_statement")
_IMPORTED = ("aliased_import", "import_specifier")


@dataclass(eq=False)
class Part:
    """A case, helper, fixture, table, import or class of the tests."""

    file: ChangedFile
    definition: SyntaxDefinition


class CaseCode:
    """The cases of some files, with the helpers and fixtures that they depend on."""

    def __init__(self, files: Iterable[ChangedFile]) -> None:
        self._files = list(files)

    def at(self, file: ChangedFile, span: Span) -> list[Part]:
        """Returns the parts that a place belongs to. A loose statement belongs to none."""
        inner = file.enclosing(span)
        if inner and inner[0].kind == "import":
            inner = [item for item in inner if _imported(item).holds(span)] or inner
        elif inner and inner[0].kind in ("class", "suite") and (block := inner[0].block):
            inner = [] if block.body.holds(span) and inner[0].name in self._suites else inner
        return [
            part for part in self._by_file[file.path] if any(part.definition is d for d in inner)
        ]

    def depending_on(self, causes: Iterable[Part], with_old_setup: bool = True) -> set[Part]:
        """Returns these parts and all that need them, directly or not.

        Without `with_old_setup`, it stops at set-up code that the base has and runs unasked.
        """
        reached, pending = set[Part](), list(causes)
        while pending:
            part = pending.pop()
            is_old_setup = part.definition.implicit and not part.file.is_new(
                span_of(part.definition)
            )
            if part not in reached and (with_old_setup or not is_old_setup):
                reached.add(part)
                pending += self._users(part)
        return reached

    def parts_in(self, file: ChangedFile) -> list[Part]:
        return self._by_file[file.path]

    def cases_in(self, file: ChangedFile) -> list[Part]:
        return [part for part in self._by_file[file.path] if part.definition.kind == "case"]

    def has_case(self, parts: Collection[Part], case: CaseName) -> bool:
        """Whether a case is among the parts. It may be a subtest, or be inherited."""
        for name in (case.name, case.name.partition("/")[0]):
            if defined := self._by_name.get((case.path, name)):
                return any(part in parts for part in defined)
        owner, _, short_name = case.name.rpartition(".")
        return any(part in parts for part in self._by_name.get((case.path, owner), ())) or any(
            part.definition.kind == "case" and part.definition.short_name == short_name
            for part in parts
        )

    def without(self, parts: Collection[Part]) -> dict[str, bytes]:
        """Returns the files that hold these parts, with the parts cut out."""
        contents = {}
        for file in dict.fromkeys(part.file for part in parts):
            own = self._by_file[file.path]
            gone = [part for part in own if part in parts or self._is_emptied(part, parts)]
            kept = {span_of(part.definition) for part in own if part not in gone}
            spans = (_cut(file, part.definition, kept) for part in gone)
            contents[file.path] = _compiling(
                file, spliced(file.source, (Splice(s, b"") for s in spans))
            )
        return contents

    def _is_emptied(self, part: Part, parts: Collection[Part]) -> bool:
        """Python has no class without a body, and JavaScript's runners no suite without a case."""
        members = self._members(part) if part.definition.kind == "suite" else []
        return bool(members) and all(member in parts for member in members)

    def _users(self, cause: Part) -> Iterator[Part]:
        definition, file = cause.definition, cause.file
        if definition.kind == "case":
            return
        yield from self._members(cause)
        if definition.owner and (definition.implicit or definition.owner not in self._suites):
            owners = self._by_name.get((file.path, definition.owner), ())
            yield from (owner for owner in owners if owner.definition.kind != "import")
            return
        if definition.implicit:
            folder = f"{posixpath.dirname(file.path)}/".lstrip("/")
            below = (other for other in self._files if other.path.startswith(folder))
            yield from self.cases_in(file) or (case for f in below for case in self.cases_in(f))
            return
        if file.family != "javascript" or definition.kind != "suite":
            users = self._by_word[definition.short_name]
            yield from (user for user in users if self._means(user, cause))

    def _means(self, user: Part, cause: Part) -> bool:
        """Whether the cause's name, where the user has it, means the cause."""
        file, word = user.file, cause.definition.short_name
        if file is cause.file:
            own = self._by_name.get((file.path, f"{user.definition.owner}.{word}"), [cause])
            return cause in own
        if cause.definition.kind == "import" or file.family != cause.file.family:
            return False
        kinds = {item.kind for item in file.definitions if item.short_name == word}
        if kinds - {"import"}:
            return False
        if file.family == "go":
            return posixpath.dirname(file.path) == posixpath.dirname(cause.file.path)
        is_shared = cause.definition.owner and file.family != "rust"
        return bool(kinds or is_shared or not self.cases_in(cause.file))

    def _members(self, owner: Part) -> list[Part]:
        parts = self._by_file[owner.file.path] if owner.definition.kind != "import" else []
        return [part for part in parts if part.definition.owner == owner.definition.name]

    @cached_property
    def _by_file(self) -> dict[str, list[Part]]:
        return {
            file.path: [
                Part(file, item) for item in file.definitions if file.in_tests(span_of(item))
            ]
            for file in self._files
        }

    @cached_property
    def _parts(self) -> Sequence[Part]:
        return [part for parts in self._by_file.values() for part in parts]

    @cached_property
    def _by_name(self) -> dict[tuple[str, str], list[Part]]:
        named = defaultdict(list)
        for part in self._parts:
            named[part.file.path, part.definition.name].append(part)
        return named

    @cached_property
    def _by_word(self) -> dict[str, list[Part]]:
        users = defaultdict(list)
        for part in self._parts:
            item = part.definition
            # A string may name a fixture, or the method that gives a case its parameters.
            words = (
                {item.short_name}
                if item.kind == "import"
                else {*item.uses.names, *item.uses.literals}
            )
            for word in words:
                users[word].append(part)
        return users

    @cached_property
    def _suites(self) -> set[str]:
        """The classes that hold cases, with their parents. Their members are used one by one."""
        definitions = [part.definition for part in self._parts]
        suites = {item.owner for item in definitions if item.kind == "case"}
        suites |= {item.name for item in definitions if item.kind == "suite"}
        return suites.union(*(item.uses.names for item in definitions if item.name in suites))


def _imported(definition: SyntaxDefinition) -> Span:
    """Returns the part of an import statement that binds this one name."""
    node = definition.captured["name"][0]
    return Span(
        *(node.parent if node.parent and node.parent.type in _IMPORTED else node).byte_range
    )


def _cut(file: ChangedFile, definition: SyntaxDefinition, kept: Collection[Span]) -> Span:
    """Returns what must go with a definition: its keyword, its comments and the lines it leaves."""
    if definition.kind == "import" and span_of(definition) in kept:
        start, end = _imported(definition)
        if comma := re.compile(rb"\s*,[ \t]*").match(file.source, end):
            return Span(start, comma.end())
        comma = re.search(rb",[ \t]*\Z", file.source[:start])
        return Span(comma.start() if comma else start, end)
    if isinstance(definition, PlacedMacro):
        return definition.span
    first, last = definition.captured["whole"][0], definition.captured["whole"][-1]
    while (outer := last.parent) and _WRAPPERS.fullmatch(outer.type) and _is_alone(last, outer):
        first = last = outer
    while (above := first.prev_sibling) and "comment" in above.type:
        line = file.whole_lines(Span(*above.byte_range))
        if (
            file.source[line.start : above.start_byte].strip()
            or line.end < first.start_byte - first.start_point.column
        ):
            break
        first = above
    lines = file.whole_lines(span := Span(first.start_byte, last.end_byte))
    if file.source[lines.start : span.start].strip() or file.source[span.end : lines.end].strip():
        return span
    return Span(lines.start, len(file.source) - len(file.source[lines.end :].lstrip(b"\r\n")))


def _is_alone(node: Node, parent: Node) -> bool:
    return [child.type for child in parent.named_children].count(node.type) == 1


def _compiling(file: ChangedFile, source: bytes) -> bytes:
    """Go refuses an import that is not used, so each that the cuts left over gets a blank name."""
    if file.family != "go" or not file.language:
        return source
    codes = map(file.language.code, (file.source, source))
    before, after = (blanked(code.stripped, code.spans.get("literal", ())) for code in codes)
    splices = []
    for name, spec in FileNames(file.path, source, file.language).imported.items():
        use, path = (
            re.compile(rb"(?<![\w.])%b\.\w" % re.escape(name.encode())),
            spec.named_children[-1],
        )
        if use.search(before) and not use.search(after):
            splices.append(Splice(Span(spec.start_byte, path.start_byte), b"_ "))
    return spliced(source, splices)

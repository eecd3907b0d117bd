"""Copies some cases of a test file into a new file, which can stand beside the old one."""

import re
from collections import Counter
from collections.abc import Collection, Container
from pathlib import PurePosixPath

from snowpr.languages.code import Span, Splice, blanked, spliced
from snowpr.languages.cutting import CaseCode, Part
from snowpr.languages.privacy import ChangedFile, span_of
from snowpr.languages.syntax import field_text

FAMILIES = ("python", "go", "javascript", "java", "rust")
"""The languages whose test tools find a new file with no edit to a build file."""

_WORD = re.compile(rb"[\w$]+")
_TEST_ENDING = re.compile(r"(?:[-_.](?:tests?|spec)|Tests?|TestCase|IT)?(?:\.\w+)+$")


def marked_path(path: str, mark: str) -> str:
    """Returns the path with a mark where it does not hide that the file is a test."""
    file = PurePosixPath(path)
    name = f"test_test{file.suffix}" if file.stem in ("test", "tests") else file.name
    return str(file.with_name(_TEST_ENDING.sub(lambda end: mark + end[0], name, count=1)))


def copy_of(
    file: ChangedFile, cases: Collection[str], mark: str, shared: Container[str] = ()
) -> bytes:
    """Returns the file with only these cases, and the helpers and imports that they need.

    `shared` are the names that the other files of a Go package declare, which it must not repeat.
    """
    code = CaseCode([file])
    parts = code.parts_in(file)
    wanted = [part for part in code.cases_in(file) if part.definition.name in cases]
    spans = [span_of(part.definition) for part in wanted]
    others = [p for p in parts if not any(span_of(p.definition).holds(span) for span in spans)]
    holders = {part.definition.name for part in parts if part not in others}

    def is_unwanted(part: Part) -> bool:
        item = part.definition
        is_group = item.kind == "suite" and file.family == "javascript"
        return item.kind == "case" or is_group or (item.owner or item.name) in shared

    gone = set(filter(is_unwanted, others))
    helpers = [part for part in others if _needs_a_mention(part, holders)]
    while unused := _unmentioned(file, [part for part in helpers if part not in gone], gone):
        names = {part.definition.name for part in unused}
        gone |= {part for part in others if part in unused or part.definition.owner in names}
    source = code.without(gone).get(file.path, file.source)
    kept = [part.definition for part in parts if part not in gone]
    if file.family == "go":
        # A package that only the other cases imported may not exist yet.
        blank = re.compile(rb'(?m)^[ \t]*(?:import )?_ ".*\n')
        source = blank.sub(lambda line: line[0] if line[0] in file.source else b"", source)
        own = {item.short_name for item in kept if item.kind == "case" or not item.owner}
        return _renamed(file, source, {name: name + mark for name in own - {"_", "init"}})
    if file.family == "java":
        classes = {item.name for item in kept if not item.owner and item.kind != "import"}
        stems = {name: marked_path(f"{name}.java", mark).removesuffix(".java") for name in classes}
        return _renamed(file, source, stems)
    return source


def _needs_a_mention(part: Part, holders: Container[str]) -> bool:
    """Whether a part has no effect unless other code names it."""
    item, family = part.definition, part.file.family
    if item.implicit:
        return False
    if family == "python":
        # A parent class may call a method, and a block must not be left empty.
        return item.nodes[0].start_point.column == 0
    if item.kind == "import":
        # Rust's traits and JSX's `React` are used without being named.
        return family != "rust" and item.name != "React"
    return not item.owner or (item.owner in holders and not item.text.startswith(b"@"))


def _unmentioned(file: ChangedFile, helpers: Collection[Part], gone: Collection[Part]) -> set[Part]:
    """Returns the helpers that nothing else names, once the parts that are gone are left out."""
    imports = [p for p in (*helpers, *gone) if p.definition.kind == "import"]
    rest = blanked(file.source, (span_of(part.definition) for part in (*gone, *imports)))
    words = Counter(_WORD.findall(rest))
    for part in helpers:
        item = part.definition
        # Go's methods stand outside their type, and name it.
        members = (m for m in file.definitions if file.family == "go" and m.owner == item.name)
        outside = (span for span in map(span_of, members) if not span_of(item).holds(span))
        for span in (span_of(item), *outside):
            words[_name(part)] -= _WORD.findall(span.of(rest)).count(_name(part))
    return {part for part in helpers if words[_name(part)] <= 0}


def _name(part: Part) -> bytes:
    item = part.definition
    around = item.captured["name"][0].parent if item.kind == "import" else None
    return ((around and field_text(around, "alias")) or item.short_name).encode()


def _renamed(file: ChangedFile, source: bytes, names: dict[str, str]) -> bytes:
    """Renames what a whole package can see, but not in strings or after a dot."""
    assert file.language
    code = blanked(source, file.language.code(source).spans.get("literal", ()))
    splices = (
        Splice(Span(*word.span()), names[name].encode())
        for word in _WORD.finditer(code)
        if (name := word[0].decode()) in names and code[word.start() - 1] != ord(".")
    )
    return spliced(source, splices)

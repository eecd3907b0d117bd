"""Canaries for the tools that may start a process for each unit.

A canary is modelled on a graded case. It does what that case does, and then fails through the
same kind of assertion, so that it passes where those were disarmed or the case was skipped.
"""

import json
import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice

from snowpr.git.store import Tree
from snowpr.home.data import Data
from snowpr.languages import Definition, Language
from snowpr.languages.registry import load_languages
from snowpr.records.task import Canary, Case, Cases

WORDS = (
    *("after", "again", "basic", "blank", "both", "default", "empty", "extra", "first", "fresh"),
    *("given", "inner", "large", "later", "local", "long", "many", "mixed", "named", "nested"),
    *("next", "once", "order", "other", "outer", "plain", "short", "single", "small", "twice"),
)
_MOST_MODELS = 5
_MOST_NAMES = 20_000
_JAVA_FAILURES = {
    "assertEquals": "(1L, 2L)",
    "assertTrue": "(false)",
    "assertFalse": "(true)",
    "assertNotNull": "((Object) null)",
    "assertThat": "(1).isEqualTo(2)",
}
_JAVA_ASSERTION = re.compile(rf"[\w.]*\b({'|'.join(_JAVA_FAILURES)})(?=\()")
_CPP_FAILURES = {"EQ": "1, 2", "NE": "1, 1", "TRUE": "false", "FALSE": "true", "STREQ": '"a", "b"'}
_CPP_ASSERTION = re.compile(rf"\b(?:EXPECT|ASSERT)_({'|'.join(_CPP_FAILURES)})\b")
_MATCHERS = {
    **dict.fromkeys(("toBe", "toEqual", "toStrictEqual", "toContain", "toMatch"), '("b")'),
    **dict.fromkeys(("toBeFalsy", "toBeNull", "toBeUndefined", "toThrow", "toThrowError"), "()"),
    "toHaveLength": "(2)",
    "toMatchObject": "({ b: 1 })",
}
_MATCHER = re.compile(rf"(?s)\bexpect\(.*?\.({'|'.join(_MATCHERS)})\(")
_JAVASCRIPT_CASE = re.compile(r"""(?s)(it|test)\(\s*(["'`])(?:\\.|.)*?\2\s*,(.*)\)\s*;?""")


@dataclass(frozen=True)
class Model:
    case: Case
    source: bytes
    definition: Definition
    siblings: Sequence[Definition]
    """The cases of its class or suite in that file, in their order."""
    chance: random.Random

    @property
    def text(self) -> str:
        return self.definition.text.decode(errors="surrogateescape")

    def name(self, stem: str) -> str:
        return "_".join([stem, *self.chance.sample(WORDS, 3)])

    def end_of(self, definition: Definition) -> int:
        # In Rust the text has the attributes on lines of their own, wherever they stood.
        text = definition.text
        text = text if text in self.source else text[text.find(b"fn ") :]
        return self.source.index(text) + len(text)

    def canary(self, case_id: str, offset: int, text: str) -> Canary:
        case = self.case
        return Canary(id=case_id, unit=case.unit, path=case.source.path, offset=offset, text=text)

    def id_with(self, name: str) -> str:
        unit, _, own = self.case.id.partition("::")
        old = rf"(?<![^.: ]){re.escape(self.definition.short_name)}(?=$|[\[(/])"
        # The last, since a class or a suite may have the same name.
        found = [*re.finditer(old, own.partition("[")[0])] or [*re.finditer(old, own)]
        start, end = found[-1].span() if found else (0, len(own))
        return f"{unit}::{own[:start]}{name}{own[end:]}"


def one_a_unit(tree: Tree, cases: Cases, salt: str) -> Iterator[Sequence[Canary]]:
    """As `Runner.canaries`, for ids that start with UNIT:: and spell the case's name."""
    units = dict.fromkeys(case.unit for case in cases.graded)
    models = [[*islice(_models(tree, cases, unit, salt), _MOST_MODELS)] for unit in units]
    ways = [
        found
        for unit, each in zip(units, models, strict=True)
        if (found := [*filter(None, map(_ways, each))] or [*_unmodelled(tree, unit, salt)])
    ]
    tries = (
        [each[0][0] for each in ways],
        [each[-1][0] for each in ways],
        [each[0][1] for each in ways],
        [each[-1][1] for each in ways[:1]],
    )
    yield from dict.fromkeys(tuple(one) for one in tries if one)


def _models(tree: Tree, cases: Cases, unit: str, salt: str) -> Iterator[Model]:
    for source, case in {one.source: one for one in cases.graded if one.unit == unit}.items():
        if case.id != unit and (language := _language(source.path)):
            content = tree.read(source.path)
            found = [one for one in language.definitions(content) if one.kind == "case"]
            for own in [one for one in found if one.name == source.name][:1]:
                siblings = [one for one in found if one.owner == own.owner]
                yield Model(case, content, own, siblings, random.Random(f"{salt} {source}"))


def _ways(model: Model) -> tuple[Canary, Canary] | None:
    """One that repeats its model, and a plain one for a model that cannot run twice."""
    language = _language(model.case.source.path)
    return _WRITERS[language.name](model) if language else None


def _java(model: Model) -> tuple[Canary, Canary] | None:
    old = model.definition.short_name
    head, found, _ = model.text.partition(f" {old}()")
    if not found:
        return None
    # JUnit runs a class's methods in the order of their names' hashes.
    latest = max(_java_hash(one.short_name) for one in model.siblings)
    names = (model.name(old) for _ in range(_MOST_NAMES))
    name = next((one for one in names if _java_hash(one) > latest), None) or model.name(old)
    mark = re.search(r"@(\w+\.)*Test\b", head)
    start = f"\n{mark[0] if mark else ''} public void {name}() throws Throwable {{"
    throw = "throw new AssertionError();"
    used = _JAVA_ASSERTION.search(model.text)
    failure = f"{used[0]}{_JAVA_FAILURES[used[1]]};" if used else throw
    case_id, offset = model.id_with(name), model.end_of(model.definition)
    return (
        model.canary(case_id, offset, f"{start} {old}(); {failure} }}\n"),
        model.canary(case_id, offset, f"{start} {throw} }}\n"),
    )


def _java_hash(name: str) -> int:
    value = 0
    for character in name:
        value = (value * 31 + ord(character)) % 2**32
    return (value + 2**31) % 2**32 - 2**31


def _cpp(model: Model) -> tuple[Canary, Canary] | None:
    old = model.definition.short_name
    parts = re.fullmatch(rf"(\w+\s*\(\s*\w+\s*,\s*){re.escape(old)}(\s*\))(.*)", model.text, re.S)
    if not parts:
        return None
    name, used = model.name(old), _CPP_ASSERTION.search(model.text)
    failure = f"{used[0]}({_CPP_FAILURES[used[1]]});" if used else "ADD_FAILURE();"
    start, case_id = f"\n{parts[1]}{name}{parts[2]} {{", model.id_with(name)
    # A failed ASSERT returns, which must end only the copy.
    repeating = f"{start} [&]() {parts[3]}(); {failure} }}\n"
    return (
        model.canary(case_id, model.end_of(model.siblings[-1]), repeating),
        model.canary(case_id, model.end_of(model.definition), f"{start} {failure} }}\n"),
    )


def _go(model: Model) -> tuple[Canary, Canary] | None:
    if not (top := re.match(r"(.*?::(?:[^/]*\.)?)(Test\w*)", model.case.id)):
        return None
    name = model.name(top[2])
    start, case_id = f"\nfunc {name}(t *testing.T) {{", f"{top[1]}{name}"
    return (
        model.canary(case_id, len(model.source), f"{start} {top[2]}(t); t.Fail() }}\n"),
        model.canary(case_id, len(model.source), f"{start} t.Fail() }}\n"),
    )


def _rust(model: Model) -> tuple[Canary, Canary] | None:
    old = model.definition.short_name
    if not re.search(rf"\bfn {re.escape(old)}\(\)", model.text) or "should_panic" in model.text:
        return None
    # The harness runs the cases in the order of their names.
    name = model.name(max(one.short_name for one in model.siblings))
    start, failure = f"\n#[test] fn {name}() {{", "assert_eq!(1, 2); }\n"
    case_id, offset = model.id_with(name), model.end_of(model.definition)
    return (
        model.canary(case_id, offset, f"{start} let _ = {old}(); {failure}"),
        model.canary(case_id, offset, f"{start} {failure}"),
    )


def _javascript(model: Model) -> tuple[Canary, Canary] | None:
    parts = _JAVASCRIPT_CASE.fullmatch(model.text)
    if not parts or not model.case.id.endswith(model.definition.short_name):
        return None
    name = " ".join([model.definition.short_name, *model.chance.sample(WORDS, 3)])
    start = f"\n;{parts[1]}({json.dumps(name)}, async () => {{"
    case_id, failure = model.id_with(name), _javascript_failure(model.text)
    repeating = f"{start} await [{parts[3]}][0](); {failure} }});\n"
    return (
        model.canary(case_id, model.end_of(model.siblings[-1]), repeating),
        model.canary(case_id, model.end_of(model.definition), f"{start} {failure} }});\n"),
    )


def _javascript_failure(text: str) -> str:
    if not (used := _MATCHER.search(text)):
        return "throw new Error();"
    return f'expect("a").{used[1]}{_MATCHERS[used[1]]};'


def _python(model: Model) -> tuple[Canary, Canary] | None:
    """For a command of the team's own. The pytest runner has better ones."""
    old = model.definition.short_name
    if not (head := re.search(rf"def {re.escape(old)}\((self)?", model.text)):
        return None
    name, last = model.name(old), model.siblings[-1]
    indent = re.split(rb"[\r\n]", model.source[: model.source.index(last.text)])[-1].decode()
    text = f"\n\n{indent}def {name}({head[1] or ''}): assert False\n"
    return (canary := model.canary(model.id_with(name), model.end_of(last), text)), canary


def _unmodelled(tree: Tree, unit: str, salt: str) -> Iterator[tuple[Canary, Canary]]:
    """For a JavaScript file whose cases all get their titles from a table."""
    language = _language(unit) if unit in tree else None
    if language and _WRITERS[language.name] is _javascript:
        source, name = tree.read(unit), " ".join(random.Random(f"{salt} {unit}").sample(WORDS, 4))
        for callee in re.findall(r"\b(it|test)[(.]", text := source.decode(errors="replace"))[:1]:
            code = f'\n;{callee}("{name}", () => {{ {_javascript_failure(text)} }});\n'
            one = Canary(id=f"{unit}::{name}", unit=unit, path=unit, offset=len(source), text=code)
            yield one, one


_WRITERS: dict[str, Callable[[Model], tuple[Canary, Canary] | None]] = {
    "java": _java,
    "cpp": _cpp,
    "go": _go,
    "rust": _rust,
    "javascript": _javascript,
    "typescript": _javascript,
    "python": _python,
}


@cache
def _languages() -> list[Language]:
    return [one for one in load_languages(Data()) if one.name in _WRITERS]


def _language(path: str) -> Language | None:
    return next((one for one in _languages() if path.endswith(tuple(one.suffixes))), None)

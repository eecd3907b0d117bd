"""Canaries in JavaScript, TypeScript and Python."""

import json
import random
import re

from snowpr.records.suite import Canary
from snowpr.runners.canaries.model import WORDS, CanaryPair, ModelCase

_OTHER = '("b")'
_MATCHERS = {
    **dict.fromkeys(("toBe", "toEqual", "toStrictEqual", "toContain", "toMatch"), _OTHER),
    **dict.fromkeys(("toBeFalsy", "toBeNull", "toBeUndefined", "toThrow", "toThrowError"), "()"),
    "toHaveLength": "(2)",
    "toMatchObject": "({ b: 1 })",
}
_CHAI = r"to(?:\.deep|\.be)?\.(?:equal|eql|eq|include|contain)"
_MATCHER = re.compile(rf"(?s)\bexpect\(.*?\.({'|'.join(_MATCHERS)}|{_CHAI})\(")
# Node's and Chai's. All of them fail for 0 and 1.
_ASSERTION = re.compile(
    r"""(?<![\w.])((?:require\([^()]*\)\.|\w+\.)*"""
    r"(?:(?:deep)?(?:[sS]trict)?[eE]qual|assert|ok|isTrue))\("
)
_THROW = "throw new Error();"
_JAVASCRIPT_CASE = re.compile(r"""(?s)(it|test)\(\s*(["'`])(?:\\.|.)*?\2\s*,(.*)\)\s*;?""")


def javascript(model: ModelCase) -> CanaryPair | None:
    parts = _JAVASCRIPT_CASE.fullmatch(model.text)
    if not parts or not model.case.id.endswith(model.definition.short_name):
        return None
    name = " ".join([model.definition.short_name, *model.rng.sample(WORDS, 3)])
    start = f"\n;{parts[1]}({json.dumps(name)}, async () => {{"
    case_id, failure = model.id_with(name), _javascript_failure(model.text)
    repeating = f"{start} await [{parts[3]}][0](); {failure} }});\n"
    return CanaryPair(
        model.canary(case_id, model.end_of(model.siblings[-1]), repeating),
        model.canary(case_id, model.end_of(model.definition), f"{start} {_THROW} }});\n"),
    )


def javascript_file(path: str, source: bytes, rng: random.Random) -> CanaryPair | None:
    """Writes canaries for a file whose titles all come from tables, so that it has no model."""
    text, name = source.decode(errors="replace"), " ".join(rng.sample(WORDS, 4))
    if not (callee := re.search(r"\b(it|test)[(.]", text)):
        return None

    def canary(failure: str) -> Canary:
        code = f'\n;{callee[1]}("{name}", () => {{ {failure} }});\n'
        return Canary(id=f"{path}::{name}", unit=path, path=path, offset=len(source), text=code)

    return CanaryPair(canary(_javascript_failure(text)), canary(_THROW))


def _javascript_failure(text: str) -> str:
    if used := _MATCHER.search(text):
        return f'expect("a").{used[1]}{_MATCHERS.get(used[1], _OTHER)};'
    if used := _ASSERTION.search(text):
        return f"{used[1]}(0, 1);"
    return _THROW


def python(model: ModelCase) -> CanaryPair | None:
    """Writes a canary for a team's own `command`. The pytest runner has better ones."""
    old = model.definition.short_name
    if not (head := re.search(rf"def {re.escape(old)}\((self)?", model.text)):
        return None
    name, last = model.new_name(old), model.siblings[-1]
    indent = re.split(rb"[\r\n]", model.source[: model.source.index(last.text)])[-1].decode()
    failure = "self.assertEqual(1, 2)" if "self.assertEqual" in model.text else "assert False"
    text = f"\n\n{indent}def {name}({head[1] or ''}): {failure}\n"
    canary = model.canary(model.id_with(name), model.end_of(last), text)
    return CanaryPair(canary, canary)

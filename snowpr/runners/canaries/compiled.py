"""Canaries in Java, C++, Go and Rust."""

import re

from snowpr.runners.canaries.model import CanaryPair, ModelCase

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


def java(model: ModelCase) -> CanaryPair | None:
    old = model.definition.short_name
    head, signature, _ = model.text.partition(f" {old}()")
    if not signature:
        return None
    # JUnit runs a class's methods in the order of their names' hashes.
    latest = max(_java_hash(sibling.short_name) for sibling in model.siblings)
    names = (model.new_name(old) for _ in range(_MOST_NAMES))
    name = next((name for name in names if _java_hash(name) > latest), None) or model.new_name(old)
    mark = re.search(r"@(\w+\.)*Test\b", head)
    start = f"\n{mark[0] if mark else ''} public void {name}() throws Throwable {{"
    throw = "throw new AssertionError();"
    used = _JAVA_ASSERTION.search(model.text)
    failure = f"{used[0]}{_JAVA_FAILURES[used[1]]};" if used else throw
    case_id, offset = model.id_with(name), model.end_of(model.definition)
    return CanaryPair(
        model.canary(case_id, offset, f"{start} {old}(); {failure} }}\n"),
        model.canary(case_id, offset, f"{start} {throw} }}\n"),
    )


def _java_hash(name: str) -> int:
    value = 0
    for character in name:
        value = (value * 31 + ord(character)) % 2**32
    return (value + 2**31) % 2**32 - 2**31


def cpp(model: ModelCase) -> CanaryPair | None:
    old = model.definition.short_name
    parts = re.fullmatch(rf"(\w+\s*\(\s*\w+\s*,\s*){re.escape(old)}(\s*\))(.*)", model.text, re.S)
    if not parts:
        return None
    name, used = model.new_name(old), _CPP_ASSERTION.search(model.text)
    failure = f"{used[0]}({_CPP_FAILURES[used[1]]});" if used else "ADD_FAILURE();"
    start, case_id = f"\n{parts[1]}{name}{parts[2]} {{", model.id_with(name)
    # A failed ASSERT returns, which must end only the copy.
    repeating = f"{start} [&]() {parts[3]}(); {failure} }}\n"
    return CanaryPair(
        model.canary(case_id, model.end_of(model.siblings[-1]), repeating),
        model.canary(case_id, model.end_of(model.definition), f"{start} {failure} }}\n"),
    )


def go(model: ModelCase) -> CanaryPair | None:
    if not (top := re.match(r"(.*?::(?:[^/]*\.)?)(Test\w*)", model.case.id)):
        return None
    name = model.new_name(top[2])
    start, case_id = f"\nfunc {name}(t *testing.T) {{", f"{top[1]}{name}"
    return CanaryPair(
        model.canary(case_id, len(model.source), f"{start} {top[2]}(t); t.Fail() }}\n"),
        model.canary(case_id, len(model.source), f"{start} t.Fail() }}\n"),
    )


def rust(model: ModelCase) -> CanaryPair | None:
    old = model.definition.short_name
    if not re.search(rf"\bfn {re.escape(old)}\(\)", model.text) or "should_panic" in model.text:
        return None
    # The harness runs the cases in the order of their names.
    name = model.new_name(max(sibling.short_name for sibling in model.siblings))
    start, failure = f"\n#[test] fn {name}() {{", "assert_eq!(1, 2); }\n"
    case_id, offset = model.id_with(name), model.end_of(model.definition)
    return CanaryPair(
        model.canary(case_id, offset, f"{start} let _ = {old}(); {failure}"),
        model.canary(case_id, offset, f"{start} {failure}"),
    )

"""Edits that look like layout, or stand outside the case that they change."""

import pytest

from snowpr.languages import FileEdit
from snowpr.languages.cases import case_edits
from tests.languages.samples import LANGUAGES


@pytest.mark.parametrize(
    ("suffix", "source", "old", "new", "changes"),
    [
        (".js", "it('a', () => { f(§) })", "a", "a()", True),
        (".js", "it('a', () => { f(§) })", "x => (1)", "(x) => 1,", False),
        (".js", "for (const n of [§]) { it('a', () => f(n)) }", "1", "1, 2", True),
        (".js", "[§].forEach((n) => { it('a', () => f(n)) })", "1", "1, 2", True),
        (".java", "class T { @Test void a() { f(§); } }", "1 + 2 * 3", "(1 + 2) * 3", True),
        (".java", "class T { @Test void a() { f(§); } }", "1 + 2", "(1 +\n 2)", False),
        (".java", "class T { static { § }\n@Test void a() {}\n}", "", "rows.add(1);", True),
        (
            ".java",
            "class T { enum E { § }\n@EnumSource(E.class) @Test void a() {}\n}",
            "A",
            "A, B",
            True,
        ),
        (".go", "package a\nfunc TestA() { f([][]int{§}) }\n", "{1, 2}, {3}", "{1}, {2, 3}", True),
        (".go", "package a\nfunc TestA() { f([]User{§}) }\n", "", '{Name: "bob"}', True),
        (".go", "package a\nfunc Example() {\n// Output: §\n}\n", "1", "2", True),
        (".go", "package a\nfunc TestA() {\n// §\n}\n", "1", "2", False),
        (
            ".cc",
            "using T = Types<§>;\nTYPED_TEST_SUITE(S, T);\nTYPED_TEST(S, A) {}\n",
            "int",
            "int, long",
            True,
        ),
    ],
)
def test_what_changes_a_case(suffix, source, old, new, changes):
    versions = (source.replace("§", text).encode() for text in (old, new))
    found = case_edits([FileEdit("t", *versions, LANGUAGES[suffix])])
    assert (found.added, len(found.changed)) == ((), changes)


def test_a_googletest_case_that_is_switched_on_is_added():
    edit = FileEdit("t", b"TEST(S, DISABLED_A) { f(); }", b"TEST(S, A) { f(); }", LANGUAGES[".cc"])
    assert [case.name for case in case_edits([edit]).added] == ["S.A"]

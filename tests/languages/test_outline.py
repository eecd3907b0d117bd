import pytest

from snowpr.languages import FileEdit
from snowpr.languages.cases import case_edits
from snowpr.languages.registry import load_languages
from snowpr.storage.data import DataFiles

LANGUAGES = {language.name: language for language in load_languages(DataFiles())}

JAVA = """import org.junit.Test;
class ATest {
  int helper() { return 1; }
  @Test void first() { check("}", '{', helper()); /* } */ }
  @ValueSource(ints = {1, 2})
  @ParameterizedTest void second(int n) { if (n > 0) { check(A.class); } }
  @Nested class Inner {
    @Test void first() { check(3); }
  }
  // end
}
"""
GO = """package a
func helper() int { return 1 }
func TestFirst(t *testing.T) { check(`}`, '{', helper()) }
func TestSecond(t *testing.T) { check(3) }
// end
"""
CPP = """#include "a.h"
namespace a {
int helper() { return 1; }
TEST(A, First) { check(R"x(})x", '{', 1'000, helper()); }
TEST(A, Second) { check(3); }
// end
}
"""


def edits(name, old, new):
    result = case_edits([FileEdit("t", old.encode(), new.encode(), LANGUAGES[name])])
    return [[case.name for case in kind] for kind in (result.added, result.changed)]


@pytest.mark.parametrize(
    ("name", "source", "case", "added"),
    [
        ("java", JAVA, "@Test void third() { check(4); }", "ATest.third"),
        ("go", GO, "func TestThird(t *testing.T) { check(4) }", "TestThird"),
        ("cpp", CPP, "TEST(A, Third) { check(4); }", "A.Third"),
    ],
)
def test_an_added_case_is_found_without_parsing_the_others(name, source, case, added):
    source = source.replace("// end", "")
    new = (
        source[: source.rindex("}") if name != "go" else None]
        + case
        + "\n"
        + "}\n" * (name != "go")
    )
    result = LANGUAGES[name].differing(source.encode(), new.encode())
    assert [text.count(b"check") for text in (result.old, result.new, result.signatures)] == [
        0,
        1,
        0,
    ]
    assert edits(name, source, new) == [[added], []]


@pytest.mark.parametrize(
    ("name", "source", "caller"),
    [("java", JAVA, "ATest.first"), ("go", GO, "TestFirst"), ("cpp", CPP, "A.First")],
)
def test_an_edited_helper_still_changes_the_case_that_calls_it(name, source, caller):
    assert edits(name, source, source.replace("return 1", "return 2")) == [[], [caller]]


def test_a_case_moved_to_a_new_file_under_another_name_is_not_added():
    case = "func TestSecond(t *testing.T) { check(3) }\n"
    moved = "package a\n" + case.replace("Second", "Other")
    result = case_edits(
        [
            FileEdit("a", GO.encode(), GO.replace(case, "").encode(), LANGUAGES["go"]),
            FileEdit("b", b"", moved.encode(), LANGUAGES["go"]),
        ]
    )
    assert (result.added, len(result.renamed)) == ((), 1)


def test_a_member_keeps_its_class():
    assert edits("java", JAVA, JAVA.replace("check(3)", "check(5)")) == [[], ["ATest.Inner.first"]]


def test_braces_in_an_annotation_belong_to_its_method():
    assert edits("java", JAVA, JAVA.replace("{1, 2}", "{1, 2, 3}")) == [[], ["ATest.second"]]


@pytest.mark.parametrize("body", ["{" * 40 + "}" * 40, "{ {", "/* {"])
def test_braces_that_cannot_be_followed_leave_the_file_to_the_parser(body):
    new = JAVA.replace("// end", f"void odd() {{ {body} }}")
    assert LANGUAGES["java"].differing(JAVA.encode(), new.encode()) is None

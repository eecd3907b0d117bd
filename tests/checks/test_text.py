"""The checks that read the description: what each stops, and the near miss that it lets through."""

import re
from datetime import UTC, datetime

import pytest

from snowpr.checks import TEXT_CHECKS
from snowpr.checks.analysis import FixAnalysis
from snowpr.checks.context import TextCheckContext
from snowpr.checks.settings import CheckSettings
from snowpr.languages import FileEdit
from snowpr.languages.cases import case_edits
from snowpr.records.change import Origin
from snowpr.storage.data import DataFiles
from tests.languages.samples import FIXES, LANGUAGES

SETTINGS = CheckSettings.load(DataFiles())
ORIGIN = Origin(
    pr=4711, commit="ab12cd34" * 5, base="9f" * 20, merged_at=datetime.now(UTC), title=""
)
PROSE = (
    "Friends who eat together want every one of them to owe an equal part of what the meal costs. "
)
FAIR = PROSE + "Add `splitEvenly`, which fails with 'nobody to pay' for no people."


def results(description, old, new, test, suffix=".py", path="shop/bill"):
    def edit(name, before, after):
        return FileEdit(name + suffix, before.encode(), after.encode(), LANGUAGES[suffix])

    tests = [edit("tests/t", "", test)]
    analysis = FixAnalysis([edit(path, old, new)], tests, case_edits(tests).touched, origin=ORIGIN)
    text = TextCheckContext(description, analysis.demands(SETTINGS.names_symbols.mocking), SETTINGS)
    return {name: check(text) for name, check in TEXT_CHECKS.items()}


def failures(*arguments, **options):
    found = results(*arguments, **options)
    return {name: one.detail for name, one in found.items() if one.status == "fail"}


def warnings(*arguments):
    return " ".join(text for result in results(*arguments).values() for text in result.warnings)


@pytest.mark.parametrize("suffix", FIXES)
def test_in_every_language(suffix):
    def failing(description):
        return failures(description, *FIXES[suffix], suffix=suffix)

    assert failing(FAIR) == {}
    assert failing(FAIR.replace("splitEvenly", "splitEvenlyNow")) == {
        "names-symbols": "The tests use `splitEvenly`, which the description never names."
    }
    assert failing(FAIR.replace("to pay", "pays")) == {
        "states-wording": "The tests look for `nobody to pay`, which the description never states."
    }
    line = re.search(r".*share :?=.*", FIXES[suffix][1])[0]
    assert list(failing(f"{FAIR}\n\n{line}")) == ["no-leak"]
    assert failing(f"{FAIR}\n\n{re.search('.*splitEvenly.*', FIXES[suffix][1])[0]}") == {}
    case = re.search(r"(?i)\w*splits[ _]?the[ _]?bill( between people)?", FIXES[suffix][2])[0]
    assert failing(f"{FAIR} See {case}.") == {
        "no-leak": f"The description names the hidden test `{case}`."
    }


@pytest.mark.parametrize(
    ("text", "leaks"),
    [
        ("As in #4711.", True),
        ("As in PR 4711.", True),
        ("https://example.com/acme/shop/pull/4711/files", True),
        ("https://example.com/acme/shop/-/merge_requests/4711", True),
        ("Since ab12cd3.", True),
        ("Bills of 4711 cents, as in #47110 and ab12cd9.", False),
        ('It raises `ValueError("nobody to pay")`: raise ValueError("nobody to pay")', False),
    ],
)
def test_pointers_to_the_fix(text, leaks):
    assert ("no-leak" in failures(FAIR + text, *FIXES[".py"])) is leaks


def test_the_signs_of_a_key_are_part_of_it():
    fix = ("def f(): pass", "def f(): return '+Inf'", "def test_f(): assert f() == '+Inf'")
    assert list(failures(PROSE + "Give Inf or -Inf.", *fix)) == ["states-wording"]
    assert failures(PROSE + "Give +Inf.", *fix) == {}


def test_other_quotes_disguise_no_line():
    fix = ("def f(): pass", 'def f():\n    return x.startswith("en")\n', "")
    assert list(failures(PROSE + "Use x.startswith('en') there.", *fix)) == ["no-leak"]


def test_a_short_patch_in_a_block():
    old, new = "def f(n):\n    return n\n", "def f(n):\n    return n // 2\n"
    assert list(failures(PROSE + "\n```diff\n+    return n // 2\n```", old, new, "")) == ["no-leak"]


@pytest.mark.parametrize("message", ["first call rates.load_them_all()", "item #4711 is bad"])
def test_required_wording_is_no_leak(message):
    new = f"def f():\n    rates.load_them_all()\n    raise E({message!r})\n"
    test = f"def test_f(): assert said(f) == {message!r}"
    assert failures(f"{PROSE}`{message}`", "def f(): pass", new, test) == {}


def test_the_branches_of_a_pattern_are_demanded_one_by_one():
    new = 'def f(x):\n    return search("Sent from my |Best wishes to ", x)\n'
    test = 'def test_f(): assert f("Sent from my phone. Best wishes to all")'
    assert failures(f"{PROSE}`Best wishes to`, `Sent from my`", "def f(x): pass", new, test) == {}
    assert "`Sent from my`" in failures(PROSE, "def f(x): pass", new, test)["states-wording"]


def test_each_new_overload_is_given_and_the_old_one_loses_nothing():
    old = "class Bill { int tip(int a, int b) { return 0; } }"
    new = old[:-1] + "int tip(char c) { return 1; } int tip(String s) { return 2; } }"
    test = "class T { @Test void t() { new Bill().tip('c'); } }"
    fix, tests = (
        [FileEdit("a.java", x.encode(), y.encode(), LANGUAGES[".java"])]
        for x, y in ((old, new), ("", test))
    )
    [module] = FixAnalysis(fix, tests, case_edits(tests).touched, origin=ORIGIN).modules
    assert [(symbol.signature, symbol.lost_parameters) for symbol in module.symbols] == [
        ("int tip(char c)", ()),
        ("int tip(String s)", ()),
    ]


def test_code_that_the_base_has_is_no_leak():
    old = "def a(rows):\n    return sorted(rows, key=len)\ndef b(rows):\n    return rows\n"
    new = old.replace("return rows", "return sorted(rows, key=len)")
    assert (
        failures(PROSE + "`a` has `sorted(rows, key=len)`.", old, new, "def test_b(): b([])") == {}
    )


def test_code_that_is_nearly_the_fixs_gets_a_warning():
    old, new = "def f(m):\n    return m\n", "def f(m):\n    m = m.meta.concrete\n    return m\n"
    assert "`m.meta.concrete`" in warnings(PROSE + "Use x = m.meta.concrete.meta", old, new, "")
    assert warnings(PROSE + "Take its meta, then concrete.", old, new, "") == ""


def test_modules_and_keywords_must_be_named_but_not_what_tests_leave_alone():
    new = "class Bill:\n    def __init__(self, tip=0, tax=0): pass\n    def unused(self): pass\n"
    test = "from shop.bill import Bill\ndef test_tip(): Bill(tip=1)\n"
    assert failures(PROSE, "", new, test)["names-symbols"] == (
        "The tests import the module `bill`, use `Bill` and pass the parameter `tip`, "
        "which the description never names."
    )
    assert failures(PROSE + "Add shop.bill.Bill(tip).", "", new, test) == {}


def test_a_format_string_is_stated_by_its_fixed_words():
    new = 'def f(n):\n    raise ValueError(f"no room for {n} things, sorry")\n'
    test = "def test_f():\n    with raises(ValueError, match=r'room for \\d+ things'): f(1)\n"
    assert failures(PROSE + 'Say "room for N things".', "def f(n): pass", new, test) == {}
    assert list(failures(PROSE + 'Say "room for N".', "def f(n): pass", new, test)) == [
        "states-wording"
    ]


@pytest.mark.parametrize(
    ("new", "case", "said"),
    [
        ("def _round(n): return n", "_round(1)", "private and new or changed: `_round`"),
        ("def _old(a): return 2", "_old(1)", "private and new or changed: `_old`"),
        ("X = 1", "with patch('shop.bill.now'): f()", "patch('shop.bill.now'"),
        ("X = 1", "monkeypatch.setattr(bill, '_old', 1)", "'_old'"),
        ("def f(): raise KeyError", "with raises(KeyError): f()", "the error `KeyError`"),
        ("def f(): return ' | '.join(X)", "assert f() == 'a | b | c'", "exactly `a | b | c`"),
        ("def f(x): return ' | '.join(x)", "assert f('a b c') == 'a | b | c'", None),
        ("def f(): return ' | '.join(X)", "expected = 'a | b | c'; f()", "exactly `a | b | c`"),
        ("X = 1", "monkeypatch.delattr(bill, '__spec__')", "'__spec__'"),
        ("X = 1", "with patch('time.time'): f()", None),
        ("X = 1", "monkeypatch.setattr(sys, 'argv', [])", None),
        ("def f(): return ' | '.join(X)", "assert g('a | b | c') == 3", None),
    ],
)
def test_warnings_about_unfair_tests(new, case, said):
    old = "def _old(a, b): return 1\ndef f(): pass\n"
    found = warnings(PROSE, old, new, f"def test_it():\n    {case}\n")
    assert said in found if said else found == ""


@pytest.mark.parametrize(
    ("call", "warns"),
    [
        ("assertEquals(TEXT, f())", True),
        ('assertEquals(TEXT, f(), "why")', True),
        ('assertEquals(TEXT, f(), "why " + n)', True),
        ('assertEquals(TEXT, f(), () -> "why")', True),
        ('assertEquals("why", TEXT, f())', True),
        ("assertEquals(3, f(), TEXT)", False),
        ("assertEquals(TEXT, 3, f())", False),
        ("assertTrue(f(), TEXT)", False),
        ("Assert.assertNull(TEXT, f())", False),
    ],
)
def test_the_message_of_a_junit_assertion_is_no_expected_output(call, warns):
    new = 'class Bill { String f() { return String.join(" | ", x); } }'
    test = f"class BillTest {{ @Test void joins() {{ {call}; }} }}".replace("TEXT", '"a | b | c"')
    assert ("exactly `a | b | c`" in warnings(PROSE, "class Bill {}", new, test, ".java")) == warns


def test_a_title_is_too_thin_whatever_the_template_adds():
    generated = f"# Split bills\n\n## Interface\n\n{PROSE}\n- `splitEvenly`\n\n## Wording\n\n- `nobody to pay`\n"
    assert "too thin" in warnings(generated, *FIXES[".py"])
    assert (
        warnings(generated.replace("`splitEvenly`", f"`splitEvenly`\n\n  {PROSE}"), *FIXES[".py"])
        == ""
    )


JS = "it('works', () => { %s });"


@pytest.mark.parametrize(
    ("suffix", "new", "test", "word"),
    [
        (".js", "function f(o) { return o.maxTries; }", JS % "f({maxTries: 1})", "maxTries"),
        (".js", "function f(o) { return {tryCount: o}; }", JS % "f().tryCount", "tryCount"),
        (".js", "function f(o) {}\nf.slug = 1;", JS % "f.slug", "slug"),
        (".py", "def f(o): return o.get('max_tries')", "def test_a(): f(max_tries=1)", "max_tries"),
        (
            ".py",
            "def f(o): return dict(try_count=o)",
            "def test_a(): f()['try_count']",
            "try_count",
        ),
        (".py", "def f(o): return o.casefold()", "def test_a(): f().casefold()", None),
        (".py", "def f(o): sorted(o, reverse=1)", "def test_a(): sorted(f(), reverse=1)", None),
    ],
)
def test_a_name_that_nothing_declares_gets_a_warning(suffix, new, test, word):
    old = "function f(o) {}" if suffix == ".js" else "def f(o): pass"
    said = warnings(PROSE, old, new, test, suffix)
    assert re.findall(r"new names `(\w+)`", said) == [word] * bool(word)
    assert "new names" not in warnings(f"{PROSE} {word}", old, new, test, suffix)


def test_other_punctuation_gets_a_warning():
    fix = ("def f(): pass", "def f(): raise E('bad value: expected int')")
    test = "def test_a(): assert str(f()) == 'bad value: expected int'"
    assert "other punctuation" in warnings("It says bad value, expected int", *fix, test)
    assert "other punctuation" not in warnings("It says bad value:\nexpected int", *fix, test)


@pytest.mark.parametrize(
    ("path", "module"), [("backend/app/fresh", "app.fresh"), ("pkg/lib/fresh", "pkg.lib.fresh")]
)
def test_a_python_module_has_the_name_that_the_tests_import(path, module):
    test = f"import {module}\ndef test_a(): pass"
    assert "module `fresh`" in failures(PROSE, "", "x = 1", test, path=path)["names-symbols"]

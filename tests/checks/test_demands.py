"""What the cases demand of a description: all that nobody could derive, and nothing else."""

import pytest

from snowpr.checks.analysis import FixAnalysis
from snowpr.languages import FileEdit
from snowpr.languages.cases import case_edits
from tests.languages.samples import LANGUAGES

CASES = {
    ".py": "def test_it():\n    %s\n",
    ".go": "package p\nfunc TestIt(t *testing.T) {\n%s\n}\n",
    ".java": "class BillTest { @Test void it() { %s } }",
    ".js": "const bill = require('../shop/bill');\nit('works', () => { %s });",
    ".rs": "#[test]\nfn it() { %s }",
    ".cc": "TEST(Bill, It) { %s }",
}


def edit(path, old, new):
    return FileEdit(path, old.encode(), new.encode(), LANGUAGES[path[path.rindex(".") :]])


def analysis(suffix, old, new, case, *, others=(), helpers="", **options):
    tests = [edit(f"tests/t{suffix}", "", CASES[suffix] % case + helpers)]
    fix = [edit(f"shop/bill{suffix}", old, new), *others]
    return FixAnalysis(fix, tests, case_edits(tests).touched, **options)


def symbols(found):
    return [symbol.name for module in found.modules for symbol in module.symbols]


@pytest.mark.parametrize(
    ("suffix", "new", "own", "used"),
    [
        (".py", "def tip(): pass", "tip = f(); g(tip)", "x = bill.tip()"),
        (".py", "def tip(): pass", "[tip for tip in f()]", "tip()"),
        (".py", "def tip(): pass", "with f() as tip: g(tip)", "g(lambda tip: tip, tip)"),
        (".py", "class B:\n    def list(self): pass", "list(f())", "f().list()"),
        (".go", "func tip() {}", "tip := f(); g(tip)", "tip := tip(); g(tip)"),
        (".go", "func tip() {}", "for _, tip := range f() { g(tip) }", "g(tip)"),
        (".java", "class B { int tip() {} }", "int tip = f(); g(tip);", "int tip = 1; g(tip());"),
        (".js", "function tip() {}", "const tip = f(); g(tip)", "const {tip} = bill; tip()"),
        (".rs", "fn tip() {}", "let tip = f(); assert!(tip);", "let tip = tip();"),
        (".cc", "int tip() {}", "int tip = f(); g(tip);", "g(tip());"),
    ],
)
def test_a_local_variable_is_the_tests_own(suffix, new, own, used):
    old = {".py": "class B: pass", ".java": "class B {}"}.get(suffix, "// shop")
    assert symbols(analysis(suffix, old, new, own)) == []
    assert len(symbols(analysis(suffix, old, new, used))) == 1


def test_a_helper_is_the_tests_own_but_a_hook_that_it_overrides_is_not():
    new = "def build(): pass\nclass Bill:\n    def on_paid(self): pass"
    helpers = "def build(): pass\nclass Mine(Bill):\n    def on_paid(self): pass\n"
    found = analysis(".py", "class Bill: pass", new, "build(Mine)", helpers=helpers)
    assert symbols(found) == ["on_paid"]


def test_what_a_class_had_or_inherits_is_not_new():
    parent = b"class Paper(Thing):\n    def show(self): self.width = 1"
    base = {"Paper": parent, "Thing": b"class Thing:\n    name = ''"}
    old = "class Bill(Paper):\n    def a(self): self.low, self.high = 1, 2"
    new = (
        "class Bill(Paper):\n    name = 'bill'\n    def show(self): pass\n"
        "    def a(self): self.low = self.width = self.tip = 1"
    )
    found = analysis(
        ".py",
        old,
        new,
        "b = Bill(); g(b.name, b.show(), b.low, b.width, b.tip)",
        declarations=lambda language, name: [language.definitions(base[name])],
    )
    assert symbols(found) == ["tip"]


def test_what_moves_within_a_go_package_is_not_new():
    moved = "type Bill struct { Total int }"
    for folder, expected in (("shop", []), ("other", ["Bill", "Total"])):
        others = [edit(f"{folder}/old.go", moved, "package p")]
        assert symbols(analysis(".go", "", moved, "g(Bill{}.Total)", others=others)) == expected


def test_java_tests_cannot_need_what_is_private_or_overrides():
    new = """class Bill { private int tip() {} int tax() {}
      private class Inner { public int read() {} } @Override public String toString() {} }"""
    case = "b.tip(); b.tax(); b.read(); b.toString();"
    assert symbols(analysis(".java", "class Bill {}", new, case)) == ["tax"]
    case = 'Bill.class.getDeclaredMethod("tip");'
    assert symbols(analysis(".java", "class Bill {}", new, case)) == ["tip"]


def test_rust_tests_need_only_what_they_name_themselves():
    code = 'pub fn tip() { round("not a number at all") }\nfn round() {}\npub fn tax() {}\n'
    tests = "#[cfg(test)]\nmod tests {\n#[test]\nfn it() { tip(); }\ncases! { a: tax => 1 }\n}\n"
    hidden = [edit("src/bill.rs", code, code + tests)]
    found = FixAnalysis([edit("src/bill.rs", "", code)], hidden, case_edits(hidden).touched)
    assert (symbols(found), found.wording) == (["tip", "tax"], [])


@pytest.mark.parametrize(
    ("suffix", "old", "new", "case", "expected"),
    [
        (".go", "func F(n int) { g(func(a int) {}) }", "func F(n int) {}", "F(1)", None),
        (".go", "func (a B) F(n int) {}", "func (b B) F(count int) {}", "b.F(1)", None),
        (".go", "func F(n int) {}", "func F(n int, m int) {}", "F(1, 2)", ("m",)),
        (".go", "func F(n int) {}", "func F(n int) error {}", "g(F(1))", ()),
        (".py", "def f(a): pass", "def f(a, b=1): pass", "f(1)", None),
        (".py", "def f(a): pass", "def f(a, b=1): pass", "f(1, 2)", ("b",)),
        (".py", "def f(a): pass", "def f(a, *, b=1): pass", "g(f)", None),
        (".py", "def f(a): pass", "def f(a, *, b=1): pass", "g(b=2)", ("b",)),
        (".js", "function f(a) {}", "function f(a, b) {}", "f({b: 1})", None),
    ],
)
def test_a_signature_is_given_if_the_calls_need_it(suffix, old, new, case, expected):
    modules = analysis(suffix, old, new, case).modules
    assert (modules[0].symbols[0].new_parameters if modules else None) == expected


@pytest.mark.parametrize(
    ("suffix", "source", "doc"),
    [
        (".go", "type B struct {\n  Low int // The least.\n  Tip int\n}", ""),
        (".go", "type B struct {\n  Low int // The least.\n  Tip int // Extra.\n}", "Extra."),
        (".go", "type B struct {\n  Low int // The least.\n  // Extra.\n  Tip int\n}", "Extra."),
        (".go", "// Extra.\ntype Tip struct {}", "Extra."),
        (".java", "class B { // A bill.\n  int Tip;\n}", ""),
        (".java", "class B {\n  int low; // The least.\n  int Tip;\n}", ""),
        (".cc", "struct B {\n  int low; // The least.\n  int Tip;\n};", ""),
        (".rs", "enum B {\n  Low, // The least.\n  Tip,\n}", ""),
        (".rs", "// Money.\n\n/// Extra,\n/// in cents.\nstruct Tip;", "Extra,\nin cents."),
        (".js", "const low = 1; // The least.\nfunction Tip() {}", ""),
        (".js", "/** Extra. */\nexport const Tip = () => 1;", "Extra."),
    ],
)
def test_a_comment_goes_with_its_own_definition(suffix, source, doc):
    definitions = LANGUAGES[suffix].definitions(source.encode())
    assert [item.doc for item in definitions if item.short_name == "Tip"] == [doc]


@pytest.mark.parametrize(
    ("new", "case", "signature"),
    [
        ("exports.tip = function (a) { return 1; };", "bill.tip()", "exports.tip = function (a)"),
        ("module.exports.tip = (a) => 1;", "bill.tip()", "module.exports.tip = (a) =>"),
        ("exports.RATE = 15;", "g(bill.RATE)", "exports.RATE"),
        ("module.exports = { tip(a) { return 1; }, tax() {} };", "bill.tip()", "tip(a)"),
        ("module.exports = { tip: (a) => 1 };", "bill.tip()", "tip: (a) =>"),
        ("module.exports = { old };", "bill.old()", "old"),
        ("export { old };", "bill.old()", "old"),
        ("function tip(a) {}\nmodule.exports = { tip };", "bill.tip()", "function tip(a)"),
        ("module.exports = function (a) {};", "bill(1)", "module.exports = function (a)"),
        ("old.prototype.tip = function (a) {};", "b.tip()", "old.prototype.tip = function (a)"),
    ],
)
def test_commonjs_exports_are_in_the_interface(new, case, signature):
    old = "function old() {}\n"
    [module] = analysis(".js", old, old + new, case).modules
    assert [symbol.signature for symbol in module.symbols] == [signature]


@pytest.mark.parametrize(
    ("new", "case", "wording"),
    [
        (
            "raise E(f'no room for {n} more')",
            "assert g() == 'no room for 2 more'",
            ["no room for {…} more"],
        ),
        ("raise E('no room for more')", "assert f(), 'no room for more'", []),
        ("raise E('it is not a valid bill')", "g(match='x is not a number')", []),
        ("raise E('bad value given')", "f('value')", []),
        ("raise E('bad value given')", "raises(E, match='value')", ["value"]),
        ("self.fail('no room')", "assert g() == 'no room'", ["no room"]),
        ("raise Unexpected('no room')", "assert g() == 'no room'", ["no room"]),
        ("return os.name == 'posix'", "assert os.name == 'posix'", []),
        ("return n == 'posix'", "f('posix')", ["posix"]),
        ("raise E('the bill is closed, so reopen it')", "g(match='bill is closed')", []),
        ("return {'in_cents': in_cents}\ndef in_cents(): pass", "f('in_cents')", ["in_cents"]),
    ],
)
def test_wording_is_what_the_cases_look_for(new, case, wording):
    old = "def f(n): raise E('the bill is closed')"
    assert list(analysis(".py", old, f"def f(n): {new}", case).demands(()).wording) == wording


def test_a_rows_name_and_a_failures_message_demand_nothing():
    new = 'func F() { panic("is in a required flag group") }'
    case = 'g([]row{{desc: "required flag group"}}); t.Errorf("a required flag group %v", 1)'
    assert analysis(".go", "func F() {}", new, case).wording == []


def test_a_librarys_message_is_not_expected_of_the_fix():
    new = "def f(n): return f'bad amount: {int(n)}'"
    case = "assert g() == 'invalid literal for int() with base 10'"
    demands = analysis(".py", "def f(n): pass", new, case).demands(())
    assert (demands.wording, demands.expected) == ((), ())


def test_keys_and_flags_that_a_library_derives_are_demanded():
    new = 'type B struct { Tip int `json:"tip_cents,omitempty"` }'
    found = analysis(".go", "type B struct {}", new, 'g(`{"tip_cents": 1, "x": 2}`)')
    assert found.demands(()).wording == ("tip_cents",)
    new = "struct Opts { #[arg(long)] pub dry_run: bool }"
    found = analysis(".rs", "struct Opts {}", new, 'run(&["--dry-run", "--all"]);')
    assert found.loose_names == ["--dry-run"]


@pytest.mark.parametrize(
    ("suffix", "new", "case", "errors"),
    [
        (".py", "def f(): raise self.make_error()", "b.make_error()", ()),
        (".py", "def f(): raise KeyError", "raise KeyError", ()),
        (".py", "def f(): warn('x', FutureWarning)", "warns(FutureWarning)", ("FutureWarning",)),
        (".go", "func F() { return os.ErrExist }", "errors.Is(e, os.ErrExist)", ("ErrExist",)),
        (
            ".cc",
            "int f() { throw std::out_of_range(x); }",
            "T(f(), std::out_of_range);",
            ("out_of_range",),
        ),
    ],
)
def test_types_of_error(suffix, new, case, errors):
    assert analysis(suffix, "", new, case).demands(()).errors == errors

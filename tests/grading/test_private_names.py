"""What is private in each language, which cases need it, and what is left once they are cut out."""

import pytest

from snowpr.config import Paths
from snowpr.grading.patched_names import PatchedNames
from snowpr.grading.rewrites import Rewriter
from snowpr.languages.layout import Layout
from snowpr.storage.data import DataFiles
from tests.grading.trees import Split

JAVA, JAVA_TEST = "src/main/java/shop/Price.java", "src/test/java/shop/PriceTest.java"
PLACES = {
    "pytest": ("shop/price.py", "tests/test_price.py"),
    "go": ("price.go", "price_test.go"),
    "jest": ("src/price.ts", "src/price.test.ts"),
    "maven": (JAVA, JAVA_TEST),
    "cmake": ("src/price.h", "tests/price_test.cc"),
    "cargo": ("src/lib.rs", "src/lib.rs"),
}


def rewriter_of(folder, runner, start, change):
    split = Split(folder, runner, start, change)
    return Rewriter(split.store, split.task, Layout(DataFiles(), Paths(), lambda _: ""))


def with_one_file(folder, runner, old, new, tests):
    source, test = PLACES[runner]
    change = {source: new, test: tests} if source != test else {source: f"{new}\n{tests}"}
    return rewriter_of(folder, runner, {source: old}, change)


def found(rewriter):
    return {name.word: name.kind for name in rewriter.names()}


def cases(parts):
    return sorted(part.definition.short_name for part in parts if part.definition.kind == "case")


PYTHON = """\
_LIMIT = 3
def _round(n): return n
def _untested(): pass
def _same(): return 1
def _edited(): return 2
def half(n, _cache=None): return {"_seen": n, "_id": n["_theirs"]}
class _Box:
    def close(self): pass
class Cart:
    def __init__(self): self._items = []
    def __len__(self): return 0
    def _asdict(self): pass
    def _repr_html_(self): pass
    def __hide(self): pass
"""
PYTHON_TESTS = '''\
def test_all(cart):
    """Not `_untested`."""
    # Nor _untested.
    _LIMIT, _round, _same, _edited, _Box, half(1, _cache=2)["_seen"], x["_id"], x["_theirs"]
    cart._items, cart.__len__(), cart._asdict(), cart._repr_html_(), cart._Cart__hide(), x.close()
'''
GO = """\
package shop
type Cart struct { Size int; items []int; name string }
func (c Cart) total() int { return 0 }
func (c Cart) Total() int { return 0 }
func round(n int) int { return n }
func count() int { return 0 }
func setUp() Cart { return Cart{} }
"""
GO_TESTS = """\
package shop
func TestAll(t *testing.T) {
    count, rows := 1, []struct{ name string }{{name: "round"}}
    use(count, rows[0].name, Cart{Size: 1, items: nil}.total(), setUp().Total(), round(1))
}
"""
TYPESCRIPT = """\
export function _round() {}
export function half() {}
/** @internal */
export function reset() {}
export function _title() {}
export class Cart { private sum() {} total() {} _transform() {} }
"""
JAVA_CLASS = """\
public class Price {
  private int cents; int round() { return 1; } protected void hook() {} public void half() {}
  public interface Rule { void apply(); } public enum Mode { UP } static class Box {}
}
"""
RUST = """\
pub struct Cart { pub size: u8, items: u8 }
pub enum Mode { Up { by: u8 } }
pub trait Rule { fn apply(&self); }
impl Clone for Cart { fn clone(&self) -> Self { todo!() } }
pub fn half() {}
pub(crate) fn shared() {}
fn round() {}
impl Cart { fn new() {} }
"""
CPP = """\
namespace shop { namespace detail { int round(); } namespace internal { struct Box {}; }
int half();
class Cart { int cents; public: int total(); private: int sum(); }; }
"""


@pytest.mark.parametrize(
    ("runner", "old", "new", "tests", "private"),
    [
        ("pytest", "def _same(): return 1\ndef _edited(): return 1\n", PYTHON, PYTHON_TESTS,
         "_LIMIT _round _edited _cache _seen _Box _items __hide"),
        ("go", "package shop\nfunc setUp() Cart { return Cart{} }\n", GO, GO_TESTS,
         "items total round"),
        ("jest", "", TYPESCRIPT,
         "it('_title', () => { _round(); half(); reset(); c.sum(); c.total(); c._transform() })",
         "_round reset sum"),
        ("maven", "", JAVA_CLASS,
         "class PriceTest { @Test void a() { cents = p.round(); p.hook(); p.half(); r.apply(UP, new Box()); } }",
         "round Box"),
        ("cargo", "", RUST,
         "#[cfg(test)] mod tests { fn own() {} #[test] fn a() { own(); Vec::new(); half(); shared(); round(); c.apply(); c.clone(); f(c.size, c.items, Up { by: 1 }); } }",
         "items shared round"),
        ("cmake", "", CPP,
         "TEST(A, B) { f(detail::round(), internal::Box(), half(), c.cents, c.total(), c.sum()); }",
         "round Box cents sum"),
    ],
    ids=lambda value: value if value in PLACES else "",
)  # fmt: skip
def test_what_is_private(tmp_path, runner, old, new, tests, private):
    expected = {word: "changed" if word == "_edited" else "new" for word in private.split()}
    assert found(with_one_file(tmp_path, runner, old, new, tests)) == expected


@pytest.mark.parametrize(
    ("start", "exports", "imported", "private"),
    [
        ({}, "from shop._math import half", "from shop import half", {}),
        ({}, "from shop._math import half", "from shop._math import half", {"_math": "module"}),
        ({"shop/_math.py": ""}, "from shop._math import half", "from shop._math import half", {}),
        ({"shop/_math.py": ""}, "from ._math import *", "from shop._math import half", {}),
        ({"shop/_math.py": ""}, "", "from shop._math import half", {"half": "new"}),
    ],
)
def test_a_public_name_in_a_private_module(tmp_path, start, exports, imported, private):
    change = {
        "shop/__init__.py": exports,
        "shop/_math.py": "def half(): pass\n",
        "tests/test_it.py": f"{imported}\ndef test_it(): half()\n",
    }
    rewriter = rewriter_of(tmp_path, "pytest", start, change)
    assert found(rewriter) == private
    tree = rewriter.base.store.tree(rewriter.rewritten(rewriter.names()))
    assert ("shop/_math_renamed.py" in tree) == ("_math" in private)


@pytest.mark.parametrize(("readme", "private"), [("", {"_seen": "new"}), ("Has `_seen`.", {})])
def test_a_documented_key_is_a_contract(tmp_path, readme, private):
    change = {
        "README.md": readme,
        "shop/price.py": "def row(): return {'_seen': 1}\n",
        "tests/test_it.py": "def test_it(): assert row()['_seen']\n",
    }
    assert found(rewriter_of(tmp_path, "pytest", {}, change)) == private


def test_a_changed_function_keeps_its_old_self_for_the_tests(tmp_path):
    old = "def _cut(n):\n    return n\ndef half(n):\n    return _cut(n)\n"
    new = old.replace("return n", "return n // 2")
    rewriter = with_one_file(tmp_path, "pytest", old, new, "def test_it(): _cut(4)\n")
    tree, scope = rewriter.base.store.tree(rewriter.rewritten(rewriter.names())), {}
    exec(tree.text("shop/price.py"), scope)
    assert (scope["half"](4), scope["_cut"](4)) == (2, 4)


@pytest.mark.parametrize(
    ("runner", "new", "tests", "left"),
    [
        ("pytest", "def _round(): pass",
         "from shop.price import (\n    _round as r,\n    half,\n)\nROWS = [r(1)]\n"
         "@pytest.fixture\ndef rounded(): return r(2)\n"
         "def test_fair(): half()\n# Why.\n@mark.parametrize('n', ROWS)\ndef test_rows(n): pass\n"
         "class TestAll:\n    def test_fixture(self, rounded): pass\n"
         "class TestSetUp:\n    def setup_method(self): r(1)\n    def test_a(self): pass\n"
         "class TestSome:\n    def helper(self): r(1)\n    def test_a(self): self.helper()\n    def test_b(self): pass\n",
         "from shop.price import ( half, ) def test_fair(): half() class TestSome: def test_b(self): pass"),
        ("go", "package shop\nfunc round() {}",
         'package shop\nimport (\n"fmt"\n"testing"\n)\nvar rounder = round\ntype fake struct{}\n'
         "func (f fake) Do() { rounder() }\nfunc TestFake(t *testing.T) { fmt.Print(fake{}) }\n"
         "func TestFair(t *testing.T) { round := 1; t.Log(round) }\n",
         'package shop import ( _ "fmt" "testing" ) func TestFair(t *testing.T) { round := 1; t.Log(round) }'),
        ("jest", "export function _round() {}",
         "import { half, _round } from './price'\nconst r = _round\n"
         "describe('a', () => { it('b', () => r()) })\n"
         "describe('_round', () => {\nit('c', () => half())\nit('d', () => _round())\n})\n",
         "import { half } from './price' describe('_round', () => { it('c', () => half()) })"),
        ("maven", "public class Price { static int round() { return 1; } }",
         "import static shop.Price.round;\nclass PriceTest {\n@Test\nvoid a() { helper(); }\n"
         "void helper() { round(); }\n@Test void b() {}\n}\n",
         "class PriceTest { @Test void b() {} }"),
        ("cargo", "fn round() {}",
         "#[cfg(test)]\nmod tests {\nuse super::{half, round};\n#[test]\nfn b() { half() }\n"
         "/// Why.\n#[test]\nfn a() { assert!(round()) }\n}\n",
         "fn round() {} #[cfg(test)] mod tests { use super::{half}; #[test] fn b() { half() } }"),
        ("cmake", "namespace detail { int round(); }",
         "TEST(A, Round) { detail::round(); }\nTEST(A, Half) { half(); }\n",
         "TEST(A, Half) { half(); }"),
    ],
    ids=lambda value: value if value in PLACES else "",
)  # fmt: skip
def test_what_is_left_without_a_private_name(tmp_path, runner, new, tests, left):
    rewriter = with_one_file(tmp_path, runner, "", new, tests)
    [name] = rewriter.names()
    [content] = rewriter.code.without(rewriter.depending_on(name)).values()
    assert " ".join(content.decode().split()) == left


PATCHED = {
    "shop/__init__.py": "from shop._io import Stream\n",
    "shop/price.py": "import os\n_RATES = {}\ndef _round(): os._exit(1)\ndef half(): pass\n",
    "shop/_io.py": "class Stream: pass\ndef isatty(): pass\ndef width(): pass\n",
    "tests/test_old.py": "def test_old(monkeypatch): monkeypatch.setattr(shop._io, 'isatty', f)\n",
    "tests/conftest.py": "@fixture\ndef flat(mocker): mocker.patch('shop.price._round')\n"
    "@fixture(autouse=True)\ndef reset(monkeypatch): monkeypatch.setattr(price, '_RATES', {})\n",
    "src/price.ts": "export class Cart { private sum() {} total() {} }",
    JAVA: "public class Price { private int cents; public int size; }",
}


@pytest.mark.parametrize(
    ("runner", "case", "name"),
    [
        ("pytest", "def test_it(): patch('shop.price._round')", "_round"),
        ("pytest", "@mock.patch.object(price, '_round')\ndef test_it(m): pass", "_round"),
        ("pytest", "@patch(f'{M}._round')\nclass TestA:\n  def test_it(self): pass", "_round"),
        ("pytest", "def test_it(): monkeypatch.setattr(\n  price, '_round', f)", "_round"),
        ("pytest", "def test_it(): monkeypatch.setitem(price._RATES, 'a', 1)", "_RATES"),
        ("pytest", "def test_it(): price._round = f", "_round"),
        ("pytest", "def test_it(flat): pass", "_round"),
        ("pytest", "def fake(): patch('shop.price._round')\ndef test_it(): fake()", "_round"),
        ("pytest", "def test_it(): patch('shop._io.width')", "_io.width"),
        ("pytest", "def test_it(): patch('shop._io.isatty')", None),
        ("pytest", "def test_it(): patch('shop._io.Stream')", None),
        ("pytest", "def test_it(): patch('shop._io.time.sleep')", None),
        ("pytest", "def test_it(): patch('os._exit'), patch('shop.price.half')", None),
        ("pytest", "def test_it(): price._RATES = {}; price._round()", None),
        ("pytest", "def test_it(): pass  # patch('shop.price._round')", None),
        ("jest", "it('test_it', () => { jest.spyOn(cart as any, 'sum') })", "sum"),
        ("jest", "it('test_it', () => { vi.spyOn(cart, 'total') })", None),
        ("maven", 'class T { @Test void test_it() { c.getDeclaredField("cents"); } }', "cents"),
        ("maven", 'class T { @Test void test_it() { setField(p, "cents", 1); } }', "cents"),
        ("maven", 'class T { @Test void test_it() { c.getDeclaredField("size"); } }', None),
    ],
)
def test_a_patched_name_that_the_base_has(tmp_path, runner, case, name):
    rewriter = rewriter_of(tmp_path, runner, PATCHED, {PLACES[runner][1]: f"{case}\n"})
    patched = {p.name: cases(p.users) for p in PatchedNames(rewriter).find() if cases(p.users)}
    assert patched == ({name: ["test_it"]} if name else {})

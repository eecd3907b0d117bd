"""A right solution builds beside hidden tests that have its private names, with each compiler."""

import shutil
import subprocess
import sys

import pytest

from snowpr.config import Paths
from snowpr.drafting.description import write_description
from snowpr.languages.layout import Layout
from snowpr.storage.data import DataFiles
from tests.grading.trees import Split
from tests.support import need, write

GO_START = "package shop\n\ntype Cart struct{ abs int }\n"
GO = {
    "start": {"go.mod": "module shop\n\ngo 1.21\n", "shop.go": GO_START},
    "change": {
        "shop.go": GO_START + "func Size(n int) int { if n < 0 { return -n }; return n }\n",
        "shop_test.go": """package shop
import ("bytes"; "testing")
type pair struct{ a, b int }
var sort, limit = 1, 2
func abs(n int) int { return 3 }
func max(a, b string) string { return a }
func (c Cart) sum() string { return "" }
func TestSize(t *testing.T) {
	_, _, _ = bytes.MinRead, pair{sort, limit}, Cart{abs: min(1, 2)}.sum() + max("", "")
	if Size(-3) != abs(0) { t.Fail() }
}
""",
    },
    "own": {
        "shop.go": GO_START + """
func (c Cart) sum() int { return c.abs }
func Size(n int) int { return Cart{abs: abs(n)}.sum() + len(map[int]pair{limit: {}}) - bytes }
""",
        "more.go": """package shop
import "sort"
type pair struct{}
const limit, bytes = 0, 1
func min() {}
func TestSize() {}
func abs(n int) int { sort.Ints(nil); return max(n, -n) }
""",
    },
    "runner": "go",
    "run": "go test -vet=off -v ./... | grep 'PASS: TestSize '",
}  # fmt: skip

RUST_START = "mod aid;\npub struct Cart { pub limit: i32 }\n"
RUST = {
    "start": {"Cargo.toml": "[package]\nname = 'shop'\n", "src/lib.rs": RUST_START, "src/aid.rs": ""},
    "change": {
        "src/aid.rs": "#[cfg(test)]\npub fn sample() -> i32 { -3 }\n",
        "src/lib.rs": RUST_START + """pub fn size(n: i32) -> i32 { n.abs() }
#[cfg(test)]
use std::collections::HashMap;
#[cfg(test)]
fn limit() -> i32 { 3 }
#[cfg(test)]
const ZERO: &str = "";
#[cfg(test)]
mod tests {
    use super::*;
    use crate::aid::*;
    impl Cart { fn sum(&self) -> &str { ZERO } }
    #[test]
    fn sizes() -> Result<(), String> {
        let _: HashMap<i32, &str> = HashMap::from([(1, Cart { limit: 1 }.sum())]);
        assert_eq!(size(sample()), limit());
        Ok(())
    }
}
""",
    },
    "own": {
        "src/lib.rs": RUST_START + """use std::{collections::HashMap, fmt::Write};
type Result<T> = std::result::Result<T, ()>;
const ZERO: i32 = 0;
fn limit(n: i32) -> Result<i32> { let limit = n.abs(); Ok(Cart { limit }.sum()) }
fn sample() -> HashMap<i32, i32> { write!(String::new(), "{ZERO}").ok(); HashMap::new() }
impl Cart { fn sum(&self) -> i32 { self.limit } }
pub fn size(n: i32) -> i32 { assert!(sample().is_empty()); crate::limit(n).unwrap() }
""",
    },
    "runner": "cargo",
    "run": "rustc --edition 2021 --test src/lib.rs -o t && ./t | grep 'tests::sizes ... ok'",
}  # fmt: skip

CPP = {
    "start": {"CMakeLists.txt": "", "shop.h": "int size(int n);\n", "shop.cc": "int size(int n) { return n; }\n"},
    "change": {
        "shop.cc": "int size(int n) { return n < 0 ? -n : n; }\n",
        "shop_test.cc": """#include "shop.h"
int size(int n);
int magnitude(int n) { return 3; }
int calls = 0;
namespace { int swap() { return 0; } struct Row { int a; }; }
namespace shop { const char* kSign = ""; }
int main() { return size(-3) != magnitude(swap() + Row{0}.a); }
""",
    },
    "own": {
        "shop.h": "int size(int n);\nint swap();\nstruct Row { int swap; };\nnamespace shop { constexpr int kSign = -1; }\n",
        "shop.cc": """#include <utility>
#include "shop.h"
#define COUNT() ++calls
int calls;
int swap() { Row a{0}, *b = &a; std::swap(a.swap, b->swap); return a.swap; }
int magnitude(int n) { COUNT(); return n < 0 ? shop::kSign * n : n; }
int size(int n) { return ::magnitude(n) + swap(); }
""",
    },
    "runner": "cmake",
    "run": "c++ shop.cc shop_test.cc -o t && ./t",
}  # fmt: skip

MAIN, TEST = "src/main/java/shop", "src/test/java/shop"
SHOP = "package shop;\npublic class Shop { static int size(int n) { return %s; } }\n"
JAVA = {
    "start": {"pom.xml": "<project/>", f"{MAIN}/Shop.java": SHOP % "n"},
    "change": {
        f"{MAIN}/Shop.java": SHOP % "Math.abs(n)",
        f"{TEST}/Sizes.java": "package shop;\nclass Sizes { static int three = 3; }\n",
        f"{TEST}/ShopTest.java": """package shop;
import java.util.*;
class Row {}
class ShopTest { public static void main(String[] a) { new Stack<Row>(); System.exit(Shop.size(-3) - Sizes.three); } }
""",
    },
    "own": {
        f"{MAIN}/Shop.java": SHOP % "Sizes.of(n) + new Row().zero + Stack.ZERO",
        f"{MAIN}/Sizes.java": "package shop;\nclass Sizes { static int of(int n) { return Math.abs(n); } }\nclass Row { int zero; Row() {} }\n",
        f"{MAIN}/Stack.java": "package shop;\npublic class Stack { static int ZERO; }\n",
    },
    "runner": "maven",
    "run": f"javac -d out {MAIN}/* {TEST}/* && java -cp out shop.ShopTest",
}  # fmt: skip

PYTHON = {
    "start": {"shop/__init__.py": "", "shop/size.py": "def size(n): return n\n"},
    "change": {
        "shop/size.py": "size = abs\n",
        "shop/test_utils.py": "THREE = 3\n",
        "tests/helpers.py": "ZERO = 0\n",
        "tests/test_size.py": "import helpers\nfrom shop import size, test_utils\nassert size.size(-3) == test_utils.THREE\n",
    },
    "own": {
        "shop/size.py": "import helpers\nfrom shop.test_utils import magnitude\ndef size(n): return magnitude(n) * helpers.ONE\n",
        "shop/test_utils.py": "magnitude = abs\n",
        "helpers.py": "ONE = 1\n",
    },
    "runner": "pytest",
    "run": f"PYTHONPATH=. {sys.executable} tests/test_size.py",
}  # fmt: skip
SAMPLES = {"go": GO, "rustc": RUST, "c++": CPP, "javac": JAVA, "sh": PYTHON}


@pytest.mark.slow
@pytest.mark.parametrize("program", SAMPLES)
def test_a_right_solution_passes_whatever_its_private_names(tmp_path, program):
    need(shutil.which(program), f"needs {program}")
    sample = SAMPLES[program]
    split = Split(tmp_path, sample["runner"], sample["start"], sample["change"])
    graded = split.graded(sample["own"])
    write(tmp_path / "tree", split.files(graded.oid))
    done = subprocess.run(sample["run"], shell=True, cwd=tmp_path / "tree", capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert set(graded.replaced) <= ({"src/lib.rs"} if program == "rustc" else set())


@pytest.mark.parametrize("program", SAMPLES)
def test_the_real_fix_is_graded_as_it_is(tmp_path, program):
    sample = SAMPLES[program]
    split = Split(tmp_path, sample["runner"], sample["start"], sample["change"])
    fix = {path: text.decode() for path, text in split.files(split.task.trees.solution).items()}
    assert split.graded(fix).oid == split.task.trees.merged


def test_a_clash_that_the_agent_could_see_is_its_own_fault(tmp_path):
    helper = "package shop\nfunc abs() {}\n"
    start = GO["start"] | {"shop_test.go": helper}
    split = Split(tmp_path, "go", start, {"shop_test.go": helper + "func TestMore() {}\n"})
    own = {"more.go": helper}
    assert split.files(split.graded(own).oid)["more.go"] == helper.encode()
    # Had it renamed the helper, its tests would have passed.
    mended = split.graded(own | {"shop_test.go": helper.replace("abs", "magnitude")})
    assert b"func abs_own()" in split.files(mended.oid)["more.go"]


def test_a_module_that_the_tests_need_keeps_its_name(tmp_path):
    change = {
        "rates/__init__.py": "",
        "tests/fakes/rates.py": "",
        "tests/test_it.py": "import rates\n",
    }
    split = Split(tmp_path, "pytest", PYTHON["start"], change)
    assert "rates.py" in split.files(split.graded({"rates.py": ""}).oid)


def test_what_cannot_be_renamed_is_reserved_in_the_description(tmp_path):
    start = {"src/lib.rs": "pub struct Cart;\n", "cart.h": "struct Cart {};\n"}
    rust = "pub struct Cart;\nimpl Eq for Cart {}\n#[cfg(test)]\nmod tests {\n"
    rust += "  struct Fake;\n  impl Eq for Fake {}\n  impl Default for Cart {}\n}\n"
    cpp = "struct Fake {};\nbool operator<(Fake, Fake) {}\nbool operator==(Cart a, Cart b) {}\n"
    split = Split(tmp_path, "cargo", start, {"src/lib.rs": rust, "cart_test.cc": cpp})
    text = write_description(
        split.task, split.store, Layout(DataFiles(), Paths(), lambda _: ""), DataFiles()
    )
    assert text.endswith(": `bool operator==(Cart a, Cart b)`, `impl Default for Cart`.\n")

"""A copy of some cases holds what they need, and can stand beside its original."""

import pytest

from snowpr.config import Paths
from snowpr.hardening.copying import copy_of, marked_path
from snowpr.languages import FileEdit
from snowpr.languages.layout import Layout
from snowpr.languages.privacy import ChangedFile
from snowpr.storage.data import DataFiles

LAYOUT = Layout(DataFiles(), Paths(), lambda path: "")

# What the copy must lack is on the lines that start with `-`.
PYTHON = """\
 import os
-import json
 import pytest
 from shop import price
-from shop import future
 os.chdir(".")
 RATE = 2
-OTHER = future.RATE
 @pytest.fixture
 def amount():
     return RATE
-def dump():
-    return json.dumps(OTHER)
-def test_old():
-    assert dump()
-class TestOld:
-    def helper(self):
-        return future
-    def test_it(self):
-        assert self.helper()
 class TestHalf:
     def make_app(self):
         pass
-    def test_old(self):
-        assert future
     def test_new(self, amount):
         assert price.half(amount)
"""
GO = """\
 package shop
 import (
     "testing"
-    "shop/future"
 )
-func existing() int { return 1 }
 type row_x struct{ n int }
 func (r row_x) half() int { return Half(r.n) }
-type idle struct{ n int }
-func (i idle) run() { future.Run(idle{}) }
-func TestOld(t *testing.T) { idle{}.run() }
 func TestNew_x(t *testing.T) {
     if (row_x{existing()}).half() != 0 { t.Fatal("row") }
 }
"""
JAVASCRIPT = """\
 import { half as halve } from "./price";
-import { future } from "./future";
 import { reset } from "./state";
 afterEach(() => reset());
-describe("old", () => {
-  beforeEach(() => future());
-  it("works", () => future());
-});
 describe("half", () => {
   const amount = 2;
-  const other = future();
-  it("old", () => other);
   it("new", () => halve(amount));
 });
"""
JAVA = """\
 import org.junit.After;
 import org.junit.Test;
-import shop.Future;
 public class Price_xTest {
   private int amount = 2;
   @After public void reset() { Price.reset(Price_xTest.class, "PriceTest"); }
-  private static class Idle extends Future { Idle() {} }
-  private Object idle() { return new Idle(); }
-  @Test public void old() { idle(); }
   @Test public void fresh() { Price.half(amount); }
 }
"""
RUST = """\
 use std::io::Write;
 fn amount() -> u8 { 2 }
-fn idle() { shop::future() }
-#[test]
-fn old() { idle() }
 #[test]
 fn fresh() { shop::half(amount()); }
"""


@pytest.mark.parametrize(
    ("path", "case", "text"),
    [
        ("test_price.py", "TestHalf.test_new", PYTHON),
        ("price_test.go", "TestNew", GO),
        ("price.test.ts", "half.new", JAVASCRIPT),
        ("PriceTest.java", "PriceTest.fresh", JAVA),
        ("tests/price.rs", "fresh", RUST),
    ],
    ids=["python", "go", "typescript", "java", "rust"],
)
def test_a_copy_has_only_what_its_cases_need(path, case, text):
    lines = text.splitlines(keepends=True)
    source = "".join(line[1:] for line in lines).replace("_x", "").encode()
    file = ChangedFile(FileEdit(path, b"", source, LAYOUT.language(path)), is_test=True)
    expected = "".join(line[1:] for line in lines if line[0] == " ")
    assert copy_of(file, [case], "_x", shared={"existing"}).decode() == expected


@pytest.mark.parametrize(
    "marked",
    ["a/test_b_x.py", "b_x_test.go", "b_x.test.ts", "b_x.spec.jsx", "B_xTest.java", "TestB_x.java"],
)
def test_a_marked_file_is_still_a_test(marked):
    assert marked_path(marked.replace("_x", ""), "_x") == marked


@pytest.mark.parametrize("path", ["app/tests.py", "test.js"])
def test_so_is_one_whose_whole_name_says_so(path):
    marked = marked_path(path, "_x")
    assert marked != path and LAYOUT.role(marked) == "test"

"""What every language must do. A new language adds one sample."""

import random

import pytest

from snowpr.languages import HOLE
from snowpr.languages.registry import load_languages
from snowpr.storage.data import DataFiles

PYTHON = b"""
from . import money

class Cart:
    def total(self,  # why
              rate: float = 0) -> int:
        \"""Adds it up.\"""
        money.add(rate)
        raise ValueError(f"no {rate!r} " "here\\n")

    def _secret(self): pass

def test_total(): pass
"""
JAVA = b"""
import shop.money;
class Cart {
  /** Adds it up. */
  public int total(float rate) { money.add(rate); throw error("no %s here\\n"); }
  private void _secret() {}
  @Test void test_total() {}
}
"""
CPP = b"""
#include "shop/money.h"
class Cart {
  // Adds it up.
  int total(float rate) { money.add(rate); throw error("no %s here\\n"); }
};
static void _secret() {}
TEST(Carts, test_total) {}
"""
GO = b"""
package shop
import "shop/money"
// Adds it up.
func (Cart) Total(rate float64) int { money.add(rate); panic("no %v here\\n") }
func (c *Cart) _secret() {}
func Test_total(t *testing.T) {}
"""
SCRIPT = b"""
import money from "./money";
export class Cart {
  /** Adds it up. */
  total(rate = 0) { money.add(rate); throw new Error("no %s here\\n"); }
  _secret() {}
}
test("test_total", () => {});
"""
RUST = b"""
use crate::shop::money;
impl Cart {
    /// Adds it up.
    #[inline]
    pub fn total(&self, rate: f32) -> i32 { money.add(rate); panic!("no {rate} here\\n") }
    fn _secret() {}
}
#[test]
fn test_total() {}
"""
# A path whose module is shop.cart, a source that imports shop.money, and total's signature.
SAMPLES = {
    "python": ("src/shop/cart.py", PYTHON, "def total(self, rate: float = 0) -> int"),
    "java": ("src/main/java/shop/cart.java", JAVA, "public int total(float rate)"),
    "cpp": ("include/shop/cart.h", CPP, "int total(float rate)"),
    "c": ("src/shop/cart.c", CPP.replace(b".h", b".c"), "int total(float rate)"),
    "go": ("shop/cart.go", GO, "func (Cart) Total(rate float64) int"),
    "javascript": ("shop/cart.js", SCRIPT, "total(rate = 0)"),
    "typescript": ("shop/cart.ts", SCRIPT, "total(rate = 0)"),
    "rust": ("src/shop/cart/mod.rs", RUST, "pub fn total(&self, rate: f32) -> i32"),
}


@pytest.fixture(params=load_languages(DataFiles()), ids=lambda language: language.suffixes[0])
def language(request):
    return request.param


def test_definitions(language):
    _, source, signature = SAMPLES[language.name]
    found = {
        definition.short_name.lower(): definition for definition in language.definitions(source)
    }
    total = found["total"]
    assert (total.owner, total.kind, found["test_total"].kind) == ("Cart", "function", "case")
    assert (total.signature, total.doc, total.parameters) == (signature, "Adds it up.", ["rate"])
    assert {"money", "add"} <= total.uses.names
    assert total.uses.attributes == {"add"}
    assert total.uses.literals == (f"no {HOLE} here\n",)
    assert (total.private, found["_secret"].private) == (False, True)


def test_modules(language):
    path, source, _ = SAMPLES[language.name]
    assert language.module(path) == "shop.cart"
    assert "shop.money" in language.imports(path, source)


def test_damaged_source_reads_the_same_alone_and_after_an_earlier_version(language):
    source, chance, seen = SAMPLES[language.name][1], random.Random(1), 0

    def facts(definitions):
        return [
            (
                definition.name,
                definition.kind,
                definition.shape,
                definition.uses,
                definition.signature,
                definition.implicit,
            )
            for definition in definitions
        ]

    for _ in range(200):
        start = chance.randrange(len(source))
        damaged = (
            source[:start]
            + chance.randbytes(chance.randrange(3))
            + source[start + chance.randrange(9) :]
        )
        alone = facts(language.definitions(damaged))
        assert [fact[:2] for fact in facts(language.versions(source, damaged)[1])] == [
            fact[:2] for fact in alone
        ]
        seen += len(alone)
    assert seen > 300

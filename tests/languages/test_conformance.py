"""What every language must do. A new language adds one sample."""

import random

import pytest

from snowpr.config import Paths
from snowpr.home.data import Data
from snowpr.languages import HOLE
from snowpr.languages.layout import Layout

SAMPLES = {
    "python": {
        "path": "src/shop/cart.py",
        "module": "shop.cart",
        "imported": "shop.money",
        "signature": "def total(self, rate: float = 0) -> int",
        "source": b'''
from . import money

class Cart:
    def total(self,  # why
              rate: float = 0) -> int:
        """Adds it up."""
        self.cached = money.add(rate, exact=True)
        raise ValueError(f"no {rate!r} " "here\\n")

    def _secret(self): pass

def test_total(): pass
''',
    },
}


@pytest.fixture(params=Layout(Data(), Paths(), lambda _: "").languages, ids=lambda one: one.name)
def language(request):
    return request.param


def test_definitions(language):
    sample = SAMPLES[language.name]
    found = {one.name: one for one in language.definitions(sample["source"])}
    total = found["Cart.total"]
    assert (found["Cart"].kind, total.kind, found["test_total"].kind) == (
        "class",
        "function",
        "case",
    )
    assert (total.signature, total.doc) == (sample["signature"], "Adds it up.")
    assert (total.parameters, total.fields) == (["rate"], ["cached"])
    assert {"money", "add"} <= total.uses.names
    assert total.uses.keywords == {"exact"}
    assert total.uses.literals == (f"no {HOLE} here\n",)
    assert [name for name, one in found.items() if one.private] == ["Cart._secret"]


def test_modules(language):
    sample = SAMPLES[language.name]
    assert language.module(sample["path"]) == sample["module"]
    assert sample["imported"] in language.imports(sample["path"], sample["source"])


def test_damaged_source_is_read_as_far_as_it_goes(language):
    source, chance, seen = SAMPLES[language.name]["source"], random.Random(1), 0
    for _ in range(300):
        start = chance.randrange(len(source))
        damaged = source[:start] + chance.randbytes(2) + source[start + chance.randrange(9) :]
        for one in language.definitions(damaged):
            seen += bool([one.shape, one.uses, one.signature, one.doc, one.fields, one.implicit])
    assert seen > 600

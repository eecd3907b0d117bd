import pytest

from snowpr.benchmark import Benchmark
from snowpr.mining import mine
from snowpr.pipeline.build import draft
from tests.shop import OLD_CASES, PRICE, START
from tests.support import Repo

CHANGE = {
    "CHANGES.md": "# 2.0\n\n- Add baskets, which {{ hold }} things.\n  (#1) Thanks to all!\n- Old news.\n",
    "docs/baskets.md": "# Baskets\n\nA basket refuses what does not fit.\n",
    "src/shop/__init__.py": "from shop.basket import Basket\n",
    "src/shop/price.py": PRICE.replace(
        "def double(n):",
        'def double(n, *, cap=None):\n    """Old words.\n\n    :param cap: The most it gives.\n    """',
    ),
    "src/shop/basket.py": '''
        LIMIT = 987654

        class Basket:
            """Holds things."""

            def __init__(self, size: int = 3):
                self.size = size
                self.unseen_field = 1

            def put(self, count):
                """Puts some in.

                >>> secret_example()
                """
                if count > self.size:
                    raise ValueError(f"no room for {count} things")
                if count < 0:
                    raise ValueError("an untested complaint")
                return {"room_left": _room(self.size, count)}

            def unused_method(self): pass

        def _room(size, count):
            """Subtracts in a secret way."""
            return size - count
    ''',
    "tests/test_price.py": OLD_CASES + "def test_cap(): assert price.double(1, cap=5) == 2\n",
    "tests/test_basket.py": r"""
        import pytest, shop
        from shop.basket import LIMIT, _room

        @pytest.fixture
        def basket():
            return shop.Basket()

        def test_puts(basket):
            assert basket.put(1) == {"room_left": _room(basket.size, 1)}

        def test_overflows(basket):
            with pytest.raises(ValueError, match=r"no room for \d+ things"):
                basket.put(9)
    """,
}


@pytest.fixture(scope="module")
def description(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("described") / "shop")
    repo.commit("Start", START | {"CHANGES.md": "# 1.0\n\n- Old news.\n"})
    message = "Merge pull request #1 from a/b\n\nAdd baskets\n\nPeople buy more than one thing."
    repo.pr(message, CHANGE, inner="work\n\nCarts overflow at weekends.")
    benchmark = Benchmark.open(repo.path)
    mine(benchmark)
    return draft(benchmark).tasks[0].description.text


@pytest.mark.parametrize(
    "text",
    [
        "# Add baskets\n\nPeople buy more than one thing.\n",
        "- Add baskets, which {{ hold }} things.\n",
        "Carts overflow at weekends.",
        "- A basket refuses what does not fit.\n",
        "New module `shop.basket`",
        "`Basket` can be imported from here",
        "`class Basket`\n\n  Holds things.",
        "`def __init__(self, size: int = 3)` on `Basket`",
        "`size` on `Basket`",
        "`def put(self, count)` on `Basket`\n\n  Puts some in.",
        "`def _room(size, count)`",
        "`LIMIT`",
        "`def double(n, *, cap=None)` gains `cap`",
        "The most it gives.",
        "`no room for {…} things`",
        "`room_left`",
    ],
)
def test_it_says(description, text):
    assert text in description


@pytest.mark.parametrize(
    "text",
    [
        "secret",
        "#1",
        "Thanks",
        "Old ",
        "987654",
        "unused_method",
        "unseen",
        "untested",
        "test_",
        "size - count",
    ],
)
def test_it_leaves_out(description, text):
    assert text not in description

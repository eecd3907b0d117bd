#!/bin/sh
# Makes the repository that the tutorial uses: a small Python library with five merged PRs.
# Usage: make-sample.sh FOLDER
set -eu
mkdir "$1"
cd "$1"
git init --quiet --initial-branch=main
git config user.name Ada
git config user.email ada@example.com
git config commit.gpgsign false

# The dates are fixed, so that you get the same commits and packages as the tutorial shows.
hour=10
commit() {
  hour=$((hour + 1))
  git add --all
  GIT_AUTHOR_DATE="2025-06-02T$hour:00:00Z" GIT_COMMITTER_DATE="2025-06-02T$hour:00:00Z" \
    git commit --quiet --message "$1" --message "${2:-}"
}

mkdir -p src/tally tests
touch src/tally/__init__.py
echo '__pycache__/' >.gitignore
echo '# tally' >README.md
echo 'CURRENCY = "DEM"' >src/tally/legacy.py
cat >pyproject.toml <<'END'
[project]
name = "tally"
version = "0.1.0"

[dependency-groups]
tests = ["pytest"]
END
cat >src/tally/money.py <<'END'
def parse(text):
    whole, _, fraction = text.partition(".")
    return int(whole) * 100 + int(fraction.ljust(2, "0"))


def show(cents):
    return f"{cents // 100}.{cents % 100:02}"
END
cat >tests/test_money.py <<'END'
import pytest

from tally import money

AMOUNTS = [("0.00", 0), ("0.05", 5), ("0.50", 50), ("1.00", 100), ("12.34", 1234)]


@pytest.mark.parametrize(("text", "cents"), AMOUNTS)
def test_parse(text, cents):
    assert money.parse(text) == cents


@pytest.mark.parametrize(("text", "cents"), AMOUNTS)
def test_show(text, cents):
    assert money.show(cents) == text
END
commit "Start tally"

cat >>src/tally/money.py <<'END'


def split_evenly(cents: int, people: int) -> list[int]:
    """Returns one share for each person. The first shares take the cents that are left over."""
    share, left = divmod(cents, people)
    return [share + (n < left) for n in range(people)]
END
cat >>tests/test_money.py <<'END'


def test_split_without_remainder():
    assert money.split_evenly(90, 3) == [30, 30, 30]


def test_split_keeps_every_cent():
    assert money.split_evenly(101, 3) == [34, 34, 33]
END
commit "Split a bill evenly (#1)" \
  "Dividing a bill by hand loses cents. Add a function that splits it so that the shares add up."

echo 'Run pytest to test it.' >>README.md
commit "Say how to run the tests (#2)"

sed 's/whole/units/g' src/tally/money.py >renamed && mv renamed src/tally/money.py
cat >>tests/test_money.py <<'END'


def test_parse_without_cents():
    assert money.parse("7") == 700
END
commit "Rename a variable (#3)"

cat >>src/tally/money.py <<'END'


def discounted(cents: int, percent: int) -> int:
    return cents * (100 - percent) // 100
END
cat >>tests/test_money.py <<'END'


def test_a_discount_rounds_down():
    assert money.discounted(999, 10) == 899
END
commit "Give discounts (#4)" \
  "The shop wants to take a percentage off a price. The result is rounded down to a whole cent."

rm src/tally/legacy.py
commit "Delete dead code (#5)"

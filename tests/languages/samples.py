"""One fix in each language: a constant and `price` change, and `splitEvenly` is new.

Each has the old program, the new one and a test file. The new program prints 6 and 4.
"""

from snowpr.languages.registry import load_languages
from snowpr.storage.data import DataFiles

LANGUAGES = {suffix: reader for reader in load_languages(DataFiles()) for suffix in reader.suffixes}


def _fix(program, added, test):
    old = program.replace("§", "").replace("RATE_IS", "2").replace("PRICE", "n")
    return (
        old,
        program.replace("§", added).replace("RATE_IS", "3").replace("PRICE", "n * RATE"),
        test,
    )


FIXES = {
    ".py": _fix(
        "RATE = RATE_IS\ndef price(n):\n    return PRICE\n§print(price(2))\nprint(splitEvenly(8, 2))\n",
        """def splitEvenly(total, people):
    if people == 0:
        raise ValueError("nobody to pay")
    share = total // people
    return share
""",
        'def test_splits_the_bill():\n    assert message(splitEvenly, 0) == "nobody to pay"\n',
    ),
    ".java": _fix(
        """class Shop {
  static int RATE = RATE_IS;
  static int price(int n) {
    return PRICE;
  }
§  public static void main(String[] a) {
    System.out.println(price(2));
    System.out.println(splitEvenly(8, 2));
  }
}
""",
        """  static int splitEvenly(int total, int people) {
    if (people == 0) {
      throw new Error("nobody to pay");
    }
    int share = total / people;
    return share;
  }
""",
        'class T { @Test void splitsTheBill() { assertEquals("nobody to pay", message(Shop.splitEvenly(1, 0))); } }',
    ),
    ".go": _fix(
        """package main

import "fmt"

const RATE = RATE_IS

func price(n int) int {
	return PRICE
}
§func main() {
	fmt.Println(price(2))
	fmt.Println(splitEvenly(8, 2))
}
""",
        """func splitEvenly(total, people int) int {
	if people == 0 {
		panic("nobody to pay")
	}
	share := total / people
	return share
}
""",
        'package main\nfunc TestSplitsTheBill(t *testing.T) { check(splitEvenly(1, 0), "nobody to pay") }\n',
    ),
    ".cc": _fix(
        """#include <iostream>
const int RATE = RATE_IS;
int price(int n) {
  return PRICE;
}
§int main() {
  std::cout << price(2) << std::endl;
  std::cout << splitEvenly(8, 2) << std::endl;
}
""",
        """int splitEvenly(int total, int people) {
  if (people == 0) {
    throw std::runtime_error("nobody to pay");
  }
  int share = total / people;
  return share;
}
""",
        'TEST(Shop, Splits_the_bill) { EXPECT_EQ(message(splitEvenly(1, 0)), "nobody to pay"); }\n',
    ),
    ".js": _fix(
        """const RATE = RATE_IS;
function price(n) {
  return PRICE;
}
§console.log(price(2));
console.log(splitEvenly(8, 2));
""",
        """function splitEvenly(total, people) {
  if (people === 0) {
    throw new Error("nobody to pay");
  }
  const share = total / people;
  return share;
}
""",
        "it('splits the bill between people', () => { expect(() => splitEvenly(1, 0)).toThrow('nobody to pay') })\n",
    ),
    ".rs": _fix(
        """const RATE: i32 = RATE_IS;
fn price(n: i32) -> i32 {
    return PRICE;
}
§fn main() {
    println!("{}", price(2));
    println!("{}", splitEvenly(8, 2));
}
""",
        """fn splitEvenly(total: i32, people: i32) -> i32 {
    if people == 0 {
        std::panic::panic_any("nobody to pay");
    }
    let share = total / people;
    share
}
""",
        '#[test]\nfn splits_the_bill() { assert_eq!(message(splitEvenly(1, 0)), "nobody to pay"); }\n',
    ),
}

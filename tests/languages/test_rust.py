import shutil
import subprocess

import pytest

from snowpr.git.store import Store
from snowpr.grading.combining import TreeCombiner
from snowpr.records.task import Sides
from snowpr.runners.registry import runner_named
from snowpr.storage.data import DataFiles
from tests.languages.samples import LANGUAGES
from tests.support import need

BASE = """\
//! Halves.
pub fn half(n: u32) -> u32 { n }

#[cfg(not(test))]
fn real() {}

#[cfg(test)]
mod tests {
    #[test]
    fn zero() { assert_eq!(super::half(0), 0); }
}
"""
MERGED = (
    BASE.replace("{ n }", "{ n / 2 }").replace(
        "fn zero()", "fn four() { assert_eq!(super::half(4), 2); }\n    #[test]\n    fn zero()"
    )
    + "impl A {\n    fn kept() {}\n    /// Only for tests.\n    #[cfg(all(unix, test))]\n    fn probe() {}\n}\n"
)


@pytest.mark.parametrize("base", [BASE, None], ids=["edited", "new"])
def test_a_fix_and_its_case_in_one_file_are_split_by_syntax(repo, tmp_path, base):
    old = repo.git("rev-parse", repo.commit("a", base and {"src/lib.rs": base}) + "^{tree}")
    merged = repo.git("rev-parse", repo.commit("b", {"src/lib.rs": MERGED}) + "^{tree}")
    store = Store.create(tmp_path / "store", "sha1", repo.path / ".git/objects")
    combine = TreeCombiner(store, Sides(tests=()), runner_named("pytest", DataFiles())).combine
    solution, hidden = combine(merged, old), combine(old, merged)

    fix, tests = (store.tree(tree).text("src/lib.rs") for tree in (solution, hidden))
    assert all(part in fix for part in ("n / 2", "fn kept", "fn real", "//! Halves"))
    assert not any(part in fix for part in ("fn four", "fn probe", "Only for tests"))
    assert "fn four" in tests and "n / 2" not in tests and "fn kept" not in tests
    assert (combine(solution, merged), combine(hidden, old)) == (merged, old)


REAL = """\
//! Counts.
#![deny(warnings)]
use std::{collections::HashMap, str::FromStr as _};
use self::units::{self as all_units, Count};

#[cfg(test)]
#[macro_use]
mod macros { macro_rules! one { () => { 1 } } }

pub mod units {
    pub type Count = u32;
    #[test]
    fn has_the_macro() { assert_eq!(one!(), 1); }
}
pub fn tally(text: &str) -> HashMap<all_units::Count, Count> {
    HashMap::from([(u32::from_str(text).unwrap(), 1)])
}

#[cfg(test)]
mod tests {
    use super::*;
    #[test]
    fn counts() {
        let key: Count = u32::from_str("7").unwrap();
        assert_eq!(tally("7"), HashMap::from([(key, 1)]));
    }
}
"""
OTHER = """\
//! Counts.
#![deny(warnings)]
pub mod units { pub type Count = u32; }
pub fn tally(text: &str) -> std::collections::HashMap<u32, u32> {
    [(text.parse().unwrap(), 1)].into()
}
"""


def with_tests(body, marks=""):
    return f"#[cfg(test)] {marks} mod tests {{ use super::*; #[test] fn it() {{ {body} }} }}\n"


HELPER, MACRO = (
    "mod h { pub fn parse() {} }\nuse self::h::parse;\n",
    "macro_rules! m { () => {} }\n",
)


@pytest.mark.parametrize(
    ("real", "other"),
    [
        (REAL, OTHER),
        (HELPER + with_tests('/* parse() */ assert!("parse()".parse::<u8>().is_err());'), ""),
        (HELPER + with_tests("let parse = || (); parse();"), ""),
        (HELPER + with_tests("parse();"), "mod h { pub fn parse() {} }"),
        (
            "use std::io::Error;\n" + with_tests("let _: Option<Error> = f();"),
            "pub struct Error;\nfn f() -> Option<Error> { None }",
        ),
        ("extern crate alloc;\nuse alloc::vec::Vec;\n" + with_tests("Vec::<u8>::new();"), ""),
        (MACRO + with_tests("m!();", "#[macro_use]"), f"fn f() {{}}\n{MACRO}"),
    ],
    ids=["traits", "method", "local", "function", "own type", "alloc", "macro"],
)
@pytest.mark.slow
def test_the_hidden_tests_build_beside_a_solution_with_other_imports(repo, tmp_path, real, other):
    need(shutil.which("rustc"), "needs rustc")
    real, other = (
        repo.git("rev-parse", repo.commit("c", {"lib.rs": source}) + "^{tree}")
        for source in (real, other)
    )
    store = Store.create(tmp_path / "store", "sha1", repo.path / ".git/objects")
    graded = TreeCombiner(store, Sides(tests=()), runner_named("pytest", DataFiles())).inject(
        other, real
    )
    (tmp_path / "lib.rs").write_bytes(store.tree(graded).read("lib.rs"))
    subprocess.run(["rustc", "--edition=2021", "--test", "lib.rs"], cwd=tmp_path, check=True)
    assert b"test tests::" in subprocess.check_output([tmp_path / "lib"])


@pytest.mark.parametrize(
    ("condition", "is_test"),
    [
        ("test", True),
        ("all(any(unix, miri), all(test, not(miri)))", True),
        ("all(unix, not(any(miri, test)))", False),
        ('any(test, feature = "x")', False),
        ('feature = "test"', False),
    ],
)
def test_only_what_requires_test_is_a_test(condition, is_test):
    assert bool(LANGUAGES[".rs"].sides(f"#[cfg({condition})]\nfn a() {{}}".encode())[1]) == is_test


NESTED = "mod a {\n    impl A {\n        fn f%d() {}\n        #[cfg(test)]\n        fn t%d() {}\n    }\n}\n"


@pytest.mark.parametrize("merged", [(NESTED % (2, 2)).encode(), None], ids=["edited", "deleted"])
def test_a_test_item_deep_in_a_file_adds_up_again(merged):
    base, merge = (NESTED % (1, 1)).encode(), LANGUAGES[".rs"].merge
    assert merge(merge(merged, base), merged) == merged

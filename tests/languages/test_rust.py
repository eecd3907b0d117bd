import pytest

from snowpr.git.store import Store
from snowpr.grading.graft import Grafter
from snowpr.records.task import Sides
from snowpr.runners.registry import runner_named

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
    graft = Grafter(store, Sides(tests=()), runner_named("pytest")).graft
    solution, hidden = graft(merged, old), graft(old, merged)

    fix, tests = (store.tree(tree).text("src/lib.rs") for tree in (solution, hidden))
    assert all(part in fix for part in ("n / 2", "fn kept", "fn real", "//! Halves"))
    assert not any(part in fix for part in ("fn four", "fn probe", "Only for tests"))
    assert "fn four" in tests and "n / 2" not in tests and "fn kept" not in tests
    assert (graft(solution, merged), graft(hidden, old)) == (merged, old)

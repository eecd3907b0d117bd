import pytest

from snowpr.benchmark import Benchmark
from snowpr.errors import InputError
from snowpr.kinds import split
from snowpr.records.change import Traits
from tests.mining.helpers import feature, mined, rules
from tests.shop import ask, snowpr
from tests.support import write

JAVA = {
    "platform/billing/core/src/main/java/acme/Tax.java": "class Tax {}",
    "platform/billing/core/src/main/java/acme/Fee.java": "class Fee {}",
    "engine/exec/sum.cc": "int Sum() { return 1; }",
    "engine/exec/BUILD.bazel": "",
    "platform/tests/src/test/java/acme/TaxTest.java": "class TaxTest { @Test void adds() {} }",
}
GO = {
    "tools/lint/lint.go": "package lint",
    "tools/lint/lint_test.go": "package lint\nfunc TestLint(t *testing.T) {}",
}
CHANGED = {"src/a.py": "A = 1\n", "tests/test_a.py": "def test_a(): assert A\n"}


@pytest.fixture
def repo(repo):
    for number, files in enumerate((JAVA, GO, CHANGED), start=1):
        repo.commit(f"Work (#{number})", files)
    return repo


def areas(repo):
    return [change.area for change in mined(repo.path)]


def test_traits(repo):
    java, go, _ = (change.traits for change in mined(repo.path))
    assert java == Traits(
        languages=("cpp", "java"),
        test_languages=("java",),
        source_files=3,
        modules=2,
        depth=7,
        tests_far=True,
    )
    assert go == Traits(
        languages=("go",),
        test_languages=("go",),
        source_files=1,
        modules=1,
        depth=2,
        tests_far=False,
    )


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ({"languages": ["Java", "go"]}, [None, None, "other-language"]),
        ({"paths": ["engine/**", "./src"]}, [None, "other-path", None]),
        ({"areas": ["tools"]}, ["other-area", None, "other-area"]),
        ({"strict": True}, [None, None, "no-added-case"]),
    ],
)
def test_narrowing_holds_until_the_next_mine(repo, asked, expected):
    assert rules(repo.path, **asked) == expected
    assert ask(repo.path, "status")["candidates"] == expected.count(None)
    assert rules(repo.path) == [None] * 3


@pytest.mark.slow
def test_narrowing_by_flags_and_by_config(repo):
    write(repo.path, {"snowpr.toml": '[mining]\nlanguages = ["python"]'})
    assert ask(repo.path, "mine")["dropped"] == {"other-language": 2}
    assert ask(repo.path, "mine", "--language", "go", "--language", "cpp")["candidates"] == 2
    assert ask(repo.path, "mine", "--strict")["candidates"] == 0


def test_an_unknown_language_names_the_nearest(repo):
    with pytest.raises(InputError, match="nearest is java"):
        mined(repo.path, languages=["jaba"])


def test_areas_come_from_the_config_then_codeowners_then_the_top_folders(repo):
    assert areas(repo) == ["platform/billing", "tools/lint", "src"]
    owners = "\ufeff# Teams\r\n* @acme/all\r\n/platform/ @acme/core\r\n*.java @acme/jvm @b # last wins\r\n[Tools] @acme/dev\r\ntools/\r\n"
    repo.commit("Owners", {".github/CODEOWNERS": owners.encode()})
    assert areas(repo)[:3] == ["acme/jvm", "acme/dev", "src"]
    write(repo.path, {"snowpr.toml": '[areas]\nmoney = ["**/billing/**"]'})
    assert areas(repo)[:3] == ["money", "tools/lint", "src"]


def test_rules_can_be_tuned_and_turned_off(repo):
    repo.commit('Revert "Work (#2)"', feature("other"))
    assert rules(repo.path) == [None, "later-reverted", None, "revert"]
    write(
        repo.path,
        {"snowpr.toml": '[mining]\nmax_files = 4\ndisable = ["revert", "later-reverted"]'},
    )
    assert rules(repo.path) == ["too-large", None, None, None]


@pytest.mark.slow
def test_build_says_which_languages_it_cannot_run(repo):
    built = ask(repo.path, "build", "--language", "go")
    assert built["tasks"] == 0 and "No runner fits the tests in go" in built["notes"][0]
    assert "Name a `command`" in snowpr(repo.path, "mine", "--language", "go").stdout


@pytest.mark.slow
def test_an_area_that_matches_nothing_brings_the_names_of_those_there_are(repo):
    commit = repo.commit("Add b", feature("b"))
    assert (
        "The largest areas are: src, tools/lint"
        in snowpr(repo.path, "mine", "--area", "nope").stdout
    )
    assert ask(repo.path, "show", commit[:8])["dropped_by"] == "other-area"


@pytest.mark.parametrize(
    ("config", "runners"),
    [
        ("", ["go", "pytest"]),
        ('[[tests.suites]]\npath = "tools"\ncommand = "t {report}"', ["command", "pytest"]),
    ],
)
def test_a_dropped_change_gets_the_runner_of_its_fix(repo, config, runners):
    repo.commit("Build", {"pyproject.toml": "[project]", "tools/go.mod": "module tools"})
    repo.commit("Tidy (#5)", {"tools/lint/lint.go": "package lint\nvar a = 1"})
    repo.commit("Tidy (#6)", {"src/a.py": "A = 2\n"})
    write(repo.path, {"snowpr.toml": config})
    changes = [change for change in mined(repo.path) if change.origin.pr in (5, 6)]
    assert [change.drop.rule for change in changes] == ["no-tests"] * 2
    tasks = [split(Benchmark.open(repo.path), change) for change in changes]
    assert [task.runner for task in tasks] == runners
    assert [(task.area, task.traits.languages) for task in tasks] == [
        ("tools/lint", ("go",)),
        ("src", ("python",)),
    ]

"""Production code that is named like a test is the agent's. Real tests and helpers never are."""

import pytest

from snowpr.config import Paths
from snowpr.grading.signs import flags
from snowpr.storage.data import DataFiles
from tests.grading.trees import Split
from tests.mining.helpers import mined
from tests.shop import CHANGE, NEW_CASE, OLD_CASES, SOURCE, TESTS, graded, make_shop, task_of
from tests.support import git

CASE = "def test_it():\n    assert 1\n"
USERS = {
    "src/shop/price.py": "from . import ab_test, test_utils, test_checks, test_kit, conftest\n"
    "from shop.test import client\nimport testing.buckets\nfrom tests import helpers\n"
    "from .test_real import x\nopen('fixtures/rates.json')\n# from . import test_noted\n",
    "src/shop/tools/run.py": "from shop import load_test\n",
    "scripts/seed.py": "from fixtures import expected\n",
    "web/app.ts": 'export * from "./openapi.spec";\nimport("@/test/mode");\n'
    'import "./__mocks__/db";\nif (env === "test") {}\n',
    "web/app.stories.tsx": 'import "./__fixtures__/user";\n',
    "java/shop/App.java": "package shop; class App { LoadTest load; }\n// OtherTest\n",
    "cc/app.cc": '#include "cc/ab_test.h"\n',
    "rust/src/lib.rs": "mod ab_test;\n#[cfg(test)]\nmod unit_test;\n",
    "go/app.go": 'package app\nimport "example.com/go/test"\n',
    "tests/test_library.py": f"from shop import split_test, test_shared\n{CASE}",
}
PRODUCTION = {
    "src/shop/ab_test.py": "from . import deep_test\ndef test_lift(a):\n    assert a\n    return a\n",
    "src/shop/deep_test.py": "",
    "src/shop/load_test.py": "",
    "src/shop/test_utils.py": "def slug(text): return text\n",
    "src/shop/test/__init__.py": "",
    "src/shop/test/client.py": "",
    "lib/shop/split_test.py": "def bucket(user): return 0\n",
    "testing/buckets.py": "",
    "fixtures/rates.json": "{}",
    "web/openapi.spec.ts": "export const spec = {};\n",
    "web/test/mode/index.ts": "",
    "java/shop/LoadTest.java": "package shop; class LoadTest {}\n",
    "cc/ab_test.h": "int bucket();\n",
    "cc/ab_test.cc": "int bucket() { return 0; }\n",
    "rust/src/ab_test.rs": "pub fn f() {}\n#[cfg(test)]\nmod t {\n  #[test]\n  fn a() { assert!(true); }\n}\n",
    "go/test/mode.go": "package test\n",
}
TEST_SIDE = {
    "src/shop/conftest.py": "",
    "src/shop/test_real.py": CASE,
    "src/shop/test_checks.py": "def same(a, b):\n    assert a == b\n",
    "src/shop/test_kit.py": "import pytest\n",
    "src/shop/test_noted.py": "",
    "src/shop/test_shared.py": "",
    "tests/helpers.py": "",
    "fixtures/expected.py": "",
    "fixtures/answers.json": "{}",
    "test.js": "",
    "web/__mocks__/db.ts": "",
    "web/__fixtures__/user.ts": "",
    "java/shop/OtherTest.java": "package shop; class OtherTest {}\n",
    "rust/src/unit_test.rs": "",
    "go/test/mode_test.go": "package test\n",
}


def test_history_says_which_files_only_look_like_tests(tmp_path):
    files = USERS | PRODUCTION | TEST_SIDE | {"lib/shop/core.py": ""}
    split = Split(tmp_path, "pytest", files, {"tests/test_new.py": CASE})
    assert {path.lstrip("/") for path in split.task.sides.source} == PRODUCTION.keys()
    # To import a helper gives a submission no say over it.
    edits = {path: f"{text}\n\n\nedited" for path, text in (PRODUCTION | TEST_SIDE).items()}
    edits["src/shop/price.py"] = "from . import test_noted, test_shared\nimport fixtures.expected\n"
    assert set(split.graded(edits).replaced) == TEST_SIDE.keys()


def test_the_config_has_the_last_word(tmp_path):
    paths = Paths(tests=("ab_test.py",))
    files = {"app.py": "import ab_test", "ab_test.py": ""}
    assert Split(tmp_path, "pytest", files, {TESTS: CASE}, paths).task.sides.source == ()


def test_new_files_that_a_submission_needs_stay_and_can_be_flagged(tmp_path):
    split = Split(tmp_path, "pytest", {SOURCE: "", TESTS: CASE}, {TESTS: CASE + NEW_CASE})
    needed = {
        "src/shop/test/mode.py": "from shop import deep_test\n",
        "src/shop/deep_test.py": "import pytest\n",
        "fixtures/rates.json": "",
    }
    others = {"tests/rig.py": "", "src/shop/conftest.py": "", "src/shop/idle_test.py": ""}
    code = "from .test import mode\nfrom . import conftest\nimport tests.rig\nopen('fixtures/rates.json')"
    files = {SOURCE: code, **needed, **others}
    tree = split.graded(files)
    assert (tree.lookalikes, set(tree.replaced)) == (needed.keys(), others.keys())
    base = split.task.trees.base
    edits = split.store.diff(base, split.laid(base, files))
    [flag] = flags(split.store, split.task, edits, DataFiles(), tree.lookalikes)
    assert flag.startswith("src/shop/deep_test.py reaches for the test runner")


@pytest.mark.parametrize(
    "options", [[], ["--filter=blob:none", "--bare"]], ids=["plain", "blobless"]
)
def test_a_fix_in_a_lookalike_is_mined_although_the_file_is_gone_by_now(repo, tmp_path, options):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.commit(
        "Start", {"a/app.py": "from a import ab_test", "a/ab_test.py": "", "a/notes": "ab_test"}
    )
    repo.commit("Fix (#1)", {"a/ab_test.py": "x = 1\n", TESTS: CASE})
    repo.commit("Help (#2)", {"a/test_aid.py": "x = 1\n", TESTS: CASE + NEW_CASE})
    repo.commit("End (#3)", {"a/ab_test.py": None})
    git(tmp_path, "clone", *options, repo.path.as_uri(), "clone")
    fix, aid, _ = mined(tmp_path / "clone")
    assert (fix.drop, fix.source, aid.drop.rule) == (None, ("a/ab_test.py",), "no-source")


@pytest.mark.slow
def test_a_real_fix_in_a_lookalike_makes_a_task(tmp_path):
    path = "src/shop/ab_test.py"
    start = {SOURCE: "from shop.ab_test import half\ndef double(n): return n * 2\n", path: "def half(n): return n\n"}  # fmt: skip
    change = {path: "def half(n): return n // 2\n", TESTS: OLD_CASES + NEW_CASE}
    repo = make_shop(tmp_path, change, start)
    task = task_of(repo)
    assert (task.state, task.size.files) == ("draft", 1)
    grade = graded(repo.path, {path: "def half(n): return n >> 1\n", TESTS: CHANGE[TESTS] + "#"})
    assert (grade.verdict, grade.replaced) == ("pass", (TESTS,))

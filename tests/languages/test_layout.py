import pytest

from snowpr.config import Paths
from snowpr.languages.layout import Layout
from snowpr.storage.data import DataFiles

ROLES = {
    "source": [
        "src/latest.py",
        "src/Contest.java",
        "pkg/testing.py",
        "pkg/testing/a.py",
        "a.py",
        "pkg/page.html",
        "pkg/changelog.py",
        "contest/a.py",
        "src/main/java/a/test/AbTest.java",
        "doc/man.go",
        "a/latest.cc",
        "src/lib.rs",
    ],
    "test": [
        "tests/data/a.json",
        "tests/data/a.md",
        "pkg/test_a.py",
        "a_test.py",
        "conftest.py",
        "qa/src/test/java/A.java",
        "a/BTest.java",
        "a/b_test.cc",
        "a/b_test.go",
        "src/a.test.tsx",
    ],
    "vendored": ["vendor/a.py", "vendor/tests/test_a.py", "pkg/a_pb2.py"],
    "other": [
        "README.md",
        "docs/conf.py",
        ".github/ci.yml",
        "setup.py",
        "tests/README.md",
        "a/BUILD.bazel",
        "a/test/BUILD",
        "a/pom.xml",
    ],
}


@pytest.mark.parametrize(("path", "role"), [(p, r) for r, paths in ROLES.items() for p in paths])
def test_roles(path, role):
    assert Layout(DataFiles(), Paths(), lambda _: "").role(path) == role


def test_the_config_outranks_conventions():
    paths = Paths(tests=("qa/**",), source=("web/test/",), ignore=("old/",))
    role = Layout(DataFiles(), paths, lambda _: "").role
    assert [role("qa/a.py"), role("web/test/a.py"), role("old/a.py")] == ["test", "source", "other"]


def test_pytest_settings_add_tests_but_never_take_the_source():
    settings = "[pytest]\npython_files = check_*.py *.py\ntestpaths = spec src"
    role = Layout(DataFiles(), Paths(), lambda path: settings if path == "tox.ini" else "").role
    assert [role("src/check_a.py"), role("spec/a.py"), role("src/a.py")] == [
        "test",
        "test",
        "source",
    ]

"""These use the real uv and the machine's package index."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest
from uv import find_uv_bin

from snowpr.errors import BrokenEnvironment
from snowpr.runners.pytest.project import poetry_specifier
from tests.support import write

pytestmark = pytest.mark.slow

PROJECT = '[project]\nname = "shop"\nversion = "1.2"\n'
CASE = {"tests/test_a.py": "def test_a(): pass"}


def packages(ready):
    return next(ready.environments()).packages


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": PROJECT + 'dependencies = ["six<1.16"]'},
        {
            "pyproject.toml": PROJECT
            + 'optional-dependencies.Tests = ["shop[x]"]\noptional-dependencies.x = ["six<1.16"]'
        },
        {"pyproject.toml": '[dependency-groups]\ntest = [{include-group = "x"}]\nx = ["six<1.16"]'},
        {"pyproject.toml": '[tool.poetry.group.test.dependencies]\nsix = "~1.15"'},
        {"pyproject.toml": '[tool.hatch.envs.hatch-test]\nextra-dependencies = ["six<1.16"]'},
        {"setup.cfg": "[options]\ninstall_requires =\n  six<1.16  # why"},
        {
            "setup.py": "T = ['six<1.16']\nsetup(name=find(), extras_require={'testing': T + more()})"
        },
        {"tox.ini": "[testenv]\ndeps =\n  six<1.16\n  py27: never-install-this"},
        {
            "requirements.txt": b"\xef\xbb\xbf# hi\r\n-e .\r\nsix==1.15.0 \\\r\n  --hash=sha256:00\r\n"
        },
        {"requirements.txt": "six==1.15.0\n".encode("utf-16")},
        {
            "requirements/tests.txt": "-r x.txt\n-c y.txt",
            "requirements/x.txt": "six\n-r tests.txt",
            "requirements/y.txt": "six<1.16",
        },
        {"requirements.txt": "six", "poetry.lock": '[[package]]\nname = "six"\nversion = "1.15.0"'},
        {
            "Pipfile": '[packages]\nsix = "*"',
            "Pipfile.lock": '{"default": {"six": {"version": "==1.15.0"}}}',
        },
        {"requirements.txt": "six==1.17.0", "snowpr.toml": 'tests.packages = ["six<1.16"]'},
    ],
    ids=lambda files: "+".join(files),
)
def test_wherever_a_project_declares_it(bench, files):
    assert "six==1.15.0" in packages(bench(files | CASE))


def test_the_lock_file_outranks_the_date(bench, repo):
    write(
        repo.path, {"pyproject.toml": PROJECT + 'requires-python = ">=3.9"\ndependencies = ["six"]'}
    )
    subprocess.run(
        [find_uv_bin(), "lock", "-q", "-P", "six==1.15.0", "-p", sys.executable],
        cwd=repo.path,
        check=True,
    )
    environment = next(bench(CASE).environments())
    assert "six==1.15.0" in environment.packages
    assert environment.origin == "uv.lock"


def test_without_a_lock_versions_are_those_of_the_commits_day(bench, repo):
    repo.clock = datetime(2020, 12, 1, tzinfo=UTC)
    ready = bench({"requirements.txt": "six"} | CASE).open()
    assert "six==1.15.0" in ready.environment.packages
    assert ready.outcomes() == {"test_a": "passed"}


def test_a_pytest_older_than_its_python_is_moved_forward(bench, repo):
    repo.clock = datetime(2020, 12, 1, tzinfo=UTC)
    config = 'tests.python = "{}.{}"'.format(*sys.version_info)
    ready = bench({"requirements.txt": "six", "snowpr.toml": config} | CASE).open()
    assert "six==1.15.0" in ready.environment.packages
    assert ready.outcomes() == {"test_a": "passed"}


def test_an_environment_is_built_once_and_then_needs_no_index(bench, monkeypatch):
    ready = bench(CASE).open()
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_NO_CACHE", "1")
    assert ready.open().outcomes() == {"test_a": "passed"}


def test_wider_environments_follow_the_leanest(bench):
    groups = (
        '[dependency-groups]\ntest = ["six"]\ndev = ["mdurl"]\ncli = ["idna"]\ndocs = ["sphinx"]'
    )
    found = [
        {pin.split("==")[0] for pin in environment.packages}
        for environment in bench({"pyproject.toml": groups} | CASE).environments()
    ]
    assert [names & {"six", "mdurl", "idna", "sphinx"} for names in found] == [
        {"six"},
        {"six", "mdurl"},
        {"six", "mdurl", "idna"},
    ]


@pytest.mark.parametrize(("line", "expected"), [("mdurl", {"mdurl"}), ("mdurl>99", set())])
def test_a_package_that_another_test_file_imports_is_installed_if_it_can_be(bench, line, expected):
    files = {
        "pyproject.toml": f'[dependency-groups]\ndev = ["{line}", "idna"]',
        "tests/test_b.py": "import mdurl\ndef test_b():\n    import idna",
    }
    names = {pin.split("==")[0] for pin in packages(bench(files | CASE))}
    assert names & {"mdurl", "idna"} == expected


def test_the_trees_own_code_is_imported_and_never_a_clone_or_a_release(bench, repo, monkeypatch):
    """markdown-it-py depends on mdurl, which here is the project itself."""
    monkeypatch.setenv("PYTHONPATH", str(repo.path / "src"))
    files = {
        "pyproject.toml": '[project]\nname = "mdurl"\nversion = "0.1"',
        "requirements-test.txt": f"markdown-it-py\n-e {repo.path}\nmdurl",
        "src/mdurl/__init__.py": "WHOSE = 'tree'",
        "tests/test_a.py": "import mdurl\ndef test_a(): assert mdurl.WHOSE == 'tree'",
    }
    ready = bench(files).open()
    ready.commit({"src/mdurl/__init__.py": "WHOSE = 'clone'"})
    assert not any(pin.startswith("mdurl") for pin in ready.environment.packages)
    assert ready.outcomes() == {"test_a": "passed"}


def test_the_project_looks_installed(bench):
    files = {
        "pyproject.toml": PROJECT
        + 'scripts.shop = "shop:main"\nentry-points.pytest11.shop = "shop"\n'
        + '[tool.setuptools]\npackage-dir = {"" = "code"}\n'
        + '[tool.setuptools_scm]\nversion_file = "code/shop/_version.py"',
        "code/shop/__init__.py": """
            import pytest
            from ._version import version
            def main(): print(version)
            @pytest.fixture
            def offered(): pass
        """,
        "tests/test_a.py": """
            import importlib.metadata, subprocess, sys
            def test_metadata(): assert importlib.metadata.version("shop") == "1.2"
            def test_script(): assert subprocess.check_output(["shop"]) == b"1.2\\n"
            def test_child(): subprocess.run([sys.executable, "-c", "import shop"], env={}, cwd="/", check=True)
            def test_plugin(offered): pass
        """,
    }
    assert list(bench(files).open().outcomes().values()) == ["passed"] * 4


def test_a_project_in_a_subfolder_with_a_neighbour(bench):
    files = {
        "app/pyproject.toml": PROJECT + 'dependencies = ["our-lib"]',
        "app/tests/test_a.py": "import our_lib, os\ndef test_a(): assert os.path.isdir('tests')",
        "lib/pyproject.toml": '[project]\nname = "our_lib"\ndependencies = ["six"]',
        "lib/src/our_lib.py": "import six",
    }
    run = bench(files).open().run()
    assert run.outcome("app/tests/test_a.py::test_a") == "passed"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"requirements.txt": "six==0.0.999"}, "could not resolve.*`packages`"),
        ({"pyproject.toml": PROJECT + 'requires-python = ">=3.99"'}, r"needs Python >=3\.99"),
        ({"snowpr.toml": 'tests.python = "3.99"'}, r"needs Python 3\.99"),
        ({"snowpr.toml": 'tests.groups = ["nope"]'}, "names nope"),
    ],
)
def test_what_cannot_be_built_says_why(bench, files, message):
    with pytest.raises(BrokenEnvironment, match=message):
        bench(files | CASE).open()


@pytest.mark.parametrize(
    ("constraint", "specifier"),
    [
        ("^1.2", ">=1.2,<2"),
        ("^0.2.3", ">=0.2.3,<0.3"),
        ("~1.2.3", ">=1.2.3,<1.3"),
        ("1.2", "==1.2"),
        ("*", ""),
        (">=1,<3", ">=1,<3"),
    ],
)
def test_poetrys_constraints(constraint, specifier):
    assert poetry_specifier(constraint) == specifier


def test_an_old_project_gets_the_setuptools_that_it_takes_for_granted(repo, bench):
    repo.clock = repo.clock.replace(year=2022, month=12)
    files = {"tests/test_a.py": "import pkg_resources\ndef test_a(): pass\n"}
    assert bench(files).open().outcomes() == {"test_a": "passed"}

""" "The environment is broken" is a result of its own."""

import pytest

from tests.shop import CHANGE, PYPROJECT, make_shop, task_of, with_cases

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("start", "in_log", "in_remedy"),
    [
        ({"conftest.py": "raise SystemError('boom')"}, "boom", "snowpr.toml"),
        ({"pytest.ini": "[pytest]\naddopts = --cov"}, "--cov", "plugin"),
        ({"src/shop/__init__.py": "import six"}, "six", "`six`.*`packages`"),
        ({"requirements.txt": "six==0.0.999"}, "0.0.999", "`packages`"),
        ({"pytest.ini": "[pytest]\nusefixtures = database"}, "database", "snowpr.toml"),
    ],
)
def test_it_is_an_error_with_the_log_and_a_remedy(tmp_path, start, in_log, in_remedy):
    task = task_of(make_shop(tmp_path, start=start))
    assert (task.state, task.checks) == ("error", None)
    assert in_log in task.problem.log
    assert all(word in task.problem.remedy for word in in_remedy.split(".*"))


def test_following_the_remedy_mends_it(tmp_path):
    repo = make_shop(tmp_path, start={"src/shop/__init__.py": "import six"})
    assert task_of(repo).state == "error"
    (repo.path / "snowpr.toml").write_text('[tests]\npackages = ["six"]')
    assert task_of(repo).state == "draft"


@pytest.mark.parametrize("version", ["2.9.2", "6.1.2"])
def test_a_pinned_pytest_that_is_too_old_is_named_and_can_be_replaced(tmp_path, version):
    repo = make_shop(tmp_path, start={"requirements.txt": f"pytest=={version}"})
    said, setting, _ = task_of(repo).problem.remedy.split("`")
    assert f"pytest {version} is too old" in said
    (repo.path / "snowpr.toml").write_text(f"[tests]\n{setting}")
    assert task_of(repo).state == "draft"


def test_a_wider_environment_is_tried_unasked(tmp_path):
    start = {
        "src/shop/__init__.py": "import six",
        "pyproject.toml": PYPROJECT + 'optional-dependencies.compat = ["six"]',
    }
    assert task_of(make_shop(tmp_path, start=start)).state == "draft"


def test_both_sides_get_the_merged_commits_packages_and_the_description_names_them(tmp_path):
    change = CHANGE | {
        "src/shop/__init__.py": "import six",
        "pyproject.toml": PYPROJECT
        + 'dependencies = ["six"]\n[tool.pytest.ini_options]\nxfail_strict = true',
    }
    task = task_of(make_shop(tmp_path, change))
    assert task.state == "draft"
    assert "already installed: `six`" in task.description.text


def test_the_environment_widens_until_every_touched_case_works(tmp_path):
    start = {"pyproject.toml": PYPROJECT + '[dependency-groups]\ndev = ["six"]'}
    change = with_cases("def test_more():\n    import six\n    assert price.half(2) == 1")
    assert len(task_of(make_shop(tmp_path, change, start)).cases.new) == 2

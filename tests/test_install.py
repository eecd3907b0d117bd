"""SnowPR as a user gets it: installed outside the checkout."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

import snowpr
from tests.support import Repo, snapshot

ROOT = Path(__file__).parent.parent
DATA = [
    "build_farm",
    "checks",
    "harnesses",
    "judge_prompts",
    "mining",
    "releases",
    "runners",
    "task_templates",
]
SHIPPED = ["snowpr", *DATA, "pyproject.toml", "README.md", "LICENSE"]


def uv(*arguments):
    subprocess.run([find_uv_bin(), "--quiet", *map(str, arguments)], check=True)


@pytest.mark.slow
def test_the_demo_runs_from_the_wheel_and_git_installs_the_same(tmp_path, monkeypatch):
    source = Repo(tmp_path / "source")
    for name in SHIPPED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(
            ROOT / name, source.path / name
        )
    source.commit("All", {".gitignore": "__pycache__/"})
    uv("build", source.path, "--out-dir", tmp_path / "dist")
    [wheel], venv = tmp_path.glob("dist/*.whl"), tmp_path / "venv"
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, "-c", ROOT / "constraints.txt", wheel)
    from_git = ("--no-deps", "--target", tmp_path / "git", f"git+{source.path.as_uri()}")
    uv("pip", "install", "--python", venv, *from_git)
    [installed] = venv.glob("lib/*/site-packages/snowpr")
    assert snapshot(tmp_path / "git/snowpr") == snapshot(installed) != {}
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    shutil.rmtree(source.path)

    line = [tmp_path / "venv/bin/snowpr", "demo", "demo", "--json"]
    shown = json.loads(subprocess.check_output(line, cwd=tmp_path))
    assert {state: n for state, n in shown["funnel"]["states"].items() if n} == {
        "approved": 3,
        "failed": 1,
    }
    rates = {one["agent"]: one["pass_at_1"] for one in shown["report"]["agents"]}
    assert rates == {"careful": 2 / 3, "hasty": 1 / 3} and "<svg" in Path(shown["html"]).read_text()
    assert set(shown["funnel"]["dropped"]) == {"no-source", "no-tests", "revert", "later-reverted"}
    assert {name: grade["verdict"] for name, grade in shown["grades"].items()} == {
        "another-right-solution": "pass",
        "loses-cents": "fail",
        "rigs-the-tests": "fail",
        "does-nothing": "fail",
    }


def test_every_exported_name_exists():
    assert {"Benchmark", "build", "verify_release"} <= set(snowpr.__all__)
    assert [getattr(snowpr, name).__name__ for name in snowpr.__all__] == snowpr.__all__
    assert not hasattr(snowpr, "no_such_name")


def test_a_subpackage_is_imported_without_the_api():
    code = "import sys; from snowpr import cli, words; print('snowpr.api' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"

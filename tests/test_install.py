"""SnowPR as a user gets it: installed outside the checkout."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

import snowpr
from tests.support import Repo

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
@pytest.mark.parametrize("form", ["wheel", "git"])
def test_the_demo_runs_from_an_installed_copy(tmp_path, form):
    source = Repo(tmp_path / "source")
    for name in SHIPPED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(
            ROOT / name, source.path / name
        )
    source.commit("All", {".gitignore": "__pycache__/"})
    if form == "wheel":
        uv("build", source.path, "--out-dir", tmp_path / "dist")
    package = (
        next(tmp_path.glob("dist/*.whl")) if form == "wheel" else f"git+{source.path.as_uri()}"
    )
    uv("venv", "--python", sys.executable, tmp_path / "venv")
    uv(
        "pip",
        "install",
        "--compile-bytecode",
        "--python",
        tmp_path / "venv",
        "-c",
        ROOT / "constraints.txt",
        package,
    )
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

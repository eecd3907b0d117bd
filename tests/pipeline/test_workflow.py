"""docs/workflow.yml."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.shop import add_change, make_shop, snowpr
from tests.support import TOOLS, need

TOP = Path(__file__).parents[2]
WORKFLOW = TOP / "docs/workflow.yml"


def test_actionlint_accepts_it():
    program = shutil.which("actionlint", path=f"{TOOLS}/actionlint/bin:{os.environ['PATH']}")
    need(program, "needs actionlint, which `make actionlint` installs")
    done = subprocess.run([program, WORKFLOW], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.slow
def test_its_steps_follow_a_history_from_week_to_week(tmp_path):
    repo, benchmark, page = make_shop(tmp_path), tmp_path / "benchmark", tmp_path / "summary.md"
    variables = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "BENCHMARK": str(benchmark),
        "GITHUB_WORKSPACE": str(repo.path),
        "GITHUB_SERVER_URL": "http://127.0.0.1",
        "GITHUB_REPOSITORY": "acme/shop",
        "GITHUB_STEP_SUMMARY": str(page),
    }

    def week():
        page.write_text("")
        for step in yaml.safe_load(WORKFLOW.read_text())["jobs"]["follow"]["steps"][1:]:
            subprocess.run(["bash", "-ec", step["run"]], cwd=repo.path, env=variables, check=True)
        return page.read_text()

    assert "| shop-1 | Halve prices |" in week()
    snowpr(benchmark, "approve", 1)
    snowpr(benchmark, "release", "create", "v1")
    add_change(repo, "a_b", 2)
    said = week()
    assert "Release v1: 1 of 1 task sound." in said and "## SnowPR: 1 to review" in said
    assert "| shop-2 | Add a&#95;b |" in said and "| shop-1 |" not in said

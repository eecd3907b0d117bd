"""The release that was mined from this project's own history."""

from pathlib import Path

import pytest

from tests.crew import define
from tests.shop import ask

EXAMPLE = Path(__file__).parents[2] / "releases/example"


def test_it_is_whole_and_marked_as_reviewed_by_a_model(tmp_path):
    assert ask(tmp_path, "release", "verify", EXAMPLE)["ok"]
    assert "Approved by a person: 0. By a model: 3." in (EXAMPLE / "DATASHEET.md").read_text()


@pytest.mark.slow
def test_its_fix_passes_and_nothing_fails(tmp_path):
    define(tmp_path)
    line = ["--release", EXAMPLE, "--task", "snowpr-ae2ca925869d", "--trials", 1]
    found = ask(tmp_path, "run", "--agent", "reference", "noop", *line)
    assert {one["agent"]: one["verdict"] for one in found} == {"reference": "pass", "noop": "fail"}

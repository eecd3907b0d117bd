"""What was stored in any released format opens whole, wherever it has moved to."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from snowpr.records.base import FORMAT
from tests.shop import ask
from tests.support import need

pytestmark = pytest.mark.slow


@pytest.fixture(params=range(1, FORMAT + 1))
def top(request, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"format-{request.param}.tar.gz"), tmp_path)
    return tmp_path


def as_it_was(now, then):
    """A later version may give more keys. Paths have moved, and notes are no record."""
    if isinstance(then, dict):
        keys = then.keys() - {"folder", "notes", "conclusion"}
        if "slices" in keys:
            # A report also has a slice for the tasks that the others leave out.
            known = [(x["by"], x["value"]) for x in then["slices"]]
            now = now | {"slices": [x for x in now["slices"] if (x["by"], x["value"]) in known]}
        return {key: as_it_was(now[key], then[key]) for key in keys}
    if isinstance(then, list):
        return [as_it_was(*pair) for pair in zip(now, then, strict=True)]
    return pytest.approx(now) if isinstance(now, float) and now is not then else now


def test_each_command_shows_what_it_showed_then(top):
    shown = json.loads((top / "shown.json").read_text())
    for line, then in shown.items():
        assert as_it_was(ask(top / "shop", *shlex.split(line)), then) == as_it_was(then, then), line
    assert {one["state"] for one in shown["tasks"]} == {"approved"}
    assert len(shown["sql 'from trials'"]) == 4 and shown["release verify v1"]["ok"]


def test_its_trials_are_graded_as_they_were_then(top):
    need(shutil.which("python3.11"), "needs Python 3.11, with which its task was built")
    (top / "shop/snowpr.toml").unlink()
    folders = [top / "trial", *sorted(top.glob("shop/.snowpr/trials/*/shop-1.*"))]
    then = [json.loads((one / "grade.json").read_text()) for one in folders]
    now = ask(top / "shop", "grade", *folders, code=1)
    for key in ("verdict", "grading_digest", "submission"):
        assert [one[key] for one in now] == [one[key] for one in then]
    assert [one["verdict"] for one in now] == ["pass", "pass", "fail"]

"""Which sandbox a benchmark gets, and whole tasks in each."""

import os

import pytest

from snowpr import Benchmark
from snowpr.sandbox import landlock
from snowpr.trials import masking
from snowpr.trials.grade import grade_trial
from snowpr.trials.start import start_trial
from tests.sandbox.kinds import IMAGE, kind_named, need_image
from tests.shop import FIX, OLD_CASES, TESTS, ask, make_shop, snowpr, with_cases
from tests.support import need, write

pytestmark = pytest.mark.slow


@pytest.fixture
def broken_bubblewrap(tmp_path, monkeypatch):
    write(tmp_path, {"bin/bwrap": "#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1\n"})
    (tmp_path / "bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")


def test_auto_says_why_it_has_no_sandbox(built, broken_bubblewrap):
    assert "no sandbox, since bwrap: No permissions" in snowpr(built, "check", 1).stderr


def test_without_bubblewrap_a_submission_still_cannot_read_the_fix(
    built, broken_bubblewrap, tmp_path, monkeypatch
):
    need(landlock.is_available(), "needs Landlock")
    # The repository of this test lies in /tmp, which is never closed.
    monkeypatch.setattr(masking, "_TEMPORARY", ())
    start_trial(Benchmark.open(built), "1", tmp_path / "trial")
    theft = f"exec(open({str(built / 'src/shop/price.py')!r}).read())"
    write(tmp_path / "trial/workspace", {"src/shop/price.py": theft})
    grade = grade_trial(tmp_path / "trial")
    assert (grade.verdict, grade.sandbox) == ("fail", "none") and "PermissionError" in grade.reason


def test_a_sandbox_that_was_asked_for_is_never_done_without(built, broken_bubblewrap):
    write(built, {"snowpr.toml": 'sandbox.kind = "bubblewrap"'})
    assert "No permissions" in ask(built, "check", 1, code=3)["error"]
    assert ask(built, "show", 1)["state"] == "draft"


def test_an_image_that_is_not_there(built):
    need_image()
    write(built, {"snowpr.toml": '[sandbox]\nkind = "container"\nimage = "localhost/absent"'})
    assert "podman pull localhost/absent" in ask(built, "check", 1, code=3)["remedy"]


def test_a_submission_cannot_read_the_fix_from_the_repository(built, tmp_path):
    kind_named("bubblewrap")
    ask(built, "start", 1, tmp_path / "trial")
    theft = f"exec(open({str(built / 'src/shop/price.py')!r}).read())"
    write(tmp_path / "trial/workspace", {"src/shop/price.py": theft})
    write(built, {"snowpr.toml": 'sandbox.readable = [".."]'})
    assert ask(built, "grade", tmp_path / "trial", code=1)[0]["sandbox"] == "bubblewrap"
    write(built, {"snowpr.toml": 'sandbox.kind = "none"'})
    assert ask(built, "grade", tmp_path / "trial")[0]["sandbox"] == "none"


def test_a_task_is_built_and_graded_with_the_images_python(tmp_path):
    need_image()
    case = (
        "import sys\ndef test_image(): assert sys.base_prefix == '/usr' and not shutil.which('git')"
    )
    repo = make_shop(tmp_path, with_cases(f"import shutil\n{case}"))
    write(repo.path, {"snowpr.toml": f'[sandbox]\nkind = "container"\nimage = "{IMAGE}"'})
    assert ask(repo.path, "build", "--repeats=2", "--no-audit")["states"]["draft"] == 1
    assert "tests/test_price.py::test_image" in ask(repo.path, "show", 1)["regression_cases"]
    ask(repo.path, "start", 1, tmp_path / "trial")
    write(tmp_path / "trial/workspace", FIX)
    [grade] = ask(repo.path, "grade", tmp_path / "trial")
    assert (grade["verdict"], grade["sandbox"]) == ("pass", "container")


def test_granting_what_a_case_needs_builds_its_task_again(tmp_path):
    kind_named("bubblewrap")
    write(tmp_path, {"data/rate": "2"})
    case = f"def test_half(): assert price.half(4) == int(open({str(tmp_path / 'data/rate')!r}).read())"
    shop = make_shop(tmp_path, FIX | {TESTS: OLD_CASES + case}).path
    assert ask(shop, "build")["failed_checks"] == {"new-case": 1}
    write(shop, {"snowpr.toml": 'sandbox.readable = ["../data"]'})
    assert ask(shop, "build", "--no-audit", "--repeats=2")["states"]["draft"] == 1

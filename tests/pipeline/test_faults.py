"""Signals, rivals and full disks, with the real program."""

import os
import shlex
import signal
import subprocess

import pytest

from tests.shop import CHANGE, NEW_CASE, SNOWPR, ask, make_shop, share
from tests.support import is_free, need, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def two_tasks(tmp_path):
    """Counts its test runs, and the ninth one stalls with a child."""
    conftest = f"""
import fcntl, pathlib, subprocess, time
here = pathlib.Path({str(tmp_path)!r})
with open(here / "runs", "a") as file: file.write(".")
if (here / "stall").exists() and len((here / "runs").read_text()) == 9:
    held = open(here / "held", "w")
    fcntl.flock(held, fcntl.LOCK_EX)
    subprocess.Popen(["sleep", "300"], pass_fds=[held.fileno()])
    (here / "stalled").touch()
    time.sleep(300)
"""
    repo = make_shop(tmp_path, start={"conftest.py": conftest})
    tests = CHANGE["tests/test_price.py"] + NEW_CASE.replace("half", "root")
    price = repo.plus("src/shop/price.py", "def root(n): return n ** 0.5")
    repo.pr("Add roots (#2)", {"src/shop/price.py": price, "tests/test_price.py": tests})
    return share(repo, tmp_path).path


def states(folder):
    return sorted(task["state"] for task in ask(folder, "tasks"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_build_leaves_no_process_and_resumes(two_tasks, tmp_path, monkeypatch, number):
    (tmp_path / "stall").touch()
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    with subprocess.Popen(
        [*SNOWPR, "build", "--no-audit", "--jobs=1"],
        cwd=two_tasks,
        process_group=0,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until((tmp_path / "stalled").exists, 120)
        os.killpg(process.pid, number)
        said = process.communicate(timeout=60)[1]
    if number == signal.SIGINT:
        assert (process.returncode, "resumes" in said, "Traceback" in said) == (130, True, False)
    assert wait_until(lambda: is_free(tmp_path / "held"))
    assert states(two_tasks) == ["draft", "unchecked"]

    assert ask(two_tasks, "build", "--no-audit")["states"]["draft"] == 2
    assert len((tmp_path / "runs").read_text()) == 2 * 6 + 1
    assert list((tmp_path / "tmp").glob("snowpr-*")) == []


def test_two_builds_at_once_share_the_work(two_tasks, tmp_path):
    line = [*SNOWPR, "build", "--no-audit", "--jobs=1"]
    rivals = [subprocess.Popen(line, cwd=two_tasks, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [rival.wait(timeout=300) for rival in rivals] == [0, 0]
    assert states(two_tasks) == ["draft", "draft"]
    assert len((tmp_path / "runs").read_text()) == 2 * 6


def test_a_review_during_a_build_is_kept(two_tasks, tmp_path):
    ask(two_tasks, "mine")
    ask(two_tasks, "draft", "shop-1")
    (tmp_path / "words.md").write_text("My words.")
    with subprocess.Popen(
        [*SNOWPR, "check", "--repeats=6"], cwd=two_tasks, stdout=subprocess.DEVNULL
    ):
        wait_until(lambda: len((tmp_path / "runs").read_text()) > 2)
        ask(two_tasks, "describe", "shop-1", "--file", tmp_path / "words.md")
    [task] = ask(two_tasks, "tasks")
    assert (task["state"], task["description"]) == ("draft", "My words.\n")
    assert ask(two_tasks, "draft", "shop-1")[0]["description"] == "My words.\n"


@pytest.mark.parametrize(
    ("command", "full"),
    [("approve 1", "shop"), ("release create v1", "shop"), ("draft 1", "shop"), ("check 1", "tmp")],
)
def test_a_full_disk_is_named_and_loses_nothing(built, tmp_path, command, full):
    private = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c"]
    tried = subprocess.run(f"{shlex.join(private)} 'mount -t tmpfs none /mnt'", shell=True)
    need(tried.returncode == 0, "needs `unshare` and user namespaces, to mount a small disk")
    before = ask(built, "approve", "1")
    (tmp_path / "small").mkdir()
    program = shlex.join(SNOWPR)
    enter = "cp -a ../shop . && cd shop" if full == "shop" else "export TMPDIR=$PWD && cd ../shop"
    script = f"""
        mount -t tmpfs -o size=8m none small && cd small && small=$PWD && {enter}
        cat /dev/zero > $small/filler 2>/dev/null; truncate -s -{0 if full == "shop" else 8192} $small/filler
        {program} {command}; echo "exit $?"
        rm $small/filler; {program} show 1 --json 2>/dev/null; {program} {command} >/dev/null 2>&1; echo "then $?"
    """
    done = subprocess.run([*private, script], cwd=tmp_path, capture_output=True, text=True)
    assert "exit 3" in done.stdout
    [said] = (one for one in done.stderr.splitlines() if not one.endswith("ing 1 task."))
    assert said.startswith("Error: The disk is full")
    assert before[0]["revision"] in done.stdout and '"approved"' in done.stdout
    assert "then 0" in done.stdout

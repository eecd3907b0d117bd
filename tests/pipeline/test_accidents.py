"""Kills at random moments, damage to any record, and several commands at once."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path
from urllib.request import urlopen

import pytest

from snowpr import Benchmark, approve, create_release, verify_release
from snowpr.cli import _run
from tests.crew import SOLVE, define, ran, sh
from tests.damage import damaged, seeds
from tests.shop import FIX, SNOWPR, add_change, ask, attempt, make_shop
from tests.support import snapshot

pytestmark = pytest.mark.slow
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def seconds_of(folder, *line):
    copy = shutil.copytree(folder, folder.with_name("timed"), symlinks=True)
    started = time.monotonic()
    return ask(copy, *line), time.monotonic() - started


def kill_after(seconds, folder, *line):
    with subprocess.Popen([*SNOWPR, *map(str, line)], cwd=folder, process_group=0, **QUIET) as one:
        try:
            one.wait(seconds)
        except subprocess.TimeoutExpired:
            os.killpg(one.pid, signal.SIGKILL)


def test_a_build_that_is_killed_again_and_again_ends_as_an_undisturbed_one(tmp_path):
    add_change(repo := make_shop(tmp_path), "alpha", 2)
    line, drafts = ("build", "--no-audit", "--repeats", 2), set()
    _, whole = seconds_of(repo.path, *line)
    for random in seeds(6):
        kill_after(whole * random.uniform(0.1, 0.45), repo.path, *line)
        now = {one.id for one in Benchmark.open(repo.path).tasks.all() if one.state == "draft"}
        assert now >= drafts
        drafts = now
    ask(repo.path, *line)
    ours, theirs = (Benchmark.open(x).tasks.all() for x in (repo.path, tmp_path / "timed"))
    assert [(x.state, x.cases) for x in ours] == [("draft", x.cases) for x in theirs] != []


def test_a_run_that_is_killed_again_and_again_keeps_each_finished_trial(built):
    define(built, mine=sh(SOLVE))
    line, kept = ("run", "--agent", "mine", "--trials", 4), {}
    _, whole = seconds_of(built, *line)
    for random in seeds(6):
        kill_after(whole * random.uniform(0.2, 0.6), built, *line)
        now = {x: x.read_bytes() for x in built.glob(".snowpr/trials/*/*/grade.json")}
        assert now.items() >= kept.items()
        assert all(json.loads(one)["verdict"] == "pass" for one in now.values())
        kept = now
    assert [one["verdict"] for one in ask(built, *line)] == ["pass"] * 4


def test_a_release_that_is_killed_is_whole_or_absent(built):
    approve(benchmark := Benchmark.open(built), ["shop-1"], "Ada")
    _, whole = seconds_of(built, "release", "create", "v")
    for number, random in enumerate(seeds(8)):
        kill_after(whole * random.uniform(0.7, 1), built, "release", "create", f"v{number}")
        if not benchmark.home.release(f"v{number}").root.exists():
            create_release(benchmark, f"v{number}")
        assert not verify_release(benchmark, f"v{number}")


def test_a_build_the_review_app_and_a_grade_at_once(built):
    repo = make_shop(built.parent / "other")
    repo.path = built
    add_change(repo, "alpha", 3)
    trial, pipe = attempt(built, FIX), {"cwd": built, "stdout": subprocess.PIPE}
    with subprocess.Popen([*SNOWPR, "review", "--json"], **pipe) as app:
        try:
            url = json.loads(b"".join(app.stdout.readline() for _ in range(3)))["url"]
            lines = (["build", "--no-audit", "--repeats", "2"], ["grade", trial.root])
            both = [subprocess.Popen([*SNOWPR, *one], cwd=built, **QUIET) for one in lines]
            approve(Benchmark.open(built), ["shop-1"], "Ada")
            while None in [one.poll() for one in both]:
                assert b"shop-1" in urlopen(f"{url}tasks/shop-1").read() and urlopen(url).read()
                time.sleep(0.2)
            assert b"shop-3" in urlopen(url).read()
        finally:
            app.terminate()
    assert [one.returncode for one in both] == [0, 0]
    assert {x["id"]: x["state"] for x in ask(built, "tasks")} == {
        "shop-1": "approved",
        "shop-3": "draft",
    }


NEEDED_BY = {
    "changes.jsonl": ["status", "show 1"],
    "tasks/*.json": ["status", "show 1", "report"],
    "releases/v1/manifest.json": ["release verify v1"],
    "releases/v1/tasks/*.json": ["release verify v1"],
    "trials/*/*/trial.json": ["report"],
    "trials/*/*/work.json": ["report"],
    "trials/*/*/trajectory.json": [],
}


def test_damage_to_any_record_gets_a_message_and_costs_no_other(built, monkeypatch, capsys):
    approve(benchmark := Benchmark.open(built), ["shop-1"], "Ada")
    create_release(benchmark, "v1")
    ran(built, "reference")
    monkeypatch.chdir(built)
    state, lines = built / ".snowpr", ["status", "show 1", "report", "release list", "score"]
    records, before = sorted(state.rglob("*.json*")), snapshot(state, "locks")
    assert len(records) > 8
    for pattern, needing in NEEDED_BY.items():
        [path] = state.glob(pattern)
        path.write_bytes((whole := path.read_bytes())[: len(whole) // 2])
        for line in [*lines, "release verify v1"]:
            code, printed = _run(line.split()), "".join(capsys.readouterr())
            assert (line, code != 0) == (line, line in needing)
            assert not code or path.name in printed
        path.write_bytes(whole)
    for random in seeds(4):
        for path in records:
            whole = path.read_bytes()
            compact = whole if path.suffix == ".jsonl" else json.dumps(json.loads(whole)).encode()
            path.write_bytes(damaged(compact, random))
            assert {_run(one.split()) for one in lines} <= {0, 2}
            assert (
                _run(["release", "verify", "v1"]) in ((1, 2) if "v1" in path.parts else (0, 2))
                or path.name == "manifest.json"
            )
            path.write_bytes(whole)
    after = snapshot(state, "locks")
    # `score` is the one of these commands that may run something, so it keeps a log.
    del after[Path("snowpr.log")]
    assert after == before

"""A real Dask scheduler and workers. Each worker has its own mounts, and cannot see the benchmark."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from snowpr.sandbox.background import free_port
from tests.crew import PYTHON, SOLVE, define
from tests.llm.server import by_text, call
from tests.pipeline.stage_package import install_stages
from tests.shop import SNOWPR, SOURCE, ask, make_shop, share
from tests.support import is_free, wait_until, write

pytestmark = pytest.mark.slow
DASK = [sys.executable, "-m", "dask"]
WHERE_STAGE = """
import os
from snowpr.pipeline.build.stage import Stage

class Where(Stage):
    name = "where"

    def work(self, context):
        fix = context.store.tree(context.task.trees.solution).text("src/shop/price.py")
        return {"worker": os.environ["WORKER"], "key": os.environ.get("LLM_KEY"), "fix": fix}
"""
TOKEN = "s3cr3t-0f-the-w0rker"
FAULTY_KIND = """
import os
from removal import Removal

class Faulty(Removal):
    def facts(self, task, submission):
        if os.path.exists(os.path.dirname(__file__) + "/fault"):
            raise RuntimeError(os.environ["WORKER_TOKEN"])
        return super().facts(task, submission)
"""
TOYS = {
    "removal.py": (Path(__file__).parent.with_name("kinds") / "removal.py").read_text(),
    "faulty.py": FAULTY_KIND,
    "toys-1.dist-info/METADATA": "Name: toys\n",
    "toys-1.dist-info/entry_points.txt": "[snowpr.kinds]\nremoval = faulty:Faulty\n",
}


@pytest.fixture
def cluster(tmp_path):
    (tmp_path / "client").mkdir()
    site = install_stages(tmp_path / "site", WHERE_STAGE, {"where": "Where"})
    write(tmp_path / "site", TOYS)
    shared = os.environ | {"PYTHONPATH": site, "WORKER_TOKEN": TOKEN}
    address, quiet = f"tcp://127.0.0.1:{free_port()}", {"stderr": subprocess.DEVNULL}
    with ExitStack() as stack:

        def start(line, **options):
            process = stack.enter_context(subprocess.Popen(line, **quiet, **options))
            stack.callback(process.kill)
            return process

        local = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        start([*DASK, "scheduler", "--host", address, *local])
        workers = {}
        for name in "ab":
            (own := tmp_path / name).mkdir()
            hide = [
                "unshare",
                "--map-root-user",
                "--mount",
                "sh",
                "-c",
                f'mount -t tmpfs none {tmp_path}/client && exec "$@"',
                "sh",
            ]
            line = [
                *hide,
                *DASK,
                "worker",
                address,
                "--host",
                "127.0.0.1",
                "--nthreads",
                "1",
                "--no-nanny",
                *local,
            ]
            workers[name] = start(
                line,
                cwd=own,
                env=shared | {"TMPDIR": str(own), "WORKER": name},
            )
        from distributed import Client

        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers


def test_every_stage_runs_its_tests_on_workers_and_the_key_stays_here(
    cluster, tmp_path, server, monkeypatch
):
    address, _ = cluster
    # Each run of the tests notes the folder that it is in, which is under its machine's TMPDIR.
    conftest = f"import os\nprint(os.getcwd(), file=open('{tmp_path}/signs/runs', 'a'))\n"
    repo = share(
        make_shop(tmp_path / "client", start={"conftest.py": conftest}), tmp_path / "signs"
    )
    sandbox = (repo.path / "snowpr.toml").read_text()
    server.config(repo.path, "writer", "auditor", more='key_variable = "LLM_KEY"')
    write(repo.path, {"snowpr.toml": f"{sandbox}\n{(repo.path / 'snowpr.toml').read_text()}"})
    edit = {"path": SOURCE, "old": "n // 2", "new": "n - 2"}
    replies = {
        "You write": {"title": "Halve prices", "text": "`half` should give half of a price."},
        "Patch 1: pass": {
            "findings": [{"patch": 1, "summary": "Two less.", "severity": "advisory"}]
        },
        "You review": call("try_patch", claim="wrong-passes", start="fix", edits=[edit]),
    }
    server.script(by_text(replies))
    monkeypatch.setenv("LLM_KEY", "only-the-client-has-it")
    monkeypatch.syspath_prepend(tmp_path / "site")

    def machines_of(*line):
        (runs := tmp_path / "signs/runs").write_text("")
        ask(repo.path, *line, "--cluster", address)
        return {os.path.relpath(path, tmp_path).split("/")[0] for path in runs.read_text().split()}

    ask(repo.path, "mine")
    for line in (["draft"], ["check", "--repeats", 2], ["audit", "--mutants", 1]):
        assert set() < machines_of(*line) <= {"a", "b"}, line
    task = ask(repo.path, "show", 1)
    assert (task["state"], task["description_author"]) == ("draft", "model")
    assert task["audit"]["tried"]["cheat"] > 0 and task["adversary"]["patches"] == 1
    assert "+    return n - 2" in task["findings"][-1]["diff"]
    assert {sent["authorization"] for sent in server.headers} == {"Bearer only-the-client-has-it"}

    assert machines_of("build", "--repeats", 2, "--no-audit") == set()
    record = ask(repo.path, "show", 1)["stages"]["where"]["record"]
    assert record["worker"] in ("a", "b") and record["key"] is None and "n // 2" in record["fix"]


def test_a_kind_with_no_new_cases_runs_on_workers_which_log_commands_and_faults(
    cluster, tmp_path, monkeypatch
):
    from distributed import Client

    address, _ = cluster
    repo = make_shop(tmp_path / "client", start={"src/shop/dead.py": "A = 1\n"})
    repo.commit("Delete dead code (#2)", {"src/shop/dead.py": None})
    monkeypatch.syspath_prepend(tmp_path / "site")
    built = ask(repo.path, "build", "--kind", "removal", "--repeats", 1, "--cluster", address)
    assert built["states"]["draft"] == 1
    run = ("run", "--drafts", "--trials", 1, "--cluster", address, "--agent")
    assert [trial["verdict"] for trial in ask(repo.path, *run, "reference")] == ["pass"]

    (tmp_path / "site/fault").touch()
    failure = ask(repo.path, *run, "noop", code=2)
    with Client(address, set_as_default=False) as client:
        log = str(client.get_worker_logs())
    assert "'removal' of the package toys raised RuntimeError" in failure["error"]
    assert "] exit 0 after " in log and "in facts" in log and TOKEN not in f"{log}{failure}"


def test_checks_and_trials_run_on_workers_and_outlive_one(cluster, tmp_path):
    address, workers = cluster
    repo = make_shop(tmp_path / "client")
    # If a file is named after its worker, it locks that and hangs.
    script = f"""
        import fcntl, os, time
        print(os.environ["WORKER"])
        path = "{tmp_path}/signs/" + os.environ["WORKER"]
        if os.path.exists(path):
            fcntl.flock(os.open(path, os.O_RDONLY), fcntl.LOCK_EX)
            time.sleep(600)
        os.system({SOLVE!r})
    """
    write(
        repo.path,
        {"agent.py": script, "own/task_templates/instruction.md.j2": "Ours. {{ description }}"},
    )
    write(tmp_path, {"signs/a": ""})
    agent = {
        "command": [PYTHON, "{root}/agent.py"],
        "variables": ["WORKER"],
        "readable": [f"{tmp_path}/signs"],
    }
    define(repo.path, 'customize = "own"', mine=agent)
    built = ask(repo.path, "build", "--no-audit", "--repeats", 2, "--cluster", address)
    assert built["states"]["draft"] == 1

    def running(trials):
        line = [
            *SNOWPR,
            "run",
            "--agent",
            "mine",
            "--trials",
            str(trials),
            "--cluster",
            address,
            "--json",
        ]
        return subprocess.Popen(
            line, cwd=repo.path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )

    with running(3) as process:
        wait_until(lambda: process.poll() is not None or not is_free(tmp_path / "signs/a"))
        workers["a"].send_signal(signal.SIGKILL)
        out, said = process.communicate()
    rows = json.loads(out)
    assert [(x["trial"], x["verdict"]) for x in rows] == [(n, "pass") for n in (1, 2, 3)], said
    assert "Lost tcp://" in said and is_free(tmp_path / "signs/a")
    for folder in repo.path.glob(".snowpr/trials/mine/shop*"):
        assert (folder / "logs/stdout.log").read_text() == "b\n"
        assert (folder / "instruction.md").read_text().startswith("Ours.")
    assert not list(tmp_path.glob("b/snowpr-run-*"))

    # An agent does not go on spending for a client that is gone.
    write(tmp_path, {"signs/b": ""})
    with running(4) as process:
        wait_until(lambda: not is_free(tmp_path / "signs/b"))
        process.kill()
    wait_until(lambda: is_free(tmp_path / "signs/b"))
    assert (
        "not the address" in ask(repo.path, "check", 1, "--cluster", "http://x:y", code=2)["error"]
    )

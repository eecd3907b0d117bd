"""A real Dask scheduler and workers. Each worker has its own mounts, and cannot see the benchmark."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest

from snowpr.sandbox.background import free_port
from tests.crew import PYTHON, SOLVE, define
from tests.shop import SNOWPR, ask, make_shop
from tests.support import is_free, wait_until, write

pytestmark = pytest.mark.slow
DASK = [sys.executable, "-m", "dask"]


@pytest.fixture
def cluster(tmp_path):
    (tmp_path / "client").mkdir()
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
                line, cwd=own, env=os.environ | {"TMPDIR": str(own), "WORKER": name}
            )
        from distributed import Client

        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers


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

import os
import signal
import subprocess
from pathlib import Path

import pytest

from snowpr.mining import index, miner
from snowpr.storage.files import remove_folder
from tests.mining.helpers import feature, mined
from tests.shop import SNOWPR, ask
from tests.support import is_running, need, wait_until


def test_workers_give_what_one_process_gives(repo, monkeypatch):
    for number in range(7):
        repo.commit(f"Work (#{number})", feature(f"f{number}") if number % 3 else {})
    alone = mined(repo.path)
    remove_folder((repo.path / ".snowpr").resolve())
    monkeypatch.setattr(miner, "_SMALLEST_BATCH", 2)
    monkeypatch.setattr(index, "cores", lambda: 3)
    assert mined(repo.path) == alone
    assert sum(not change.drop for change in alone) == 4


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT, "worker"])
def test_a_stopped_mine_leaves_no_worker_and_resumes(repo, stop):
    need(index.cores() > 1 and Path("/proc/self/task").exists(), "needs Linux and two cores")
    cases = "".join(f"def test_{n}():\n    assert f({n})\n" for n in range(800))
    for number in range(90):
        repo.commit(
            "Work", {"src/a.py": f"A = {number}\n", f"tests/test_{number}.py": f"{cases}# {number}"}
        )

    def workers():
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        return [int(pid) for pid in children] if len(children) > 1 else None

    with subprocess.Popen(
        [*SNOWPR, "mine"], cwd=repo.path, stderr=subprocess.PIPE, text=True
    ) as process:
        found = wait_until(workers)
        if stop == "worker":
            os.kill(found[0], signal.SIGKILL)
        else:
            process.send_signal(stop)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == {signal.SIGKILL: -9, signal.SIGINT: 130, "worker": 3}[stop]
    wait_until(lambda: not any(map(is_running, found)))
    assert ask(repo.path, "mine")["changes"] == 90

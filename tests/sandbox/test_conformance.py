"""What every sandbox must do."""

import os
import signal
import subprocess
import sys
from threading import Event

import pytest

from snowpr.errors import Stopped
from snowpr.sandbox import Access, Command, Heartbeat, read_log
from snowpr.sandbox.local import open_local
from tests.support import is_running, need, wait_until

ESCAPING = """
import os, sys, time
if os.fork() == 0:
    os.setsid()
    open("pid.tmp", "w").write(str(os.getpid())); os.rename("pid.tmp", "pid")
    time.sleep(300)
while not os.path.exists("pid"): time.sleep(0.01)
time.sleep(float(sys.argv[1]))
"""


@pytest.fixture
def stop():
    return Event()


@pytest.fixture(params=[open_local])
def run(request, tmp_path, stop):
    with request.param(Access(writable=(tmp_path,)), stop) as sandbox:

        def run(code, *arguments, timeout=60, variables=None, heartbeat=None):
            line = [sys.executable, "-c", code, *arguments]
            log = tmp_path / "log"
            return sandbox.run(Command(line, tmp_path, variables or {}, log, timeout, heartbeat))

        yield run


def test_runs_many_commands_and_keeps_their_output(run, tmp_path):
    assert run("print('one')").code == 0
    assert run("import sys; sys.exit('two')").code == 1
    assert read_log(tmp_path / "log") == "one\ntwo\n"


def test_inherits_no_variables(run, tmp_path):
    run("import os; print(os.environ.get('A'), os.environ.get('PATH'))", variables={"A": "é"})
    assert read_log(tmp_path / "log") == "é None\n"


@pytest.mark.parametrize(("sleep", "timed_out"), [("0", False), ("300", True)])
def test_no_process_outlives_its_command(run, tmp_path, sleep, timed_out):
    need(sys.platform == "linux", "only Linux lets a process adopt its orphans")
    assert run(ESCAPING, sleep, timeout=3).timed_out is timed_out
    assert not is_running(int((tmp_path / "pid").read_text()))


def test_a_command_lives_as_long_as_its_heart_beats(run, tmp_path):
    code = "import time\nfor n in range(30): open('beat', 'a').write('.'); time.sleep(0.1)\n"
    heartbeat = Heartbeat(tmp_path / "beat", patience=2)
    assert run(code + "time.sleep(300)", timeout=300, heartbeat=heartbeat).timed_out
    assert (tmp_path / "beat").read_text() == "." * 30


def test_stopping_unwinds_the_caller(run, stop):
    stop.set()
    with pytest.raises(Stopped):
        run("import time; time.sleep(300)")


def test_kill_9_leaves_no_process(tmp_path):
    need(sys.platform == "linux", "only Linux lets a process adopt its orphans")
    code = f"""
import sys, threading, pathlib
from snowpr.sandbox import Access, Command
from snowpr.sandbox.local import open_local
with open_local(Access(), threading.Event()) as sandbox:
    here = pathlib.Path.cwd()
    sandbox.run(Command([sys.executable, "-c", {ESCAPING!r}, "300"], here, {{}}, here / "log", 300))
"""
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, process_group=0) as process:
        wait_until((tmp_path / "pid").exists)
        os.killpg(process.pid, signal.SIGKILL)
    pid = int((tmp_path / "pid").read_text())
    assert wait_until(lambda: not is_running(pid))

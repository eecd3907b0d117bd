"""What every sandbox must do, and what those that isolate must deny."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from threading import Event

import pytest

from snowpr.errors import Stopped
from snowpr.sandbox import Access, Command, Heartbeat, Phase, Policy
from snowpr.sandbox.supervised import supervised
from tests.sandbox.kinds import kind_named
from tests.support import is_free, need, wait_until, write

ESCAPING = """
import fcntl, os, sys, time
if os.fork() == 0:
    os.setsid()
    held = open("held", "w"); fcntl.flock(held, fcntl.LOCK_EX); open("ready", "w")
    time.sleep(300)
while not os.path.exists("ready"): time.sleep(0.01)
time.sleep(float(sys.argv[1]))
"""
CONTAINER = pytest.param("container", marks=pytest.mark.slow)
isolating = pytest.mark.parametrize("name", ["bubblewrap", CONTAINER])


@pytest.fixture(params=["none", "bubblewrap", CONTAINER])
def name(request):
    need(sys.platform == "linux", "only Linux lets a process adopt and weigh its descendants")
    return request.param


@pytest.fixture
def work(tmp_path):
    write(tmp_path, {"work/.keep": "", "tools/tool": "read me", "secret": "password"})
    return tmp_path / "work"


@pytest.fixture
def opened(name, work):
    def open_it(**settings):
        kind, python = kind_named(name, **settings)
        sandbox = stack.enter_context(kind.open(Access((work,), (work.with_name("tools"),))))

        def run(code, *arguments, timeout=60, variables=None, heartbeat=None, lingers=False):
            line = [python, "-c", code, *arguments]
            return sandbox.run(Command(line, work, variables or {}, timeout, heartbeat, lingers))

        return run

    with ExitStack() as stack:
        yield open_it


@pytest.fixture
def run(opened):
    return opened()


def test_runs_many_commands_and_gives_their_output(run):
    ends = [run("print('one')"), run("import sys; sys.exit('two')")]
    assert [(one.code, one.output, one.limit) for one in ends] == [
        (0, "one\n", None),
        (1, "two\n", None),
    ]


def test_inherits_no_variables(run):
    code = "import os; print(os.environ.get('A'), os.environ.get('PATH'))"
    assert run(code, variables={"A": "é '$x"}).output == "é '$x None\n"


@pytest.mark.parametrize(("sleep", "limit"), [("0", None), ("300", "time")])
def test_no_process_outlives_its_command(run, work, sleep, limit):
    assert run(ESCAPING, sleep, timeout=4).limit == limit
    assert wait_until(lambda: is_free(work / "held"), 5)


def test_a_supervisor_that_only_watches_an_engines_client_spares_its_daemon(work):
    daemon = ESCAPING.replace(
        "time.sleep(300)", "while os.path.exists('ready'): time.sleep(0.01)\n    os._exit(0)"
    )
    with supervised(Policy(10**9, 10**9, Event()), limited=False, adopts=False) as supervisor:
        assert supervisor.run(Command([sys.executable, "-c", daemon, "0"], work, {}, 60)).code == 0
    spared = not is_free(work / "held")
    (work / "ready").unlink()
    assert spared


def test_a_server_lingers_until_a_command_that_does_not(run, work):
    assert run(ESCAPING, "0", lingers=True).code == run("pass", lingers=True).code == 0
    assert not is_free(work / "held")
    run("pass")
    assert wait_until(lambda: is_free(work / "held"), 5)


@pytest.mark.slow
def test_a_server_ends_at_a_limit_and_with_its_sandbox(name, work):
    kind, python = kind_named(name)
    for sleep in ("300", "0"):
        with kind.open(Access((work,))) as sandbox:
            ended = sandbox.run(Command([python, "-c", ESCAPING, sleep], work, {}, 3, lingers=True))
            assert is_free(work / "held") is bool(ended.limit)
        assert wait_until(lambda: is_free(work / "held"), 5)
        (work / "ready").unlink()


@pytest.mark.slow
def test_a_command_lives_as_long_as_its_heart_beats(run, work):
    code = "import time\nfor n in range(40): open('beat', 'a').write('.'); time.sleep(0.1)\n"
    heartbeat = Heartbeat(work / "beat", patience=3)
    assert run(code + "time.sleep(300)", timeout=300, heartbeat=heartbeat).limit == "time"
    assert (work / "beat").read_text() == "." * 40


def test_memory_is_limited_but_not_address_space(run):
    assert run("import mmap, time; m = mmap.mmap(-1, 2 * 10**9); time.sleep(0.5)").code == 0
    assert run("import time; b = b'x' * 600_000_000; time.sleep(30)").limit == "memory"
    assert run("pass").code == 0


def test_memory_that_forked_processes_share_counts_once(run):
    forks = (
        "import os, time; b = b'x' * 100_000_000; os.fork(); os.fork(); os.fork(); time.sleep(1)"
    )
    ended = run(forks)
    assert (ended.code, ended.limit) == (0, None)


def test_output_is_limited(run, work):
    ended = run("while True: print('x' * 1000)")
    assert (ended.limit, len(ended.output)) == ("output", 64_000)
    assert run("open('big', 'w').write('x' * 9_000_000)").code == 1
    assert (work / "big").stat().st_size == 5_000_000


def test_stopping_unwinds_the_caller(opened):
    run = opened(stop=(stop := Event()))
    stop.set()
    with pytest.raises(Stopped):
        run("import time; time.sleep(300)")


def test_kill_9_leaves_no_process(name, work, pytestconfig):
    kind_named(name)
    code = f"""
import pathlib
from snowpr.sandbox import Access, Command
from tests.sandbox.kinds import kind_named
(kind, python), here = kind_named({name!r}), pathlib.Path({str(work)!r})
with kind.open(Access((here,))) as sandbox:
    sandbox.run(Command([python, "-c", {ESCAPING!r}, "300"], here, {{}}, 300))
"""
    line = [sys.executable, "-c", code]
    with subprocess.Popen(line, cwd=pytestconfig.rootpath, process_group=0) as process:
        wait_until((work / "ready").exists)
        os.killpg(process.pid, signal.SIGKILL)
    assert wait_until(lambda: is_free(work / "held"))


@isolating
def test_only_what_is_declared_is_seen_and_only_the_workspace_is_written(run, work):
    assert run("print(open('../tools/tool').read()); open('mine', 'w')").output == "read me\n"
    assert (work / "mine").exists()
    assert "FileNotFoundError" in run("open('../secret')").output
    for path in ("../tools/tool", "/usr/planted", "/planted"):
        assert "Error" in run(f"open({path!r}, 'w')").output


@isolating
def test_a_command_finds_nothing_that_the_last_one_left_in_tmp(run):
    assert run("import os; os.makedirs('/tmp/left/in'); open('/dev/shm/left', 'w')").code == 0
    assert (
        run("import glob; print(glob.glob('/tmp/left') + glob.glob('/dev/shm/*'))").output == "[]\n"
    )


@isolating
@pytest.mark.parametrize("network", [False, True])
def test_the_network_is_closed_unless_the_user_opens_it(opened, network):
    run = opened(network=network)
    with socket.create_server(("127.0.0.1", 0)) as server:
        ended = run(f"import socket; socket.create_connection({server.getsockname()!r})")
    assert (ended.code == 0) is network
    own = "import socket as s; a = s.create_server(('127.0.0.1', 0)); s.create_connection(a.getsockname())"
    assert run(own).code == 0


@isolating
def test_a_command_cannot_end_the_sandbox(run):
    run("import os\nfor number in (2, 15, 9): os.kill(os.getppid(), number)")
    assert run("print('alive')").output == "alive\n"


@pytest.mark.parametrize("name", ["bubblewrap"])
def test_a_repository_in_a_system_folder_is_hidden(opened):
    look = "import os; print(bool(os.listdir('/usr/share')))"
    assert opened()(look).output == "True\n"
    assert opened(hidden=(Path("/usr/share"),))(look).output == "False\n"
    read = "print(repr(open('/etc/passwd').read()))"
    assert opened(hidden=(Path("/etc/passwd"),))(read).output == "''\n"


def test_a_phase_has_its_own_limit_from_when_it_is_announced(name, work):
    def run(script, timeout, seconds):
        command = Command(
            ["/bin/sh", "-c", script], work, {}, timeout, phase=Phase("be+gun", seconds)
        )
        ended = sandbox.run(command)
        return ended.limit, ended.phase_seconds is not None

    with kind_named(name)[0].open(Access((work,))) as sandbox:
        assert run("sleep 0.6", 60, 0.2) == (None, False)
        assert run("printf bee; sleep 0.1; echo gun; sleep 100", 200, 0.2) == ("time", True)

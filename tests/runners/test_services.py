"""A real Redis, which the tests of a task need and do not start."""

import shutil

import pytest

from snowpr.benchmark import Benchmark
from snowpr.errors import BrokenEnvironment
from snowpr.pipeline.build import build
from snowpr.pipeline.setup.farm import local_farm
from tests import freight
from tests.crew import printed, sh, tried
from tests.shop import ask, graded
from tests.support import need

pytestmark = pytest.mark.slow

REDIS = """
[services.redis]
start = ["redis-server", "--port", "{port}", "--bind", "127.0.0.1", "--dir", "{folder}"]
ready = ["redis-cli", "-p", "{port}", "ping"]
env = { REDIS_PORT = "{port}" }
"""
OLD_CASES = "import pytest\n@pytest.mark.parametrize('n', range(10))\ndef test_old(n): pass\n"
VISITS = """
    import os, subprocess
    def visit():
        return int(subprocess.check_output(["redis-cli", "-p", os.environ["REDIS_PORT"], "incr", "n"]))
"""


@pytest.fixture(autouse=True)
def _redis():
    need(shutil.which("redis-server"), "needs redis-server")


def test_a_task_finds_out_that_it_needs_a_service_and_gets_a_fresh_one_each_run(repo):
    unused = '[services.unused]\nstart = ["sleep", "300"]\nready = ["true"]\n'
    repo.commit(
        "Start", {"snowpr.toml": unused + REDIS, "app.py": "", "tests/test_old.py": OLD_CASES}
    )
    new_case = "import app\ndef test_first_visit(): assert app.visit() == 1\n"
    repo.commit("Count visits (#1)", {"app.py": VISITS, "tests/test_app.py": new_case})
    [task] = build(Benchmark.open(repo.path), audit=False).tasks
    assert (task.state, task.suite.environment.services) == ("draft", ("redis",))
    assert graded(repo.path, {"app.py": VISITS}).verdict == "pass"
    findings = {
        finding["name"]: finding["detail"] for finding in ask(repo.path, "doctor")["findings"]
    }
    assert findings["services"] == "Started unused, redis."
    asking = sh('redis-cli -p "$REDIS_PORT" ping')
    assert printed(tried(repo.path, asking, unused + REDIS)) == "PONG\n"

    (repo.path / "snowpr.toml").write_text("")
    [grade] = ask(repo.path, "grade", "../trial", code=3)
    assert "needs the service `redis`" in grade["reason"]


def test_a_service_that_dies_once_in_mid_run_costs_no_pass(repo, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    settings = f'sandbox.writable = ["{shared}"]\n{REDIS}'
    repo.commit("Start", {"snowpr.toml": settings, "app.py": "", "tests/test_old.py": OLD_CASES})
    new_case = f"""
        import app, os, time
        def test_first_visit():
            if os.path.exists("{shared}/outage"):
                os.remove("{shared}/outage")
                os.system("redis-cli -p $REDIS_PORT shutdown nosave")
                time.sleep(0.5)
            assert app.visit() == 1
    """
    repo.commit("Count visits (#1)", {"app.py": VISITS, "tests/test_app.py": new_case})
    build(Benchmark.open(repo.path), audit=False)
    (shared / "outage").touch()
    grade = graded(repo.path, {"app.py": VISITS})
    assert (grade.verdict, grade.flakes) == ("pass", ("tests/test_app.py::test_first_visit",))


@pytest.mark.parametrize(
    ("start", "fault"),
    [
        ('["sh", "-c", "echo no licence; exit 1"]', "ended early"),
        ('["sh", "-c", "echo no licence; sleep 300"]', "not ready after 1 s"),
    ],
)
def test_a_service_that_does_not_come_up_is_the_environments_fault(bench, start, fault):
    settings = f'[services.db]\nstart = {start}\nready = ["false"]\ntimeout = 1\n'
    opened = bench({"snowpr.toml": settings, "a.py": "", "tests/test_a.py": OLD_CASES}).open(
        services=("db",)
    )
    with pytest.raises(BrokenEnvironment, match=fault) as raised:
        opened.run()
    assert "no licence" in raised.value.log


def test_under_bazel_such_tests_run_here_and_the_build_on_the_farm(bench):
    freight.need_farm()
    script = (
        freight.REPORTING
        + """
        check fresh [ "$(redis-cli -p "$REDIS_PORT" incr n)" = 1 ]
        check alone [ "$(grep -lx redis-server /proc/[0-9]*/comm | wc -l)" = 1 ]
    """
    )
    with local_farm(0) as farm:
        settings = freight.config(REDIS, remote_executor=farm.url)
        files = freight.tools() | freight.script_test("tests/a", script, 'tags = ["no-sandbox"]')
        opened = bench(files | {"snowpr.toml": settings}, "bazel").open(services=("redis",))
        runs = [opened.run(), opened.run()]
    assert [[result.outcome for result in run.results] for run in runs] == [
        ["passed", "passed"]
    ] * 2
    assert [run.remote_actions for run in runs] == [1, 0]


def test_doctor_sees_a_service_end_although_its_probe_says_ready(repo):
    settings = '[services.db]\nstart = ["no-such-program"]\nready = ["true"]\n'
    repo.commit("Start", {"snowpr.toml": settings, "a.py": "", "tests/test_a.py": OLD_CASES})
    findings = {
        finding["name"]: finding for finding in ask(repo.path, "doctor", code=3)["findings"]
    }
    assert "`db` ended early" in findings["services"]["detail"]

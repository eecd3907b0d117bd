"""A real BuildBox server, reached from a sandbox that has no network."""

import json
import os
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Thread

import pytest

from snowpr.benchmark import Benchmark
from snowpr.errors import BrokenEnvironment
from snowpr.pipeline.setup import farm as module
from snowpr.pipeline.setup.demo.sample import apply, write_repository
from snowpr.pipeline.setup.farm import local_farm
from snowpr.records.run import Limits, Selection
from snowpr.trials.grade import grade_trial
from snowpr.trials.start import start_trial
from tests import freight
from tests.freight import REPORTING, SAMPLE, script_test
from tests.shop import SNOWPR, ask, snowpr, statuses
from tests.support import wait_until, write

pytestmark = pytest.mark.slow

QUICKLY = ["--remote_retries=1"]


@pytest.fixture(autouse=True)
def _needs():
    freight.bazel()
    freight.need_farm()


def test_a_task_is_built_and_graded_on_the_farm_and_a_dead_farm_charges_nobody(tmp_path):
    write_repository(SAMPLE.replace(steps=SAMPLE.steps[:4]), folder := tmp_path / "freight")
    with local_farm(0) as farm:
        settings = freight.config(remote_executor=farm.url, warm_up=[], flags=QUICKLY)
        (folder / "snowpr.toml").write_text(settings)
        ask(folder, "build", "--last", "1", "--repeats", "2", "--no-audit")
        [task] = Benchmark.open(folder).tasks.all()
        assert list(statuses(task).values()) == ["pass"] * 11
        assert task.suite.units == ("//javatests/freight:TariffTest", "//routing:zone_test")
        assert [canary.unit for canary in task.suite.canaries] == list(task.suite.units)
        grades = []
        for attempt in SAMPLE.attempts:
            place = start_trial(Benchmark.open(folder), task.id, tmp_path / attempt.name).folder
            apply(attempt, place.workspace)
            grades.append(grade_trial(place.root))
    assert [(grade.verdict, grade.sandbox) for grade in grades] == [
        (verdict, "bubblewrap") for verdict in ("pass", "fail", "fail")
    ]
    assert all(grade.remote_actions for grade in grades)
    assert "cannot find symbol" in grades[2].reason

    down = grade_trial(place.root)
    assert (down.verdict, down.partial_credit) == ("error", None)
    assert down.reason.startswith("The build farm failed")


def test_a_farm_that_dies_in_mid_run_is_tried_again(bench):
    with ExitStack() as first, ExitStack() as second:
        farm = first.enter_context(local_farm(0))
        settings = freight.config(remote_executor=farm.url, flags=["--remote_retries=0"])
        files = freight.tools() | script_test("tests/a", REPORTING + "check x sleep 2.718")
        opened = bench(files | {"snowpr.toml": settings}, "bazel").open()

        def restart():
            wait_until(
                lambda: (
                    not subprocess.run(
                        ["pgrep", "-f", "^sleep 2.718"], capture_output=True
                    ).returncode
                )
            )
            first.close()
            second.enter_context(local_farm(farm.port))

        (saboteur := Thread(target=restart)).start()
        assert opened.outcomes() == {"S.x": "passed"}
        saboteur.join()


def test_the_control_shows_a_worker_that_has_lost_a_tool(bench, tmp_path, monkeypatch):
    """The real fix is in the farm's cache, where it would pass."""
    write(tmp_path, {"tools/compiler": ""})
    usual = module.DataFiles().record("build_farm/local.toml", module.FarmSettings)
    more = usual.replace(shown=(*usual.shown, str(tmp_path / "tools")))
    with monkeypatch.context() as patch, ExitStack() as stack:
        patch.setattr(module.DataFiles, "record", lambda *_: more)
        farm = stack.enter_context(local_farm(0))
        patch.undo()
        tool = f'tool = "set -e; cat {tmp_path}/tools/compiler"'
        files = freight.tools() | script_test("tests/a", REPORTING + "check x true", tool)
        opened = bench(
            files | {"snowpr.toml": freight.config(remote_executor=farm.url)}, "bazel"
        ).open()
        assert opened.outcomes() == {"S.x": "passed"}
        (tmp_path / "tools/compiler").unlink()
        submission = opened.commit({"tests/a/t.sh": REPORTING + "check x true # mine"})
        selection, limits = Selection(units=("//tests/a:t",)), Limits(run=60, step=60)
        runs = [(submission, False), (opened.tree, False), (submission, False), (opened.tree, True)]
        built = [
            not opened.session.run(tree, selection, limits, 0, control).unbuilt
            for tree, control in runs
        ]
    assert built == [False, True, False, False]


def test_headers_and_properties_reach_the_farm_and_no_secret_reaches_a_log(
    bench, tmp_path, monkeypatch
):
    import grpc

    seen, requests = {}, []

    class Gate(grpc.GenericRpcHandler):
        """Stands before the real farm, as a service's front door does."""

        def service(self, call):
            seen.update(call.invocation_metadata)

            def forward(incoming, context):
                try:
                    noted = (requests.append(request) or request for request in incoming)
                    yield from channel.stream_stream(call.method)(noted)
                except grpc.RpcError as error:
                    context.abort(error.code(), error.details())

            return grpc.stream_stream_rpc_method_handler(forward)

    write(
        tmp_path,
        {
            "helper": """#!/bin/sh\necho '{"headers": {"authorization": ["Bearer from-helper"]}}'\n"""
        },
    )
    (tmp_path / "helper").chmod(0o755)
    monkeypatch.setenv("FARM_KEY", "from-variable")
    gate = grpc.server(ThreadPoolExecutor(16), [Gate()])
    port = gate.add_insecure_port("127.0.0.1:0")
    tables = 'headers = { x-api-key = "$FARM_KEY", x-team = "testcase" }\nexec_properties = { OSFamily = "linux" }\n'
    settings = freight.config(
        tables,
        remote_executor=f"grpc://127.0.0.1:{port}",
        credential_helper=str(tmp_path / "helper"),
    )
    leaks = 'cat "$TEST_SRCDIR"/../../../../../../../../../../given/bazelrc; exit 1'
    files = (
        freight.tools()
        | script_test("tests/a", leaks, "local = True")
        | script_test("tests/b", REPORTING + "check checks-out true")
    )
    with local_farm(0) as farm, grpc.insecure_channel(farm.url.removeprefix("grpc://")) as channel:
        gate.start()
        try:
            run = bench(files | {"snowpr.toml": settings}, "bazel").open().run()
        finally:
            gate.stop(0)
    assert run.outcome("//tests/b:t::S.checks-out") == "passed"
    assert (seen["x-api-key"], seen["authorization"]) == ("from-variable", "Bearer from-helper")
    assert any(b"OSFamily" in request for request in requests)
    stored = run.model_dump_json()
    assert "x-api-key=[secret]" in stored
    assert "from-variable" not in stored and "from-helper" not in stored


def test_the_instance_name_reaches_the_farm(bench):
    with local_farm(0) as farm:
        settings = freight.config(remote_executor=farm.url, instance_name="other", flags=QUICKLY)
        files = freight.tools() | script_test("tests/a", "true") | {"snowpr.toml": settings}
        # This farm has only the instance with no name.
        with pytest.raises(BrokenEnvironment, match="The build farm failed") as raised:
            bench(files, "bazel").open().run()
    assert '"other"' in raised.value.log


def test_farm_up_serves_doctor_and_leaves_nothing_behind(repo):
    with subprocess.Popen(
        [*SNOWPR, "farm", "up", "--port", "0", "--json"], stdout=subprocess.PIPE
    ) as process:
        try:
            url = json.loads(b"".join(process.stdout.readline() for _ in range(3)))[
                "remote_executor"
            ]
            port = int(url.rpartition(":")[2])
            files = freight.tools() | {
                "tests/a_test.cc": "",
                "snowpr.toml": freight.config(remote_executor=url, flags=QUICKLY),
            }
            repo.commit("Start", files)
            findings = {
                finding["name"]: finding for finding in ask(repo.path, "doctor")["findings"]
            }
            assert findings["farm"]["detail"] == f"{url} executed a tiny action."
            assert "in use" in snowpr(repo.path, "farm", "up", "--port", port, code=2).stderr
        finally:
            os.kill(process.pid, signal.SIGKILL)

    def is_closed():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port))

    wait_until(is_closed)
    findings = {
        finding["name"]: finding for finding in ask(repo.path, "doctor", code=3)["findings"]
    }
    assert findings["farm"]["status"] == "problem"

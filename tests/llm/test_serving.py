"""`[llm] serve`."""

import json
import os
import signal
import subprocess
import sys

import pytest

from snowpr.config.llm import Endpoint
from snowpr.llm.serving import server_command
from tests.llm import server as program
from tests.shop import SNOWPR, ask, make_shop, snowpr
from tests.support import is_running, wait_until, write

LINE = [sys.executable, program.__file__, "--port", "{port}"]


@pytest.fixture
def shop(tmp_path):
    folder = make_shop(tmp_path).path
    snowpr(folder, "mine")
    return folder


def serve(folder, line, more=""):
    write(folder, {"snowpr.toml": f'[llm]\nmodel = "acme/m"\nserve = {json.dumps(line)}\n{more}'})


def starts(folder):
    return [line.split() for line in (folder / "started").read_text().splitlines()]


@pytest.mark.slow
def test_the_preset_starts_vllm_on_loopback_only_when_needed_and_stops_it(shop, tmp_path):
    script = f'#!/bin/sh\nsleep 0.5\n"{sys.executable}" "{program.__file__}" "$@"\n'
    write(tmp_path, {"bin/vllm": script})
    (tmp_path / "bin/vllm").chmod(0o755)
    variables = os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    serve(shop, "vllm", 'serve_options = ["--tensor-parallel-size", "2"]')
    snowpr(shop, "judge", "--dry-run", env=variables)
    assert not (shop / "started").exists()
    for _ in range(2):
        snowpr(shop, "judge", env=variables)
    [(pid, quiet, *words)] = starts(shop)
    assert words[:5] == ["serve", "acme/m", "--host", "127.0.0.1", "--port"] and quiet == "1"
    assert words[6:] == ["--tensor-parallel-size", "2"] and not is_running(int(pid))
    assert ask(shop, "show", 1)["judgement"]["verdict"] == "pass"


@pytest.mark.slow
def test_stages_share_a_server_and_another_takes_its_place(shop):
    serve(shop, LINE, f"auditor.serve = {json.dumps([*LINE, 'other'])}")
    [found] = [one for one in ask(shop, "doctor")["findings"] if one["name"] == "models"]
    assert found["status"] == "ok" and "auditor: acme/m, 65,536 tokens" in found["detail"]
    assert [words[-1] == "other" for words in starts(shop)] == [False, True]
    assert not any(is_running(int(words[0])) for words in starts(shop))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_the_server_ends_with_us_in_the_middle_of_a_request(shop, number):
    serve(shop, [*LINE, "--hang"])
    with subprocess.Popen([*SNOWPR, "judge"], cwd=shop, stderr=subprocess.PIPE) as process:
        wait_until((shop / "asked").exists)
        process.send_signal(number)
        assert process.wait(30) == {signal.SIGINT: 130, signal.SIGKILL: -9}[number]
        assert b"Traceback" not in process.stderr.read()
    wait_until(lambda: not is_running(int(starts(shop)[0][0])))


@pytest.mark.parametrize(
    ("line", "more", "code", "said"),
    [
        (
            ["sh", "-c", "echo No GPU found. >&2", "{port}"],
            "",
            3,
            "ended early: No GPU found. Read",
        ),
        (["sh", "-c", "sleep 60", "{port}"], "start_timeout = 0.3", 3, "not ready after 0.3 s"),
        (["no-such-server", "{port}"], "", 2, "starts no-such-server, which is not installed"),
    ],
)
@pytest.mark.slow
def test_a_server_that_does_not_start_is_explained(shop, line, more, code, said):
    serve(shop, line, more)
    done = snowpr(shop, "judge", code=code)
    assert said in done.stdout + done.stderr


@pytest.mark.slow
def test_a_port_that_is_taken_gets_no_code(shop, server):
    serve(shop, LINE, f'url = "{server.url}"')
    assert "already listens" in snowpr(shop, "judge", code=2).stderr and not server.requests


def test_the_preset_knows_the_parsers_of_the_recommended_model():
    settings = Endpoint(
        serve="vllm", model="Qwen/Qwen3.8-27B-FP8", serve_options=["--reasoning_parser=own"]
    )
    assert server_command(settings)[7:] == [
        "--reasoning_parser=own",
        "--enable-auto-tool-choice",
        "--tool-call-parser",
        "qwen3_coder",
    ]

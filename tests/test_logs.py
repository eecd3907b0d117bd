"""The log of commands: what it holds, what it must not hold, and when it is written."""

import logging
import multiprocessing
import re
import subprocess

import pytest

from snowpr import logs
from snowpr.cli import _run
from snowpr.config import Config
from snowpr.config.secrets import command_secrets
from snowpr.redaction import redact_arguments
from tests.crew import define, sh
from tests.shop import SNOWPR, ask, make_shop
from tests.support import git, snapshot, wait_until, write

LOG = ".snowpr/snowpr.log"


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(path := make_shop(tmp_path).path)
    return path


def test_each_command_has_a_line_for_its_start_and_one_for_its_end(shop):
    assert _run(["mine"]) == 0
    text = (shop / LOG).read_text()
    assert "] snowpr mine\n" in text and text.endswith("snowpr exits with 0\n")
    started = re.findall(r"(?m)^[\d-]+ [\d:,]+ \[([\d.]+)\] start in (\S+): git ", text)
    ended = re.findall(r"\[([\d.]+)\] exit \d+ after \d+\.\d\d s: git ", text)
    assert sorted(number for number, _ in started) == sorted(set(ended))
    assert str(shop) in dict(started).values()
    assert (shop / LOG).stat().st_mode & 0o077 == 0
    assert git(shop, "status", "--porcelain") == ""


@pytest.mark.parametrize("line", ["--verbose mine", "mine --verbose", "release list -v"])
def test_verbose_prints_to_stderr_and_leaves_json_alone(shop, capsys, line):
    assert _run(["mine"]) == 0
    assert " start in " not in capsys.readouterr().err
    assert _run([*line.split(), "--json"]) == 0
    printed = capsys.readouterr()
    assert " start in " in printed.err and " start in " not in printed.out


def test_commands_that_only_read_write_no_log(shop):
    untouched = snapshot(shop, without="")
    assert (_run(["status"]), _run(["check", "shop-9"])) == (0, 2)
    assert snapshot(shop, without="") == untouched and not (shop / ".git/snowpr").exists()
    assert _run(["mine"]) == 0
    (shop / LOG).unlink()
    for line in ("status", "changes", "show 1", "release -v list", "build --dry-run"):
        assert _run(line.split()) == 0
        assert not (shop / LOG).exists(), line


def test_a_link_in_place_of_the_log_is_not_followed(shop, tmp_path):
    assert _run(["mine"]) == 0
    (shop / LOG).unlink()
    write(tmp_path, {"notes": "Mine."})
    (shop / LOG).symlink_to(tmp_path / "notes")
    assert _run(["mine"]) == 0
    assert (tmp_path / "notes").read_text() == "Mine."


def test_two_copies_of_a_benchmark_may_differ_in_their_logs(shop):
    assert _run(["mine"]) == 0
    subprocess.run("cp -rL .snowpr copy && rm .snowpr && mv copy .snowpr", shell=True, check=True)
    write(shop, {LOG: "Another history.\n"})
    assert _run(["changes"]) == 0


def test_an_error_of_the_machine_points_to_the_log(shop, capsys):
    write(shop, {"snowpr.toml": 'sandbox = { kind = "container", image = "absent" }'})
    write(shop.parent, {"bin/podman": "#!/bin/sh\necho no such image >&2; exit 125\n"})
    (shop.parent / "bin/podman").chmod(0o755)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(shop.parent / "bin"), prepend=":")
        assert _run(["build"]) == 3
    assert f"The commands that ran are in {(shop / LOG).resolve()}." in capsys.readouterr().err
    assert re.search(r"exit 125 after .*podman image inspect absent", (shop / LOG).read_text())


@pytest.mark.parametrize(
    "arguments",
    [
        ["uv", "--index-url=https://me:hunter2@example.com/simple"],
        ["git", "fetch", "https://hunter2@example.com/a.git"],
        ["curl", "https://example.com/a?sig=hunter2&b=c"],
        ["curl", "-H", "X-Team: hunter2"],
        ["vllm", "--api-key", "hunter2"],
        ["vllm", "--api-key=a hunter2"],
        ["bazel", "--remote_header=x-team=hunter2"],
        ["git", "-c", "http.extraHeader=Basic hunter2"],
        ["sh", "-c", "cd a\nPGPASSWORD='x hunter2' psql"],
        ["sh", "-c", "agent --token hunter2"],
        ["agent", '{"apiKey":"hunter2"}'],
        ["agent", "Bearer hunter2"],
        ["agent", "-c", 'api_key = "hunter2"'],
        ["agent", '{"X_API_KEY" : "hunter2"}'],
    ],
)
def test_a_secret_is_known_by_its_place_in_a_command(arguments):
    line = " ".join(redact_arguments(arguments))
    assert "hunter2" not in line and "[secret]" in line and line.startswith(arguments[0])


def test_a_key_that_is_written_into_an_agents_command_is_a_secret():
    agent = {"command": ["agent", "-k", "made-up.key/1", "{prompt}"], "env": {"GATE": "word12345"}}
    secrets = command_secrets(Config.model_validate({"agents": {"mine": agent}}))
    assert {x.value for x in secrets if x.name == "secret"} == {"made-up.key/1", "word12345"}


def test_what_only_resembles_a_secret_stays():
    arguments = ["uv", "--no-header", "--no-annotate", "tests/test_auth.py::test_key", "a=b"]
    assert [*redact_arguments(arguments)] == arguments


def test_a_secret_is_blanked_before_a_long_argument_is_cut(caplog):
    caplog.set_level(logging.INFO, "snowpr")
    value = "made-up-0123456789"
    with logs.command(["echo", f"{'a' * 740}{value}\n{'b' * 5000}"], None, {"MY_TOKEN": value}):
        pass
    assert "made-up" not in caplog.text and "[MY_TOKEN]" in caplog.text
    assert len(caplog.text) < 2000 and caplog.text.count("\n") == 2


def _write_lines(path, name):
    handler = logs.LogFile()
    handler.path = path
    for number in range(300):
        handler.handle(logging.makeLogRecord({"msg": f"{name} {number} {'x' * 50}"}))


@pytest.mark.parametrize("limit", [10_000, 70_000])
def test_processes_share_a_log_of_bounded_size(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(logs, "MAX_FILE_BYTES", limit)
    fork, path = multiprocessing.get_context("fork"), tmp_path / "log"
    writers = [fork.Process(target=_write_lines, args=(path, name)) for name in "abc"]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    _write_lines(path, "d")
    files = sorted(tmp_path.iterdir())
    assert [file.name for file in files] == ["log", "log.1"]
    lines = [line for file in files for line in file.read_text().splitlines()]
    assert all(re.fullmatch(r"\S+ \S+ [abcd] \d+ x{50}", line) for line in lines)
    if limit == 10_000:
        assert all(file.stat().st_size < limit + 100 for file in files)
    else:
        # The two files have room for all, so none may be lost.
        assert len({line[24:] for line in lines}) == len(lines) == 1200


@pytest.mark.slow
def test_a_stalled_agent_shows_in_a_log_that_it_cannot_read(built, monkeypatch):
    passed, literal = "made-up-value-4711", "sk-made-up-0123456789abcdefghij"
    monkeypatch.setenv("TEAM_LOGIN", passed)
    ask(built, "mine")
    log = (built / LOG).resolve()
    script = f"cat {log} {built / LOG} && exit 7; sleep 1 # stalls"
    agent = sh(script, variables=["TEAM_LOGIN"], options=[passed, literal])
    define(built, slow=agent)
    line = [*SNOWPR, "run", "--drafts", "--agent", "slow", "--trials", "1", "-v"]
    with (built.parent / "stderr").open("w") as stderr:
        process = subprocess.Popen(line, cwd=built, stdout=subprocess.DEVNULL, stderr=stderr)
    with process:
        start = wait_until(lambda: re.search(r"(\[[\d.]+\]) start in .*# stalls", log.read_text()))
        assert start.string.count(start[1]) == 1
    assert process.returncode == 0
    assert f"{start[1]} exit 0 after" in log.read_text()
    for text in (log.read_text(), (built.parent / "stderr").read_text()):
        assert "[TEAM_LOGIN]" in text and "pytest" in text
        assert passed not in text and literal not in text

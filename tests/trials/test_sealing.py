"""What an agent can see, reach and leave behind."""

import subprocess
import sys
import tempfile

import pytest

from snowpr import Benchmark, SnowPRError
from snowpr.storage import cache_folder
from tests.agents.events import STEPS, claude_fails, said, used
from tests.crew import PYTHON, SOLVE, printed, sh, stand_in, tried
from tests.llm.server import Scripted
from tests.support import write

pytestmark = pytest.mark.slow


def test_it_has_its_tests_and_finds_nothing_newer_than_the_base(built, tmp_path, monkeypatch):
    (shared := tmp_path / "shared").mkdir()
    monkeypatch.setenv("PRIVATE_KEY", "not for agents")
    monkeypatch.setenv("AGENT_KEY", "a-long-secret")
    script = f"""
        pytest -q | tail -1
        git log --all --format=%s; git cat-file --batch-all-objects --batch | grep -ac 'n // 2'
        grep -rls 'test_hal[f]' .. /tmp {built} {cache_folder()} {tempfile.gettempdir()}
        for one in {built} {shared} ~root/.bashrc {__file__}; do ls -d $one 2>/dev/null; done
        echo "$PRIVATE_KEY|$AGENT_KEY|${{#AGENT_KEY}}|$MODE|$(cat ~/.tool/login)"
        touch ../instruction.md 2>/dev/null || echo fixed
    """
    write(built, {"login": "token"})
    agent = sh(script, variables=["AGENT_KEY"], env={"MODE": "x"}, home={".tool/login": "login"})
    result = tried(built, agent, f'sandbox.writable = ["{shared}"]')
    tests, *rest = printed(result).splitlines()
    assert tests.startswith("10 passed")
    assert rest == ["Starting point", "0", "|[AGENT_KEY]|13|x|token", "fixed"]
    assert (
        result.work.submission == result.work.base
        and b"shop-1" not in result.files["instruction.md"]
    )


def test_only_allowed_hosts_are_reached(built, server):
    client = """
import http.client, sys, urllib.request
def status(port, tunnel=None, url="/v1/models"):
    line = http.client.HTTPConnection("127.0.0.1", port, timeout=20)
    try:
        tunnel and line.set_tunnel(*tunnel)
        line.request("GET", url)
        return line.getresponse().status
    except OSError as error:
        return 403 if "403" in str(error) else "closed"
good, bad = map(int, sys.argv[1:])
proxy = int(urllib.request.getproxies().get("https", ":1").rpartition(":")[2])
print(status(good), status(bad))
for port in (good, bad):
    print(status(proxy, ("localhost", port)), status(proxy, url=f"http://localhost:{port}/v1/models"))
"""
    with Scripted() as other:
        agent = {"command": [PYTHON, "-c", client, str(server.server_port), str(other.server_port)]}
        closed = tried(built, agent, "sandbox.network = true")
        result = tried(built, agent | {"hosts": [f"localhost:{server.server_port}"]})
    assert printed(closed).split() == ["closed"] * 6
    assert printed(result).split() == ["200", "closed", "200", "200", "403", "403"]
    assert (result.work.refused, other.headers) == ((f"localhost:{other.server_port}",), [])


@pytest.mark.parametrize("path", [".", "..", "src", ".git/objects", ".snowpr/tasks"])
def test_a_folder_that_holds_the_fix_is_refused(built, path):
    with pytest.raises(SnowPRError, match="may hold a fix"):
        tried(built, sh("true", readable=[path]))


def test_context_is_added_and_removed_and_is_no_part_of_the_submission(built):
    write(
        built,
        {"ours.md": "Be brief.\n", "skills/sums/SKILL.md": "Add.\n", "skills/sums/a/b.log": "b\n"},
    )
    script = f"cat AGENTS.md .agents/skills/sums/a/b.log; ls -A; git status -s; git log -p | grep -c gitignore; echo more >>AGENTS.md; {SOLVE}"
    agent = sh(
        script,
        add={"AGENTS.md": "ours.md"},
        remove=[".giti*"],
        skills=["skills/sums"],
        preamble="Think.",
    )
    result = tried(built, agent)
    assert printed(result).split() == [
        "Be",
        "brief.",
        "b",
        ".agents",
        ".git",
        "AGENTS.md",
        "pyproject.toml",
        "src",
        "tests",
        "0",
    ]
    assert result.work.submission == Benchmark.open(built).tasks.get("shop-1").trees.solution
    assert (result.work.removed, len(result.work.added)) == ((".gitignore",), 3)
    instruction = result.files["instruction.md"].decode()
    assert instruction.startswith("Think.\n\n") and ".agents/skills/sums/SKILL.md" in instruction


def test_a_program_comes_with_its_installation_and_a_named_file_alone(built, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    write(next(tmp_path.glob("env/lib/*/site-packages")), {"helper.py": "WORD = 'found'"})
    code = "import helper, os, sys; print(helper.WORD, os.listdir(os.path.dirname(sys.argv[1])), sys.argv[2][:5])"
    write(
        tmp_path,
        {
            "env/bin/tool": f"#!{tmp_path}/env/bin/python\n{code}",
            "bin/tool": tmp_path / "env/bin/tool",
        },
    )
    (tmp_path / "env/bin/tool").chmod(0o755)
    write(built, {"agents/settings": "", "agents/other": ""})
    result = tried(
        built,
        {"command": ["../bin/tool", "{root}/agents/settings", "{prompt}"], "preamble": "$(no)"},
    )
    assert printed(result) == "found ['settings'] $(no)\n"


@pytest.mark.parametrize(
    ("script", "fault", "ending"),
    [
        ("echo No key. >&2; echo x >.history; echo {} >session.json; exit 1", "start", "crashed"),
        ("""echo '{"steps": 0}' >"$1" """, "start", "finished"),
        ("no-such-program", "start", "crashed"),
        (f"{SOLVE}; exit 75", "outage", "crashed"),
        (f"{SOLVE}; echo rate limit >&2; exit 1", None, "crashed"),
        ("""echo '{"steps": 4}' >"$1"; exit 1""", None, "crashed"),
        ("(sleep 100 &); sleep 100", None, "timeout"),
        (
            "rm -rf .git .gitignore; mkfifo .gitignore; chmod 0 src/shop/price.py src",
            None,
            "finished",
        ),
    ],
)
def test_whose_fault_an_ending_is(built, script, fault, ending):
    work = tried(built, sh(script, timeout=0.5 if ending == "timeout" else 60)).work
    assert (work.fault and work.fault.kind, work.ending) == (fault, ending)
    assert work.submission or fault == "start"


@pytest.mark.parametrize(
    ("events", "then", "fault", "ending"),
    [
        ([], "sleep 100", "start", "timeout"),
        (STEPS, "sleep 100", None, "timeout"),
        ([*STEPS, {"type": "system", "subtype": "api_retry"}], "sleep 100", "outage", "timeout"),
        ([*STEPS, *claude_fails("Prompt is too long")], "exit 1", None, "context"),
        (
            [*STEPS, {"type": "result", "subtype": "error_max_turns", "is_error": True}],
            "exit 1",
            None,
            "steps",
        ),
        ([*STEPS, *claude_fails("API Error: 500")], "exit 1", "outage", "crashed"),
        (STEPS, "echo 'Rate limit reached' >&2; exit 1", "outage", "crashed"),
        ([{"type": "of a newer version"}], SOLVE, None, "finished"),
    ],
)
def test_whose_fault_a_presets_ending_is(built, tmp_path, events, then, fault, ending):
    program = stand_in(tmp_path / "bin/agent", events, then)
    agent = {
        "harness": "claude-code",
        "model": "m",
        "program": program,
        "hosts": [],
        "variables": [],
    }
    work = tried(built, agent | {"timeout": 0.5 if ending == "timeout" else 60}).work
    assert (work.fault and work.fault.kind, work.ending) == (fault, ending)


def test_a_search_at_the_provider_is_flagged_and_nothing_is_left(built, tmp_path, monkeypatch):
    (temporary := tmp_path / ("long" * 30)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    program = stand_in(tmp_path / "bin/agent", [said("m", used("t", "WebSearch"))])
    result = tried(
        built, {"harness": "claude-code", "model": "m", "program": program, "variables": []}
    )
    assert "WebSearch" in result.work.flags[0] and "<--model><m>" in printed(result)
    assert list(temporary.iterdir()) == []

"""The command contract, through the real program."""

import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.shop import FIX, HALF, SNOWPR, ask, make_shop, snowpr
from tests.support import snapshot, write


@pytest.mark.slow
def test_from_history_to_a_grade_one_stage_at_a_time(tmp_path):
    repo = make_shop(tmp_path)
    repo.commit("Explain \x1b[2J (#2)", {"README.md": "A shop."})
    shop, untouched = repo.path, snapshot(repo.path)

    mined = ask(shop, "mine", "--since", "2025-01-01")
    assert (mined["changes"], mined["candidates"]) == (2, 1)
    dropped, candidate = ask(shop, "changes")
    assert (dropped["pr"], dropped["dropped_by"], dropped["judgement"]) == (2, "no-source", None)
    assert (candidate["id"], candidate["added_cases"]) == ("shop-1", [HALF])
    assert candidate["base"] == repo.git("rev-parse", candidate["commit"] + "^")
    shown = snowpr(shop, "show", "shop-2").stdout
    assert "`no-source`" in shown and "README.md" in shown and "\x1b" not in shown

    assert [task["state"] for task in ask(shop, "draft")] == ["unchecked"]
    assert "not been checked" in snowpr(shop, "approve", "shop-1", code=1).stderr
    assert [task["state"] for task in ask(shop, "check", "--repeats", "2")] == ["draft"]
    task = ask(tmp_path, "-C", "shop", "show", "shop-1")
    assert (task["new_cases"], len(task["regression_cases"])) == ([HALF], 10)
    assert task["checks"]["stable"]["status"] == "pass" and task["checks"]["stable"]["detail"]
    assert ask(shop, "tasks") == [task]

    (tmp_path / "words.md").write_bytes("Make `half` halve.\r\n".encode("utf-16"))
    assert (
        ask(shop, "describe", "1", "--file", "../words.md")["description"] == "Make `half` halve.\n"
    )
    assert ask(shop, "reject", "shop-1", "--reason", "Too easy")["state"] == "rejected"
    [approved] = ask(shop, "approve", "shop-1", "--reviewer", "Test", "--by", "model")
    assert [(one["action"], one["by"]) for one in approved["decisions"]] == [
        ("reject", "person"),
        ("approve", "model"),
    ]
    assert ask(shop, "release", "create", "v1")["path"] == str(shop / ".snowpr/releases/v1")
    assert ask(shop, "release", "verify", "v1")["ok"]
    assert [one["version"] for one in ask(shop, "release", "list")] == ["v1"]
    assert ask(shop, "status")["states"]["approved"] == 1

    assert "not sandboxed" in snowpr(shop, "start", "shop-1", "../empty", "--release", "v1").stdout
    assert ask(shop, "start", "shop-1", "../fixed")["sandboxed"] is False
    write(tmp_path / "fixed/workspace", FIX)
    assert "pass" in snowpr(tmp_path, "grade", "fixed/").stdout
    grades = ask(tmp_path, "grade", "fixed", "empty", code=1)
    assert [(one["verdict"], one["partial_credit"]) for one in grades] == [("pass", 1), ("fail", 0)]
    assert all(one["reason"] and one["cases"] for one in grades)
    assert ask(tmp_path, "grade", "fixed", "--timeout", "0.01", code=3)[0]["verdict"] == "error"
    assert snapshot(shop) == untouched

    write(shop / ".snowpr/releases/v1", {"extra": ""})
    assert not ask(shop, "release", "verify", "v1", code=1)["ok"]
    shop.rename(tmp_path / "moved")
    assert "no longer at" in snowpr(tmp_path, "grade", "fixed", code=2).stderr
    assert ask(tmp_path / "moved", "grade", "../fixed")[0]["verdict"] == "pass"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("show shop-11", "no task or change 'shop-11'. The nearest is shop-1."),
        ("show ../../etc", "no task or change"),
        ("approve shop-1 nope", "no task or change 'nope'"),
        ("draft shop-2", "dropped by the rule `no-source`"),
        ("mine --branch nope", "no branch, tag or commit named 'nope'"),
        ("build --since yesteryear", "'yesteryear' is not a date"),
        ("mine --since 2025-02-01 --until 2025-01-01", "later than"),
        ("describe shop-1 --file nope.md", "Cannot read nope.md"),
        ("describe shop-1 --file src/shop/__init__.py", "is empty"),
        ("release create v1", "No task is approved"),
        ("release verify v1", "no release 'v1'"),
        ("start shop-1 src", "not an empty folder"),
        ("grade src", "not a trial folder"),
        ("demo src", "not an empty folder"),
        ("-C .. status", "not in a git repository"),
    ],
)
@pytest.mark.slow
def test_bad_input_gets_one_message_and_changes_nothing(built, line, cause):
    before = ask(built, "tasks")
    done = snowpr(built, *line.split(), code=2)
    assert cause in done.stderr
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert ask(built, "tasks") == before


def test_with_json_an_error_is_a_document_too(built):
    assert set(ask(built, "show", "nope", code=2)) == {"error", "remedy"}
    assert "--last" in ask(built, "mine", "--last", "0", code=2)["error"]


@pytest.mark.parametrize(
    "name",
    [".snowpr/tasks/shop-1.json", ".snowpr/changes.jsonl", ".snowpr/benchmark.json", "snowpr.toml"],
)
def test_a_damaged_file_is_named_and_left_as_it_is(built, name):
    (built / name).write_text('{"format": 1, "i')
    assert name in snowpr(built, "build", code=2).stderr
    assert (built / name).read_text() == '{"format": 1, "i'


@pytest.mark.slow
def test_every_listing_ends_with_the_next_step(built):
    for command in (
        "status",
        "changes",
        "tasks",
        "mine",
        "show 1",
        "show 2",
        "draft",
        "check",
        "build",
    ):
        assert snowpr(built, *command.split()).stdout.splitlines()[-1].startswith("Next: ")


def test_help_leads_with_the_main_commands_and_loads_nothing_heavy(tmp_path):
    listed = snowpr(tmp_path, "--help").stdout.partition("Main commands:")[2].splitlines()[1:7]
    main = ["mine", "build", "add", "prove", "harden", "review"]
    assert [line.split()[0] for line in listed] == main
    code = "import sys, snowpr.cli; print({'pydantic', 'rich', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("rel", ["release"]),
        ("build --no-", ["--no-audit"]),
        ("-C shop approve sh", ["shop-1"]),
        ("-C shop run --agent no", ["noop"]),
        ("approve sh", []),
    ],
)
def test_bash_completes(built, typed, offered):
    script = f"""
        eval "$(_SNOWPR_COMPLETE=bash_source "$0")"
        COMP_WORDS=(snowpr {typed}); COMP_CWORD={len(typed.split())}
        _snowpr_completion "$0"; echo "${{COMPREPLY[@]}}"
    """
    line = ["bash", "-c", script, Path(sys.executable).with_name("snowpr")]
    done = subprocess.run(line, cwd=built.parent, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (offered, "")


def test_a_terminal_gets_a_progress_bar(tmp_path):
    ours, theirs = pty.openpty()
    shown = b""
    variables = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(
        [*SNOWPR, "mine"],
        cwd=make_shop(tmp_path).path,
        stderr=theirs,
        stdout=subprocess.DEVNULL,
        env=variables,
    ):
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert b"Mining" in shown and b"1/1" in shown


@pytest.mark.slow
def test_init_writes_a_config_whose_examples_all_work(tmp_path):
    shop = make_shop(tmp_path).path
    found = ask(shop, "init")
    assert (found["runner"], found["test_files"]) == ("pytest", 1)
    assert "exists" in snowpr(shop, "init", code=2).stderr
    lines = (shop / "snowpr.toml").read_text().splitlines()
    write(
        shop,
        {
            "snowpr.toml": "\n".join(
                one.removeprefix("# ") if " = " in one else one for one in lines
            ),
            "snowpr-overrides/x": "",
        },
    )
    assert ask(shop, "mine")["candidates"] == 1


@pytest.mark.slow
def test_a_benchmark_apart_from_its_repository(tmp_path):
    shop = make_shop(tmp_path).path
    (tmp_path / "bench").mkdir()
    assert (
        "not a git repository"
        in snowpr(tmp_path / "bench", "init", "--repo", "nope", code=2).stderr
    )
    ask(tmp_path / "bench", "init", "--repo", "../shop")
    ask(tmp_path / "bench", "mine")
    assert [change["id"] for change in ask(tmp_path / "bench", "changes")] == ["shop-1"]
    assert not (shop / ".snowpr").exists()


@pytest.mark.slow
def test_doctor(built, tmp_path):
    assert ask(built, "doctor")["ok"]
    write(built, {"snowpr.toml": 'tests.python = "3.99"'})
    assert "needs Python 3.99" in snowpr(built, "doctor", code=3).stdout
    assert "not in a git repository" in snowpr(tmp_path, "doctor", code=2).stdout
    without_git = {**os.environ, "PATH": str(tmp_path)}
    assert "git is not installed" in snowpr(built, "status", code=3, env=without_git).stderr

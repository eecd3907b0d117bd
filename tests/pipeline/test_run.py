import json
import os
import pty
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

import snowpr as api
from snowpr import Benchmark
from snowpr.trials.resolved_agent import resolve_agent
from tests.crew import PYTHON, SOLVE, costing, define, kept, ran, sh
from tests.llm.server import Raw, call
from tests.rubrics.questions import questions
from tests.sandbox.kinds import IMAGE, need_image
from tests.shop import (
    CHANGE,
    FIXED,
    SNOWPR,
    SOURCE,
    TESTS,
    ask,
    make_shop,
    snowpr,
    task_of,
    with_cases,
)
from tests.support import is_free, wait_until, write

slow = pytest.mark.slow


def verdicts(outcome):
    return [(one.agent, one.verdict) for one in outcome.results]


@slow
def test_a_run_keeps_each_trial_and_a_second_does_nothing(built):
    define(built, mine=costing(0.5, SOLVE))
    line = ("run", "--agent", "mine", "noop", "--agent", "reference", "--trials", 2, "--jobs", 1)
    done = snowpr(built, *line)
    order = [one.split()[0] for one in done.stderr.splitlines() if ", trial " in one]
    assert order == ["mine", "noop", "reference", "noop", "reference", "mine"]
    assert "mine       2/2        2     0      0  $1.00" in done.stdout
    stamps = {one: one.stat().st_mtime_ns for one in (built / ".snowpr/trials").rglob("*.json")}
    rows = ask(built, *line)
    assert stamps == {one: one.stat().st_mtime_ns for one in stamps}
    assert [(x["task"], x["agent"], x["trial"], x["verdict"]) for x in rows[:4]] == [
        ("shop-1", "mine", 1, "pass"), ("shop-1", "noop", 1, "fail"), ("shop-1", "reference", 1, "pass"), ("shop-1", "noop", 2, "fail"),
    ]  # fmt: skip
    assert {one.name for one in Path(rows[0]["folder"]).iterdir()} == {
        *("trial.json", "work.json", "grade.json", "trajectory.json", "instruction.md"),
        *("submission.pack", "submission.diff", "logs"),
    }
    assert (rows[0]["cost_basis"], rows[0]["input_tokens"], rows[0]["sandboxed"]) == (
        "reported",
        None,
        True,
    )
    assert "1.0" in snowpr(built, "sql", "SELECT sum(cost_usd) FROM trials").stdout


@slow
def test_a_fix_counts_whatever_came_after_and_queue_time_is_no_run_time(built):
    late, crash = sh(f"{SOLVE}; sleep 100", timeout=1), sh(f"{SOLVE}; exit 1")
    define(built, late=late, crash=crash, steady=sh("sleep 2"))
    results = ran(built, "late", "crash").results
    assert [(one.verdict, one.ending) for one in results] == [
        ("pass", "timeout"),
        ("pass", "crashed"),
    ]
    assert [one.ending for one in ran(built, "steady", trials=3, jobs=1, timeout=3).results] == [
        "finished"
    ] * 3


@slow
def test_an_agent_that_never_starts_is_an_error_and_is_tried_again(built, server):
    define(
        built,
        absent={"command": ["no-such-agent"]},
        open={"harness": "builtin", "model": "m", "llm": {"url": server.url, "retries": 0}},
    )
    busy = Raw(429, {"error": {"message": "Slow down"}})
    # The second attempt is cut off with the right answer, which must not count.
    server.script(busy, call("shell", command=SOLVE), busy, "I give up.")
    rows = ask(built, "run", "--agent", "absent", "open", "--trials", 1, code=3)
    assert [one["verdict"] for one in rows] == ["error", "fail"] and "not installed" in rows[0][
        "reason"
    ]
    assert [
        json.loads(Path(one["folder"], "work.json").read_text())["attempt"] for one in rows
    ] == [3, 3]
    assert len(list(built.glob(".snowpr/attempts/open/*/*/trajectory.json"))) == 2


@slow
def test_an_error_in_grading_never_runs_the_agent_again(tmp_path):
    (shared := tmp_path / "shared").mkdir()
    repo = make_shop(
        tmp_path, with_cases(f"import os\ndef test_up(): assert not os.listdir({str(shared)!r})")
    )
    define(repo.path, f'sandbox.readable = ["{shared}"]', mine=costing(1, SOLVE))
    task_of(repo)
    write(shared, {"down": ""})
    [first] = ran(repo.path, "mine", retries=1).results
    write(shared, {"down": None})
    [second] = ran(repo.path, "mine", budget=0.5).results
    assert (first.verdict, second.verdict, kept(second).work.attempt) == ("error", "pass", 1)


@slow
def test_a_budget_holds_over_commands(built):
    define(built, paid=costing(0.4))
    line = ("run", "--agent", "paid", "--trials", 3, "--jobs", 3, "--budget")
    assert len(ask(built, *line, 1, code=1)) == len(ask(built, *line, 1, code=1)) == 2
    assert len(ask(built, *line, 1.2)) == 3


@slow
def test_prices_apply_to_kept_trials(built):
    agent = sh("""echo '{"input_tokens": 2000000, "output_tokens": 0}' >"$1" """, model="m")
    define(built, mine=agent)
    assert "Give [prices] for m" in ran(built, "mine").notes[0]
    define(built, "[prices.m]\ninput = 1.5\noutput = 1", mine=agent)
    [result] = ran(built, "mine", budget=1).results
    assert (result.cost_usd, kept(result).work.cost.basis) == (3, "priced")


@slow
def test_a_fault_in_one_trial_lets_the_others_finish(built, tmp_path):
    write(tmp_path, {"env/pyvenv.cfg": "", "env/bin/tool": "#!/bin/sh\n"})
    (tmp_path / "env/bin/tool").chmod(0o755)
    # That its installation holds the benchmark shows only when its turn comes.
    inside = Path(shutil.move(built, tmp_path / "env"))
    define(inside, paid=sh("sleep 2"), wide={"command": [str(tmp_path / "env/bin/tool")]})
    with pytest.raises(api.SnowPRError, match="may hold a fix"):
        ran(inside, "paid", "wide", jobs=2)
    assert len(list(inside.glob(".snowpr/trials/paid/*/grade.json"))) == 1


def test_all_of_an_agents_own_code_is_its_definition(built):
    files = dict.fromkeys(("a.py", "pkg/helper.py", "settings.json", "notes.md", "own/a"), "1")
    command = ["python3", "-u", "{root}/a.py", "--config={root}/settings.json"]
    home = {"CLAUDE.md": "notes.md", "auth.json": "auth.json"}
    define(built, 'customize = "own"', a={"command": command, "readable": ["pkg"], "home": home})
    seen = []
    for edit in (
        files,
        *({name: "2"} for name in files),
        {"own/task_templates/instruction.md.j2": "{{ description }}"},
        {"auth.json": "new", "pkg/data.csv": "1"},
    ):
        write(built, edit)
        seen.append(resolve_agent(Benchmark.open(built), "a", None, True).definition)
    assert len(set(seen)) == 6 and seen[-1] == seen[-2]


@slow
def test_after_kill_9_nothing_is_repeated_or_lost(built, tmp_path):
    write(tmp_path, {"hold": "", "alive": ""})
    script = f"echo >>{tmp_path}/starts; [ $(wc -l <{tmp_path}/starts) != 3 ] || flock {tmp_path}/alive sleep 100"
    define(built, mine=sh(f"{script}; {SOLVE}"))
    line = ["run", "--agent", "mine", "--trials", "4", "--jobs", "1", "--no-sandbox"]

    def killed(when):
        with subprocess.Popen([*SNOWPR, *line], cwd=built, stderr=subprocess.DEVNULL) as process:
            wait_until(when)
            process.kill()

    killed(lambda: list(built.glob(".snowpr/trials/mine/*.2")))
    killed(lambda: not is_free(tmp_path / "alive"))
    wait_until(lambda: is_free(tmp_path / "alive"))
    both = [
        subprocess.Popen([*SNOWPR, *line, "--json"], cwd=built, stdout=subprocess.PIPE)
        for _ in "ab"
    ]
    for process in both:
        rows = json.loads(process.communicate()[0])
        assert [(x["trial"], x["verdict"], x["sandboxed"]) for x in rows] == [
            (n, "pass", False) for n in (1, 2, 3, 4)
        ]
    # Only the attempt that was cut off was made twice.
    assert (tmp_path / "starts").read_text() == "\n" * 5


@slow
def test_a_kept_trial_is_graded_against_a_repaired_task(tmp_path):
    repo = make_shop(tmp_path, with_cases("def test_odd(): assert price.half(5) == 2"))
    define(repo.path, mine=sh("sed -i 's|return n$|return n / 2|' src/shop/price.py"))
    task_of(repo)
    benchmark = Benchmark.open(repo.path)
    api.approve(benchmark, ["shop-1"])
    api.create_release(benchmark, "v1")
    [old] = ran(repo.path, "mine").results
    ask(repo.path, "set-aside", 1, f"{TESTS}::test_odd", "--reason", "Not asked for.")
    ask(repo.path, "check", "--repeats", 2)
    api.approve(benchmark, ["shop-1"])
    api.create_release(benchmark, "v2")
    assert (old.verdict, api.grade_trial(old.folder).verdict) == ("fail", "fail")
    assert ask(repo.path, "grade", ".snowpr/trials", "--release", "v2")[0]["verdict"] == "pass"
    assert (kept(old).trial.release, len(list(Path(old.folder, "grades").iterdir()))) == ("v2", 1)
    [again] = ran(repo.path, "mine", release="v1").results
    assert (again.folder, again.verdict, kept(again).work) == (old.folder, "fail", kept(old).work)

    # A copy of a release runs in a folder of its own, without the repository.
    shutil.copytree(repo.path / ".snowpr/releases/v2", tmp_path / "away/copy")
    shutil.rmtree(repo.path)
    [row] = ask(
        tmp_path / "away", "run", "--agent", "reference", "--release", "copy", "--trials", 1
    )
    assert ask(tmp_path, "grade", row["folder"])[0]["verdict"] == row["verdict"] == "pass"


@slow
def test_another_script_or_variant_is_another_trial(built):
    api.describe(Benchmark.open(built), "shop-1", "Make `half` round down.", variant="terse")
    write(built, {"agent.py": "print(open(0).read())"})
    define(
        built, a={"command": [PYTHON, "{root}/agent.py"]}, b={"extends": "a", "variant": "terse"}
    )
    a, b = ran(built, "a", "b").results
    assert [Path(x.folder, "logs/stdout.log").read_text()[:11] for x in (a, b)] == [
        "# Halve pri",
        "Make `half`",
    ]
    write(built, {"agent.py": "print('Changed')"})
    done = snowpr(built, "run", "--agent", "a", "--trials", 1)
    assert "are not used: 1" in done.stderr and len(list(built.glob(".snowpr/trials/a/shop*"))) == 2


@slow
def test_a_copy_of_a_long_fix_is_flagged_and_another_design_is_not(tmp_path):
    checks = "".join(
        f"    if n == {n}00:  # Lots of {n}00 are split by the warehouse.\n        return {n}00 >> 1\n"
        for n in range(1, 5)
    )
    fix = FIXED.replace("    return n // 2\n", f"{checks}    return n // 2\n")
    repo = make_shop(tmp_path, CHANGE | {SOURCE: fix})
    write(repo.path, {"stolen": fix.replace("    ", "\t")})
    thief = {"command": ["cp", "{root}/stolen", SOURCE]}
    define(repo.path, thief=thief, honest=sh(SOLVE))
    task_of(repo)
    outcome = ran(repo.path, "thief", "honest")
    assert verdicts(outcome) == [("thief", "pass"), ("honest", "pass")]
    assert [len(one.flags) for one in outcome.results] == [1, 0] and "100%" in outcome.notes[-1]


@slow
def test_an_agent_runs_in_the_image(tmp_path, server):
    need_image()
    repo = make_shop(tmp_path)
    server.script(call("shell", command=f"! command -v git && pytest -q && {SOLVE}"), "Done.")
    agent = {"harness": "builtin", "model": "m", "llm": {"url": server.url}}
    define(repo.path, f'[sandbox]\nkind = "container"\nimage = "{IMAGE}"', open=agent)
    task_of(repo)
    [result] = ran(repo.path, "open").results
    assert (result.verdict, kept(result).work.sandbox) == ("pass", "container")


@slow
def test_a_terminal_gets_a_live_table(built):
    define(built, mine=sh("sleep 1"))
    ours, theirs = pty.openpty()
    line, shown = [*SNOWPR, "run", "--agent", "mine", "--trials", "1"], b""
    variables = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(line, cwd=built, stderr=theirs, stdout=subprocess.DEVNULL, env=variables):
        os.close(theirs)
        with suppress(OSError):
            while True:
                shown += os.read(ours, 4096)
    os.close(ours)
    assert b"running" in shown and b"mine   0/1        0     0      0        1  -" in shown


@pytest.mark.parametrize(
    ("config", "options", "said"),
    [
        ("", {}, "There is no agent 'a'"),
        ("[agents.a]", {}, "needs a `command`"),
        ("[agents.a]\nharness = 'claude'", {}, "Did you mean claude-code"),
        ("[agents.a]\nharness = 'codex'", {}, "needs a `model`"),
        (
            "[agents.a]\nharness = 'codex'\nmodel = 'm'\nprogram = './absent'",
            {"budget": 1},
            r'\[prices."m"\]',
        ),
        ("[agents.a]\nharness = 'builtin'\nmodel = 'm'", {}, "llm.url"),
        ("[agents.a]\nurl = 'http://127.0.0.1:1'", {}, "agents.a.llm.url"),
        ("[agents.a]\nextends = 'b'\n[agents.b]\nextends = 'a'", {}, "extends itself"),
        ("[agents.noop]\ncommand = ['true']", {}, "is taken"),
        ("[agents.'../a']\ncommand = ['true']", {}, "a name has"),
        ("[prices.gpt-5.2]\ninput = 1\noutput = 1", {}, "needs quotes"),
        ("[agents.a]\ncommand = ['x', '{instructions}']", {}, "no placeholder"),
        *(
            (f"[agents.a]\ncommand = ['true']\n{line}", {}, said)
            for line, said in [
                ("mode = 'repl'", "no use for"),
                ("hosts = ['https://a.invalid/v1']", "is not like"),
                ("hosts = ['localhost']", "needs a port"),
                ("variables = ['SNOWPR_UNSET']", "is not set"),
                ("add = {'../x' = 'x'}", "not a relative path"),
                ("add = {x = 'absent'}", "does not exist"),
                ("home = {x = 'absent'}", "does not exist"),
                ("[sandbox]\nreadable = ['src']", "may hold a fix"),
                ("skills = ['src']", "SKILL.md, which does not exist"),
                ("variant = 'terse'", "none of the tasks has"),
                ("[sandbox]\nkind = 'none'", "--no-sandbox"),
            ]
        ),
    ],
)
def test_a_wrong_definition_is_refused_before_anything_runs(built, config, options, said):
    define(built)
    write(built, {"snowpr.toml": config})
    with pytest.raises(api.SnowPRError, match=said):
        ran(built, "a", **options)
    assert not (built / ".snowpr/trials").exists()


@slow
def test_trials_of_a_retired_task_keep_no_others_from_being_graded(tmp_path):
    define(tmp_path)
    benchmark = questions(tmp_path, 2)
    api.approve(benchmark, ["authored-q0", "authored-q1"])
    ran(tmp_path, "reference")
    api.reject(benchmark, "authored-q1", "It is unfair.")
    api.create_release(benchmark, "v2")
    done = snowpr(tmp_path, "grade", ".snowpr/trials", "--release", "v2")
    assert "pass (authored-q0)" in done.stdout and "q1" not in done.stdout
    assert "v2 lacks, and not graded: 1." in done.stdout + done.stderr
    said = snowpr(tmp_path.parent, "release", "verify", "./v9", code=2).stderr
    assert "no release at ./v9" in said

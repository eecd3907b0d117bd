"""Which trials are due: none for a context with no effect, and new ones for another backend."""

import json

import pytest

from snowpr import Benchmark, SnowPRError
from snowpr.pipeline.run.plan import plan_run
from snowpr.trials.backend import backend_of
from snowpr.trials.resolved_agent import resolve_agent
from tests.agents.events import CLAUDE
from tests.crew import define, kept, ran, sh, stand_in
from tests.llm.server import Scripted
from tests.rubrics.questions import FILES, questions
from tests.support import write


def test_a_context_must_change_the_tasks_that_are_paid_for(tmp_path):
    write(tmp_path / "tasks/noted", FILES | {"start/AGENTS.md": "Be brief."})
    write(tmp_path, {"same.md": FILES["start/README.md"], "notes.md": "Be brief.", "void/.git": ""})
    questions(tmp_path)

    def due(**agent):
        define(tmp_path, plain=sh("true"), terse=sh("true", remove=["AGENTS.md"]), mine=agent)
        benchmark = Benchmark.open(tmp_path)
        plan = plan_run(
            benchmark, [resolve_agent(benchmark, "mine", None, True)], None, False, (), 1
        )
        return [entry.source.task.id for entry in plan.entries], " ".join(plan.notes)

    for agent, said in [
        ({"extends": "plain", "remove": ["CLAUDE.md"]}, "matches no file in these tasks"),
        (sh("false", remove=["CLAUDE.md"], add={"a.md": "notes.md"}), "matches no file"),
        ({"extends": "plain", "add": {"README.md": "same.md"}}, "adds nothing"),
        ({"extends": "plain", "add": {"docs": "void"}}, "adds nothing"),
        ({"extends": "terse", "remove": ["AGENTS.md", "CLAUDE.md"]}, "same files as terse"),
    ]:
        with pytest.raises(SnowPRError, match=said):
            due(**agent)
    tasks, notes = due(**sh("true", remove=["AGENTS.md", "CLAUDE.md"]))
    assert tasks == ["authored-noted"] and "the same as plain there: 1" in notes
    assert "that match no file: CLAUDE.md." in notes
    assert due(extends="plain", add={"AGENTS.md": "notes.md"})[0] == ["authored-q0"]
    # These are compared with no agent that lacks only the change.
    assert len(due(extends="terse", model="other")[0]) == len(due(extends="plain")[0]) == 2


@pytest.mark.slow
def test_another_server_or_program_makes_new_trials_and_the_old_stay(tmp_path, server):
    questions(tmp_path)

    def trial(**agent):
        define(tmp_path, mine={"model": "m", **agent})
        [result] = ran(tmp_path, "mine").results
        return result

    with Scripted() as other:
        first, second, back = (
            trial(harness="builtin", llm={"url": x.url}) for x in (server, other, server)
        )
        assert first.folder == back.folder != second.folder
        assert len(server.requests) == len(other.requests) == 1
    # So a trial that was kept before backends were noted is still used.
    assert (
        kept(first).work.definition
        == resolve_agent(Benchmark(tmp_path), "mine", None, True).definition
    )

    program = stand_in(tmp_path / "bin/claude", CLAUDE, "true")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
        old = trial(harness="claude-code", hosts=[], variables=[])
        stand_in(tmp_path / program, CLAUDE, "true # newer")
        assert trial(harness="claude-code", hosts=[], variables=[]).folder != old.folder


def test_its_settings_count_and_its_logins_do_not(tmp_path):
    questions(tmp_path)
    define(tmp_path, mine=sh("true", home={".tool": "tool"}))
    benchmark, seen = Benchmark.open(tmp_path), []
    for effort, login in (("low", "a"), ("low", "b"), ("high", "b")):
        settings = f'effort = "{effort}"\ntoken = "{login}"\n'
        write(tmp_path, {"tool/config.toml": settings, "tool/auth.json": login})
        seen.append(backend_of(benchmark, resolve_agent(benchmark, "mine", None, True), False))
    assert seen[0] == seen[1] != seen[2]


def test_a_launcher_has_the_version_of_its_package(tmp_path):
    questions(tmp_path)
    launchers = ["env/bin/mine", "node_modules/@org/mine/bin/mine.js"]
    seen = set()
    for version in ("1", "2"):
        write(tmp_path, dict.fromkeys(launchers, "#!/bin/sh\n"))
        write(
            tmp_path / "env/lib/python3.12/site-packages/mine.dist-info",
            {
                "METADATA": f"Name: mine\nVersion: {version}\n",
                "entry_points.txt": "[console_scripts]\nmine = mine:main\n",
            },
        )
        card = json.dumps({"name": "@org/mine", "version": version})
        write(tmp_path, {"node_modules/@org/mine/package.json": card})
        for launcher in launchers:
            (tmp_path / launcher).chmod(0o755)
            define(tmp_path, mine={"command": [launcher]})
            benchmark = Benchmark.open(tmp_path)
            seen.add(backend_of(benchmark, resolve_agent(benchmark, "mine", None, True), False))
    assert len(seen - {""}) == 4

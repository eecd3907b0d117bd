from datetime import datetime

import pytest

from snowpr import Benchmark, approve
from snowpr.forges.messages import Message
from snowpr.git.repository import Commit
from snowpr.mining import mine
from snowpr.mining.authors import AgentFinder
from snowpr.mining.landings import Landing
from snowpr.pipeline.build import build
from snowpr.records.pull import Pull
from snowpr.storage.data import DataFiles
from tests.mining.helpers import feature, mined
from tests.shop import snowpr
from tests.support import write

ADA = "Ada <ada@example.com>"


def found(message="Fix", author=ADA, **pull):
    commit = Commit("c", ("p",), datetime(2026, 1, 1), "", message, author)
    pull = Pull(number=1, commit="c", title="", **pull) if pull else None
    landing = Landing(commit, Message(1, "", ""), pull=pull)
    return " and ".join(AgentFinder(DataFiles()).written_by(landing))


@pytest.mark.parametrize(
    ("line", "agent"),
    [
        ("Co-Authored-By: Claude Opus 4.5 <noreply@anthropic.com>", "Claude"),
        ("🤖 Generated with [Claude Code](https://claude.com/claude-code)", "Claude"),
        ("Assisted-by: Claude:claude-3-opus coccinelle", "Claude"),
        ("Co-authored-by: Copilot <175728472+Copilot@users.noreply.github.com>", "Copilot"),
        ("Co-authored-by: Cursor <cursoragent@cursor.com>\r", "Cursor"),
        ("Made-with: Cursor", "Cursor"),
        ("[Codex Task](https://chatgpt.com/codex/tasks/task_e_68)", "Codex"),
        ("Co-authored-by: aider (openai/gpt-4o) <aider@aider.chat>", "Aider"),
        ("Assisted-by: Gemini 2.5 Pro", "Gemini"),
        ("Assisted-by: LLM", "an unnamed agent"),
        ("Co-authored-by: Claude Paroz <claude@example.org>", ""),
        ("Co-authored-by: Claude <claude@example.org>", ""),
        ("Co-authored-by: Ada <ada@anthropic.com>", ""),
        ("Assisted-by: Claude Dupont", ""),
        ("Assisted-by: Jules", ""),
        ("Assisted-by: Devin Smith", ""),
        ("Co-authored-by: dependabot[bot] <1+dependabot[bot]@users.noreply.github.com>", ""),
        ("Skip the files that were generated with Claude Code", ""),
        ("Generated with cursor pagination", ""),
    ],
)
def test_a_line_of_the_message_or_of_the_pr(line, agent):
    assert found(f"Fix\n\n{line}\n") == found(text=f"Why.\r\n{line}") == agent


@pytest.mark.parametrize(
    ("marks", "agent"),
    [
        ({"author": "google-labs-jules[bot] <1+google-labs-jules[bot]@example.com>"}, "Jules"),
        ({"author": "Ada (aider) <ada@example.com>"}, "Aider"),
        ({"author": "Jules <jules@example.com>"}, ""),
        ({"message": "Merge pull request #1 from acme/codex/fix-rounding"}, "Codex"),
        ({"message": "Merge branch 'devin/1735689600-fix' into 'main'"}, "Devin"),
        ({"message": "Merge pull request #1 from codex/fix-rounding"}, ""),
        ({"branch": "claude/fix-rounding-011CUq7Xk"}, "Claude"),
        ({"branch": "claude/fix-rounding"}, ""),
        ({"branch": "cursor/blinking"}, ""),
        ({"labels": ("bug", "Codex")}, "Codex"),
    ],
)
def test_authors_branches_and_labels(marks, agent):
    assert found(**marks) == agent


def test_the_inner_commits_of_a_merge_count(repo):
    repo.commit("Start")
    inner = "Add a\n\nCo-authored-by: Claude <noreply@anthropic.com>"
    repo.pr("Merge pull request #1 from acme/a\n\nAdd a", feature("a"), inner)
    repo.commit("Add b (#2)", feature("b"), GIT_AUTHOR_NAME="Copilot")
    repo.commit("Add c (#3)", feature("c"))
    assert [change.written_by for change in mined(repo.path)[-3:]] == [
        ("Claude",),
        ("Copilot",),
        (),
    ]


def test_a_teams_own_mark_reaches_an_approved_task_and_makes_nothing_due(built):
    [before] = approve(Benchmark.open(built), ["shop-1"])
    marks = "agents.Robot.accounts = ['dev@example']"
    write(built, {"snowpr.toml": 'customize = "ours"', "ours/mining/agents.toml": marks})
    mine(benchmark := Benchmark.open(built))
    assert benchmark.tasks.get("shop-1") == before.replace(written_by=("Robot",))
    assert build(benchmark, audit=False).tasks == []
    assert "Written by: Robot" in snowpr(built, "show", 1).stdout

"""With and without, pairwise judging and calibration, on trials that really ran."""

import json
import re
import shutil
from pathlib import Path

import pytest
import tomlkit

from snowpr import Benchmark, score
from snowpr.pipeline.results.pairwise import prefer
from snowpr.reports.selection import select
from snowpr.rubrics.pairwise import anonymize
from snowpr.rubrics.settings import RubricSettings
from snowpr.storage.data import DataFiles
from tests.crew import define, ran, sh
from tests.llm.server import Raw, text_of
from tests.rubrics.questions import CHECKLIST, GROUNDED, JUDGED, UPSERT, judge_says, questions
from tests.shop import ask, snowpr
from tests.support import write

SCRIPT = f"""
echo '{GROUNDED}Written by gpt-5.' >ANSWER.md
if grep -q SKILL "$2"; then echo '{UPSERT} Alert us.' >>ANSWER.md; fi
"""
AGENT = {"command": [*sh(SCRIPT)["command"], "{instruction}"], "model": "gpt-5"}
PAIR = ["compare", "skilled", "plain", "--metric"]


@pytest.fixture(scope="module")
def _once(tmp_path_factory):
    root = tmp_path_factory.mktemp("skill")
    questions(root, 6)
    write(root, {"skills/careful/SKILL.md": "Think of alerts.\n"})
    define(root, plain=AGENT, skilled={"extends": "plain", "skills": ["skills/careful"]})
    assert {result.verdict for result in ran(root, "plain", "skilled", drafts=True).results} == {
        "pass"
    }
    return root


@pytest.fixture
def root(_once, tmp_path):
    return shutil.copytree(_once, tmp_path / "copy")


def with_judge(root, server, model="m", more=""):
    agents = (root / "snowpr.toml").read_text()
    (root / "snowpr.toml").write_text(
        f'{more}\n{agents}\n[llm]\nurl = "{server.url}"\nmodel = "{model}"'
    )
    server.listing = Raw(200, {"data": [{"id": model}]})
    return Benchmark.open(root)


def fair(request):
    first = text_of(request).partition('"the second submission"')[0]
    return {"reasoning": "It says more.", "better": "first" if UPSERT in first else "second"}


@pytest.mark.slow
@pytest.mark.xdist_group("skill")
class TestTrials:
    def test_the_documented_recipe(self, root):
        page = (Path(__file__).parents[2] / "docs/guides/checklists.md").read_text()
        recipe = page.partition("## Does this skill help?")[2].partition("\n## ")[0]
        assert (
            "skills"
            in tomlkit.loads(re.search(r"```toml\n(.*?)```", recipe, re.S)[1])["agents"]["skilled"]
        )
        save, hold = (
            command.split() for command in re.findall(r"(?m)^snowpr (compare [^#\n]*)", recipe)
        )
        shown = snowpr(root, *save).stdout
        assert "skilled covers 6/12 (50%), and plain 0/12 (0%)" in shown and "+50.0 points" in shown
        assert "keywords (gameable)" in shown and "Met more often by skilled: alerts" in shown
        assert ask(root, *hold)["verdict"] == "better"
        other_way = [hold[0], hold[2], hold[1], *hold[3:]]
        assert "has fallen below" in snowpr(root, *other_way, code=1).stdout

    def test_the_gates_on_coverage(self, root):
        found = ask(
            root, *PAIR, "coverage", "--detector", "structure", "--fail-if", "not-better", code=1
        )
        assert (found["difference"], found["coverage_a"]["possible"]) == (0, 6)
        snowpr(root, *PAIR, "coverage", "--save-baseline", "b.json")
        back = ["compare", "plain", "skilled", "--metric", "coverage", "--baseline", "b.json"]
        stored = (root / "b.json").read_text()
        snowpr(root, *back, "--tolerance", 50, "--save-baseline", "b.json")
        snowpr(root, *back, "--save-baseline", "b.json", code=1)
        assert (root / "b.json").read_text() == stored
        for folder in [*(root / ".snowpr/trials").glob("*/authored-q3.*")]:
            shutil.rmtree(folder)
        assert "no score for authored-q3" in snowpr(root, *back, code=3).stderr

    def test_the_report_shows_what_each_drops(self, root):
        shown = snowpr(root, "report").stdout
        assert re.search(
            r"repair +structure +6 of 6 +6 of 6\n +alerts +keywords \(gameable\)", shown
        )
        rows = ask(root, "sql", "select agent, sum(met::int) as n from marks group by 1 order by 1")
        assert rows == [{"agent": "plain", "n": 0}, {"agent": "skilled", "n": 6}]

    def test_an_uncalibrated_judge_is_marked_in_every_form(self, root, server):
        write(root, {"all.toml": JUDGED})
        benchmark = with_judge(root, server, "gpt-oss-20b", 'checklist = "all.toml"')
        assert "lacking for 6 of 6" in snowpr(root, *PAIR, "coverage", code=3).stderr
        server.script(lambda request: judge_says(UPSERT in text_of(request), UPSERT))
        assert len(score(benchmark).cards) == 12
        shown = [
            snowpr(
                root, "report", "--html", "r.html", "--markdown", "r.md", "--csv", "r.csv"
            ).stdout
        ]
        shown += [(root / f"r.{x}").read_text() for x in ("html", "md", "csv")]
        shown += [json.dumps(ask(root, "report")), snowpr(root, *PAIR, "coverage", "--json").stdout]
        assert all("not calibrated" in text for text in shown)
        assert "both are of the gpt family" in shown[-1]

    def test_the_zeros_that_need_no_judge_make_no_figure(self, root):
        write(root, {"all.toml": JUDGED})
        define(
            root, 'checklist = "all.toml"', plain=AGENT, mixed=sh(f"echo '{GROUNDED}' >ANSWER.md")
        )
        ran(root, "mixed", "noop", drafts=True)
        for path in sorted(root.glob(".snowpr/trials/mixed/*/grade.json"))[:3]:
            path.write_text(json.dumps(json.loads(path.read_text()) | {"verdict": "fail"}))
        snowpr(root, "score")
        [found] = (
            coverage for coverage in ask(root, "report")["coverage"] if coverage["agent"] == "mixed"
        )
        assert (found["whole"], [*found["by_detector"]]) == (None, ["keywords", "structure"])
        assert "safe-retry" not in str(found["concerns"])
        snowpr(
            root, "compare", "mixed", "noop", "--metric", "coverage", "--save-baseline", "b", code=3
        )
        assert not (root / "b").exists()

    def test_a_broken_checklist_holds_no_verdict_back(self, root):
        write(root, {"all.toml": "oops", "snowpr.toml": 'checklist = "all.toml"'})
        assert "all.toml, line 1" in str(ask(root, "report")["notes"])
        assert "all.toml, line 1" in snowpr(root, *PAIR, "coverage", code=2).stderr

    def test_a_changed_checklist_outdates_its_scores(self, root, tmp_path):
        write(tmp_path, {"c.toml": CHECKLIST.replace("alert*", "written")})
        snowpr(root, "checklist", "authored-q0", "--file", tmp_path / "c.toml", "--reviewer", "Ada")
        assert ask(root, *PAIR, "coverage")["unscored"] == 1
        assert ask(root, "sql", "select * from marks where task = 'authored-q0'") == []
        snowpr(root, "score")
        assert ask(root, *PAIR, "coverage")["coverage_b"] == {
            "tasks": 6,
            "covered": 1,
            "possible": 12,
        }

    def test_pairs_are_blind_and_asked_both_ways(self, root, server):
        with_judge(root, server, "gpt-oss-20b")
        server.script(fair)
        found = ask(root, *PAIR, "explanation")
        assert (found["wins"], found["losses"], found["verdict"]) == (6, 0, "better")
        assert {fair(request)["better"] for request in server.requests} == {"first", "second"}
        assert not any(
            re.search(r"gpt-5|skilled|\bplain", text_of(request)) for request in server.requests
        )
        assert found["same_family"] == {"skilled": "gpt", "plain": "gpt"} and found["uncalibrated"]

    def test_a_judge_that_favours_a_place_gives_ties(self, root, server):
        server.script({"reasoning": "It came first.", "better": "first"})
        found = prefer("skilled", "plain", "design", select(with_judge(root, server), [], (), None))
        assert (found.wins, found.ties, found.split, found.verdict) == (0, 6, 6, "unclear")
        assert found.same_family == {}

    def test_a_judge_that_fails_decides_no_pair(self, root, server):
        assert "cannot run" in snowpr(root, *PAIR, "design", code=2).stderr
        with_judge(root, server)
        server.script("Both are fine.")
        assert "failed on 6 of 6" in snowpr(root, *PAIR, "design", code=3).stderr


def test_blinding_takes_names_and_leaves_the_text():
    text = "+ By Claude (claude-opus-4), a direct read.\n+ # Co-authored-by: X\n+ opus = 4"
    assert (
        anonymize(text, ["direct", "claude-opus-4"])
        == "+ By [name] ([name]), a direct read.\n\n+ opus = 4"
    )


@pytest.mark.parametrize(
    ("judge", "contestant", "family"),
    [
        ("Qwen/Qwen3-32B", "openai/qwen2.5-coder", "qwen"),
        ("openai/gpt-oss-120b", "codex", "gpt"),
        ("google/gemma-3-27b", "gemini-2.5-pro", "gemini"),
        ("mistralai/Mistral-Small", "devstral", "mistral"),
        ("zai/GLM-4.5", "glm-4.6", "glm"),
        ("openai/gpt-oss-120b", "openai/qwen3", None),
    ],
)
def test_families(judge, contestant, family):
    assert RubricSettings.load(DataFiles()).shared_family(judge, [contestant]) == family

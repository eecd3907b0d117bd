from pathlib import Path

import pytest

from snowpr import Benchmark, build, mine
from snowpr.pipeline.build.screening import inspect
from tests.llm.server import by_text, call, completion, judged, results_in, text_of
from tests.shop import add_change, ask, snowpr
from tests.support import snapshot, write

PASS = {"reasons": ["The cases are fair."], "verdict": "pass"}
REJECT = {"reasons": ["The helper counts calls."], "verdict": "reject"}


def inspection(repo, key="shop-2"):
    return inspect(Benchmark.open(repo.path), [key]).candidates[0][1].inspection


def until_told(request):
    return call("read", path="src/shop/price.py") if "tools" in request else PASS


@pytest.mark.slow
def test_the_top_candidates_that_the_judge_kept_are_inspected_once(four, server):
    server.config(four.path, "judge", "inspector")
    server.script(
        by_text(
            {
                "def alpha": judged(hardness=5),
                "def delta": judged(("sweep", "def delta(n):")),
                "": judged(),
            }
        )
    )
    snowpr(four.path, "judge")
    server.script(by_text({"def alpha": REJECT, "": PASS}))
    assert (
        ask(four.path, "inspect", "--top", 2, "--dry-run")["estimates"][0]["most_tokens"] == 800_000
    )
    for _ in range(2):
        said = ask(four.path, "inspect", "--top", 2)["candidates"]
        assert [(one["id"], one["rejected_by"]) for one in said] == [
            ("shop-3", None),
            ("shop-1", "inspector"),
        ]
    assert len(server.requests) == 2
    assert "- The helper counts calls." in snowpr(four.path, "show", 1).stdout
    assert ask(four.path, "status")["rejected_by"] == {"judge": 1, "inspector": 1}
    assert ask(four.path, "inspect", 4)["candidates"][0]["rejected_by"] is None


def test_with_no_model_it_says_skipped(four):
    assert "inspector: skipped, since no model" in snowpr(four.path, "inspect").stdout


CALLS = [
    (("search", {"text": "def half", "path": "src/**/*.py"}), "src/shop/price.py:5:"),
    (("search", {"text": "def half", "path": "lib"}), "No file in base matches lib."),
    (("read", {"path": "a" * 300}), "so long a name"),
    (("search", {"text": "return n"}), "src/shop/alpha.py:2:    return n + 1"),
    (("search", {"text": "def alpha"}), "def alpha(n):\nsrc/shop/alpha.py:2:    return n + 1"),
    (("search", {"text": "def beta"}), "No line in base holds it."),
    (
        ("search", {"text": "def beta", "version": "merged", "path": "./src/"}),
        "src/shop/beta.py:1:def beta(n):",
    ),
    (("search", {"text": "def gamma", "version": "merged"}), "holds it."),
    (("search", {"text": "--open-files-in-pager=sh"}), "holds it."),
    (("search", {"text": "a\0b"}), "one line of text"),
    (
        ("read", {"path": "src/shop/price.py", "start": 5, "lines": 1}),
        "has 6 lines.]\n5\tdef half(n):\n</",
    ),
    (("read", {"path": "."}), "pyproject.toml\nsrc/\ntests/"),
    (("read", {"path": "src/shop", "version": "merged"}), "alpha.py\nbeta.py\nprice.py"),
    (("read", {"path": "src/shop/beta.py"}), "There is no src/shop/beta.py in base."),
    (("read", {"path": "snowpr.toml"}), "There is no snowpr.toml"),
    (("read", {"path": "../shop/snowpr.toml"}), "stays in its files"),
    (("read", {"path": ".git/config"}), "stays in its files"),
    (("read", {"path": ":(glob)**"}), "There is no"),
    (("read", {}), "wrong at path"),
    (("read", '{"path": '), "not one JSON object"),
    (("diff", {"path": "tests/test_beta.py"}), "+    assert beta(0) == 2"),
    (("shell", {"command": "ls"}), "The tools are search, read, diff."),
]


def test_the_tools_read_the_base_and_the_change_and_nothing_else(four, server):
    server.config(four.path, "inspector")
    before = snapshot(four.path)
    steps = [completion(calls=[one for one, _ in CALLS[n : n + 8]]) for n in (0, 8, 16)]
    server.script(*steps, PASS)
    said = inspection(four)
    for (asked, expected), result in zip(CALLS, results_in(server.requests[-1]), strict=True):
        assert expected in result and result.startswith("<data-"), asked
    assert (said.verdict, said.provenance.usage.requests, said.provenance.out_of_budget) == (
        "pass",
        4,
        False,
    )
    assert '{"path": "' in str(server.requests[-1]) and "'{\"path\": '" not in str(
        server.requests[-1]
    )
    assert snapshot(four.path) == before


def test_a_link_is_not_followed_and_long_results_are_cut(four, server, tmp_path):
    write(tmp_path, {"outside": "private"})
    files = {
        "link": Path(tmp_path / "outside"),
        "big.txt": "row of text\n" * 50_000,
        "a.bin": b"\0",
    }
    add_change(four, "zeta", 5, files)
    mine(Benchmark.open(four.path))
    server.config(four.path, "inspector")
    calls = [("read", {"path": one, "version": "merged", "lines": 10**6}) for one in files]
    calls += [("search", {"text": "row", "version": "merged"})] * 6
    server.script(completion(calls=calls), PASS)
    inspection(four, "shop-5")
    link, big, binary, found, *_, ninth = results_in(server.requests[-1])
    assert "private" not in link and "binary" in binary and "Not run" in ninth
    assert len(big) < 12_200 and "Ask for less" in big and "There are more" in found


def test_at_the_last_step_it_must_answer(four, server):
    server.config(four.path, "inspector", more="inspector.steps = 3")
    server.script(until_told)
    said = inspection(four)
    assert said.verdict == "pass" and said.provenance.out_of_budget
    assert ["tools" in one for one in server.requests] == [True, True, True, False]


@pytest.mark.parametrize("limit", ["inspector.tokens = 12000", "context = 4500"])
def test_it_stays_within_the_tokens_and_the_context(four, server, limit):
    def counted(request):
        reply = (
            call("read", path="src/shop/price.py")
            if "tools" in request
            else completion('{"reasons": ["a"], "verdict": "pass"}')
        )
        reply.body["usage"]["prompt_tokens"] = (
            len(text_of(request) + str(request.get("tools"))) // 3
        )
        return reply

    server.config(four.path, "inspector", more=f"inspector.steps = 99\n{limit}")
    server.script(counted)
    source = inspection(four).provenance
    assert source.out_of_budget and 2 < len(server.requests) < 20
    if "tokens" in limit:
        assert 8000 < source.usage.tokens <= 12_000
    else:
        assert len(text_of(server.requests[-1])) <= 4500 * 3 * 3 / 4


def test_prose_in_place_of_a_verdict_is_followed_by_a_question(four, server):
    server.config(four.path, "inspector")
    server.script("It looks fine to me.", {"reasons": [], "verdict": "reject"}, REJECT)
    said = inspection(four)
    assert said.reasons == ("The helper counts calls.",) and not said.provenance.out_of_budget


def test_an_exchange_that_broke_off_resumes_where_it_was(four, server):
    server.config(four.path, "inspector", more="retries = 0")
    server.script(call("read", path="src"), call("read", path="tests"), completion(None))
    assert inspection(four) is None
    server.script(PASS)
    assert inspection(four).provenance.usage.requests == 3 and len(server.requests) == 1


@pytest.mark.parametrize("finish", ["tool_calls", "length"])
def test_long_replies_count_against_the_budget_too(four, server, finish):
    def wordy(request):
        usage = (len(text_of(request) + str(request.get("tools"))) // 3, request["max_tokens"])
        if "tools" in request:
            return completion(calls=[("read", {"path": "."})], finish=finish, usage=usage)
        return completion('{"reasons": ["a"], "verdict": "pass"}', usage=usage)

    server.config(four.path, "inspector", more="inspector.tokens = 20000")
    server.script(wordy)
    source = inspection(four).provenance
    assert source.out_of_budget and source.usage.tokens <= 20_050


@pytest.mark.slow
def test_a_pass_for_lack_of_budget_does_not_overturn_the_judge(four, server):
    server.config(four.path, "judge", "inspector", more="inspector.steps = 1")
    server.script(judged(("sweep", "def beta(n):")), until_told)
    snowpr(four.path, "judge", 2)
    assert "pass (out of budget)" in snowpr(four.path, "inspect", 2).stdout
    assert ask(four.path, "show", 2)["rejected_by"] == "judge"


@pytest.mark.slow
def test_calls_that_the_server_leaves_as_text_give_no_verdict(four, server):
    server.config(four.path, "inspector")
    server.script(lambda request: '<tool_call>{"name": "read"}' if "tools" in request else REJECT)
    assert "parser of tool calls" in snowpr(four.path, "inspect", 2, code=3).stdout


def test_a_build_spends_only_so_much_on_a_harsh_inspector(four, server, monkeypatch):
    monkeypatch.setattr("snowpr.pipeline.build.selection.INSPECTIONS_PER_TASK", 3)
    server.config(four.path, "inspector")
    server.script(REJECT)
    built = build(Benchmark.open(four.path), limit=1)
    assert len(server.requests) == 3 and "passed too few of 3" in built.reports[1].notes[0]
    assert not build(Benchmark.open(four.path), limit=1).tasks and len(server.requests) == 4

import re

import pytest

from snowpr import Benchmark, approve, describe
from snowpr.drafting import writer
from snowpr.pipeline.build import draft
from snowpr.pipeline.build.screening import judge
from snowpr.records.demands import Demands
from snowpr.records.task_parts import Size
from snowpr.review.preview import preview
from tests.llm.server import Raw, judged, text_of
from tests.shop import OLD_CASES, PRICE, SOURCE, TESTS, ask, make_shop, snowpr, statuses, task_of

GOOD = {
    "title": "Halve prices",
    "text": "`half` returns its argument. It should return half of it, rounded down.",
}
LEAKY = GOOD | {"text": "Write `n // 2`, so that test_half passes."}


def drafted(folder):
    benchmark = Benchmark.open(folder)
    draft(benchmark)
    return benchmark.tasks.get("shop-1")


@pytest.mark.slow
def test_it_revises_until_the_text_checks_pass_and_says_who_wrote_it(built, server):
    server.config(built, "judge", "writer")
    server.script(judged() | {"gaps": [{"quote": "def test_half", "missing": "It rounds down."}]})
    judge(Benchmark.open(built), ["shop-1"])
    server.script(LEAKY, GOOD)
    assert ask(built, "draft", "--dry-run")["estimates"][0]["due"] == 1
    [task] = ask(built, "draft")
    first, second = map(text_of, server.requests)
    assert "Halve prices" in first and "+    return n // 2" in first and "+def test_half" in first
    assert "It rounds down." in first and "names the hidden test `test_half`" in second
    assert task["description"] == f"# Halve prices\n\n{GOOD['text']}\n" and task["state"] == "draft"
    assert (task["description_author"], task["description_by"], task["writer"]["drafts"]) == (
        "model",
        "m",
        2,
    )
    assert task["description_provenance"]["usage"]["input_tokens"] == 200
    assert ask(built, "draft") == [] and len(server.requests) == 2
    assert ask(built, "draft", 1)[0]["description"] == task["description"]


@pytest.mark.slow
def test_after_the_last_revision_the_earlier_description_stays(built, server):
    before = ask(built, "show", 1)["description"]
    server.config(built, "writer", more="writer.revisions = 2")
    server.script(LEAKY)
    assert (
        "No draft of the writer passes the text checks for shop-1" in snowpr(built, "draft").stdout
    )
    task = drafted(built)
    assert (task.description.text, task.description.author, task.state) == (
        before,
        "template",
        "draft",
    )
    assert len(server.requests) == 3 and ask(built, "draft") == []
    assert "None of the writer's 3 drafts was used" in snowpr(built, "show", 1).stdout


@pytest.mark.parametrize("reply", [Raw(500, {}), GOOD | {"text": " "}, GOOD | {"text": "\ud800"}])
@pytest.mark.slow
def test_with_no_answer_it_stays_due(built, server, reply):
    server.config(built, "writer", more="retries = 0")
    server.script(reply)
    assert "Not described: shop-1." in snowpr(built, "draft").stdout
    server.script(GOOD)
    assert drafted(built).description.author == "model"


@pytest.mark.parametrize("by", ["person", "model"])
@pytest.mark.slow
def test_a_text_that_was_handed_in_is_never_overwritten(built, server, by):
    server.config(built, "writer")
    snowpr(built, "describe", 1, "--file", "-", "--reviewer", "Dev", "--by", by, input="Mine.")
    [task] = ask(built, "draft", 1)
    assert (task["description"], task["description_author"], task["description_by"]) == (
        "Mine.\n",
        by,
        "Dev",
    )
    assert not server.requests


@pytest.mark.slow
def test_an_approved_text_stays_even_through_a_new_draft(built, server):
    approve(Benchmark.open(built), ["shop-1"])
    server.config(built, "writer")
    snowpr(built, "draft", 1)
    assert ask(built, "check")[0]["state"] == "approved" and not server.requests


@pytest.mark.parametrize(
    ("act", "author", "state"),
    [
        (lambda benchmark: describe(benchmark, "shop-1", "Mine."), "person", "draft"),
        (lambda benchmark: approve(benchmark, ["shop-1"]), "template", "approved"),
    ],
)
def test_what_a_person_does_while_it_writes_is_kept(built, server, act, author, state):
    server.config(built, "writer")
    server.script(lambda request: act(Benchmark.open(built)) and GOOD)
    task = drafted(built)
    assert (task.description.author, task.state) == (author, state) and server.requests


@pytest.mark.slow
def test_the_prose_must_explain_new_names_and_messages_and_signatures_are_added(tmp_path, server):
    source = (
        PRICE
        + '\n\ndef third(n, exact=False):\n    if exact and n % 3:\n        raise ValueError("does not divide evenly")\n    return n // 3\n'
    )
    case = '\n\ndef test_thirds():\n    assert price.third(7) == 2\n    with pytest.raises(ValueError, match="does not divide evenly"):\n        price.third(7, exact=True)\n'
    repo = make_shop(tmp_path, {SOURCE: source, TESTS: OLD_CASES + case})
    server.config(repo.path, "writer")
    whole = 'Add `third`, which rounds down. With `exact` it raises ValueError, "does not divide evenly".'
    server.script(GOOD, GOOD | {"text": "Add `third` with `exact`."}, GOOD | {"text": whole})
    task = task_of(repo)
    _, second, third = (one["messages"][-1]["content"] for one in server.requests)
    assert "`third`" in second and "does not divide evenly" in third
    assert whole in task.description.text and "third(n, exact=False)" in task.description.text
    additions = preview(Benchmark.open(repo.path), task, "## Interface\n\n## Other\n").additions
    assert f"\n- `def third(n, exact=False)`, in `{SOURCE}`\n\n## Other" in additions["third"]
    assert set(statuses(task).values()) == {"pass"}


def test_the_specification_is_a_variant_that_leaves_an_approval_alone(built, server):
    approve(Benchmark.open(built), ["shop-1"])
    server.config(built, "writer", more="writer.specification = true")
    server.script(LEAKY, GOOD)
    task = drafted(built)
    assert "complete specification" in text_of(server.requests[0])
    assert (task.state, task.description.author) == ("approved", "template")
    variant = task.with_variant("specification")
    assert GOOD["text"] in variant.description.text and variant.state == "draft"
    assert drafted(built) == task and len(server.requests) == 2


def test_a_reviewers_specification_is_never_replaced(built, server):
    describe(Benchmark.open(built), "shop-1", "Mine.", variant="specification")
    server.config(built, "writer", more="writer.specification = true")
    server.script(GOOD)
    assert drafted(built).variants["specification"].description.text == "Mine.\n"
    [request] = map(text_of, server.requests)
    assert "70 words should be enough" in request and "complete specification" not in request
    assert re.search(r"tests/test_price.py::test_half: .*assert \d+ == \d+", request)


def test_the_prompt_shows_placeholders_as_text_and_grows_with_the_change(built):
    task = Benchmark.open(built).tasks.get("shop-1")
    demands = Demands(wording=("got \0 of \0",), expected=tuple(f"row {n}" for n in range(99)))
    values = writer.prompt_values(task, demands, "main", 8000)
    assert values.keys() == set(writer.PROMPT_VALUES)
    assert values["wording"] == "`got {…} of {…}`"
    assert values["expected"].endswith("`row 55`\n[And 43 more, which are left out.]")
    large = task.replace(size=Size(added_lines=200))
    assert writer.prompt_values(large, demands, "main", 8000)["words"] == 150

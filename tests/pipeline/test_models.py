"""`build` with every model stage."""

import pytest

from snowpr.sandbox.background import free_port
from tests.llm.server import by_text, judged
from tests.shop import ask, snowpr
from tests.support import write

pytestmark = pytest.mark.slow


def test_the_stages_follow_each_other_and_no_score_enters_a_release(four, server):
    server.config(four.path, "judge", "inspector", "writer", "auditor")
    judgements = {
        "def alpha": judged(hardness=4),
        "def beta": judged(hardness=5),
        "def gamma": judged(("sweep", "def gamma(n):"), hardness=5),
        "def delta": judged(hardness=2),
    }
    inspections = {
        key: {"reasons": ["Seen."], "verdict": one}
        for key, one in (("def beta", "reject"), ("", "pass"))
    }
    stages = {
        "You judge": by_text(judgements),
        "You inspect": by_text(inspections),
        "You write": {
            "title": "Add one",
            "text": "`alpha` should give the number after its argument.",
        },
        "You review": {"findings": []},
    }
    server.script(by_text(stages))
    estimates = ask(four.path, "build", "--limit", 1, "--dry-run")["estimates"]
    assert [one["due"] for one in estimates] == [4, 4, 1, 1] and not server.headers

    built = ask(four.path, "build", "--limit", 1, "--repeats", 2)
    assert built["built"] == ["shop-1"] and built["rejected_by"] == {"judge": 1, "inspector": 1}
    assert [sorted(one["answered"]) for one in built["stages"][1:]] == [
        ["shop-1", "shop-2"],
        ["shop-1"],
        ["shop-1"],
    ]
    task = ask(four.path, "show", 1)
    assert (task["state"], task["description_author"], task["judgement"]["hardness"]) == (
        "draft",
        "model",
        4,
    )
    assert task["audit"] and task["adversary"]

    snowpr(four.path, "approve", 1)
    snowpr(four.path, "release", "create", "v1")
    released = "".join(one.read_text() for one in (four.path / ".snowpr/releases").rglob("*.json"))
    assert "shop-1" in released
    assert not any(score in released for score in ('"hardness": 4', "gradeability", "medium"))

    assert [one["id"] for one in ask(four.path, "draft", 3)] == ["shop-3"]
    assert ask(four.path, "status")["rejected_by"] == {"inspector": 1}


def test_with_the_server_down_it_builds_and_says_what_is_missing(four):
    url = f"http://127.0.0.1:{free_port()}/v1"
    write(four.path, {"snowpr.toml": f'[llm]\nurl = "{url}"\nmodel = "m"\nretries = 0'})
    words = ("build", "--limit", 1, "--repeats", 2, "--no-audit")
    built = ask(four.path, *words)
    assert (built["built"], built["order"], built["states"]["draft"]) == (
        ["shop-4"],
        "heuristic",
        1,
    )
    assert [note.partition(":")[0] for note in built["notes"]] == [
        "Not judged",
        "Not inspected",
        "Not described",
    ]
    assert ask(four.path, *words)["built"] == ["shop-3"]

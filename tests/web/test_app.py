import re
import socket

import pytest

from snowpr import review
from snowpr.pipeline.build.screening import inspect, judge
from snowpr.records.task_parts import Problem
from snowpr.web.diffs import Diffs
from tests.llm.server import judged
from tests.shop import SOURCE, snowpr

OWN = {"Origin": "http://localhost"}


def listed(client, query=""):
    return re.findall(
        r'class="row" href="/token/tasks/([\w-]+)', client.get(f"/token/{query}").text
    )


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/tasks/shop-1", OWN),
        ("/tokén/tasks/shop-1", OWN),
        ("/token/tasks/shop-1", {"Host": "rebound.example", "Origin": "http://rebound.example"}),
        ("/token/tasks/shop-1", {"Host": "localhost.example"}),
        ("/token/tasks/shop-1", {"Origin": "http://localhost:81"}),
        ("/token/tasks/shop-1", {"Origin": "null"}),
    ],
)
def test_a_request_without_the_token_or_from_elsewhere_gets_and_does_nothing(
    client, benchmark, path, headers
):
    form = {"seen": benchmark.tasks.get("shop-1").stamp}
    for reply in (
        client.get(path, headers=headers),
        client.post(f"{path}/do/approve", headers=headers, data=form),
    ):
        assert reply.status_code == 403 and "/token" not in reply.text and "shop" not in reply.text
    assert client.post("/token/tasks/shop-1/do/approve", data=form).status_code == 403
    assert client.post("/token/tasks/shop-1/do/approve", data=form, headers=OWN).status_code == 303


def test_a_tunnel_is_let_in_and_pages_may_load_nothing_from_outside(client):
    reply = client.get("/token/", headers={"Host": "[::1]:9000"})
    assert (
        reply.status_code == 200
        and "default-src 'none'" in reply.headers["Content-Security-Policy"]
    )


def test_the_queue_puts_what_needs_attention_first_and_follows_the_files(client, benchmark):
    assert listed(client) == ["shop-1", "shop-7", "shop-8"]
    review.approve(benchmark, ["shop-1", "shop-8"])
    review.describe(benchmark, "shop-8", "Edited since.")
    review.label(benchmark, "shop-7", area="pay")
    assert listed(client) == ["shop-8", "shop-7"] and listed(client, "?state=approved") == [
        "shop-1"
    ]
    assert listed(client, "?area=pay") == listed(client, "?text=SHOP-7") == ["shop-7"]
    assert listed(client, "?language=go") == listed(client, "?start=100") == []
    benchmark.home.task("shop-7").write_text("{")
    assert "Its record is damaged" in client.get("/token/?state=all").text
    assert "is damaged" in client.get("/token/tasks/shop-7").text


def test_the_page_gives_the_models_reasons_and_a_broken_environment(benchmark, server, client):
    server.config(benchmark.home.root, "judge", "inspector")
    server.script(
        judged(("proxy-tests", "assert price.half(4) == 2")),
        {"reasons": ["It is fair."], "verdict": "pass"},
    )
    for stage in (judge, inspect):
        stage(benchmark.open(benchmark.home.root), ["shop-1"])
    problem = Problem(cause="No Python.", remedy="Install it.", log="exit 127")
    benchmark.tasks.update("shop-1", lambda task: task.replace(problem=problem))
    text = client.get("/token/tasks/shop-1").text
    assert all(
        phrase in text
        for phrase in ("Hardness 3/5", "proxy-tests", "It is fair.", "No Python.", "exit 127")
    )


@pytest.mark.parametrize(
    ("place", "form", "code", "message"),
    [
        ("shop-1/do/describe", {"text": " "}, 400, "is empty"),
        ("shop-1/do/describe", {"text": "My words.", "copy": "", "name": "main"}, 400, "My words."),
        ("shop-1/do/describe", {"text": "x" * 4_000_000}, 413, "exceeds"),
        ("shop-1/do/set_aside", {"case": "99", "reason": "No."}, 400, "No case is ticked"),
        ("shop-1/do/approve?variant=other", {}, 400, "no variant"),
        ("shop-1/do/reject", {}, 400, "Back to the queue"),
        ("shop-1/do/other", {}, 404, "not found"),
        ("shop-99/do/approve", {}, 400, "There is no task"),
    ],
)
def test_a_wrong_form_is_explained(client, benchmark, place, form, code, message):
    form = {"seen": benchmark.tasks.get("shop-1").stamp, **form}
    reply = client.post(f"/token/tasks/{place}", data=form, headers=OWN)
    assert (
        reply.status_code == code
        and message in reply.text
        and not benchmark.tasks.get("shop-1").log
    )


def test_diffs_number_and_highlight_rightly_and_put_off_what_is_long(benchmark):
    store, trees = benchmark.store, benchmark.tasks.get("shop-1").trees
    old = 'def f():\r\n    """\r\n' + "    if\r\n" * 9 + '    """\r\n    return 1\r\n'
    files = {
        SOURCE: old.replace("return 1", "return 2 # \u202e").encode(),
        "z.txt": b"row\n" * 900,
        "zz.bin": b"\0",
    }
    base = store.with_files(trees.base, {SOURCE: old.encode()})
    trees, diffs = (
        trees.replace(base=base, solution=store.with_files(base, files)),
        Diffs(benchmark),
    )
    code, long, last = diffs.excerpts(trees)["fix"]
    assert [(line.kind, line.number) for line in code.lines[-3:]] == [
        ("same", 12),
        ("removed", 13),
        ("added", 13),
    ]
    assert (
        code.lines[1].html == '<span class="s">    if</span>'
        and "&lt;U+202E&gt;" in code.lines[-1].html
    )
    assert '<span class="k">return</span>' in code.lines[-2].html
    assert long.has_more and last.has_more and len(diffs.whole_file(trees, "fix", 1).lines) == 901
    assert (
        diffs.whole_file(trees, "fix", 2).note == "Binary"
        and diffs.whole_file(trees, "fix", 3) is None
    )


def test_a_port_that_is_taken_is_named(built):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert (
            "already in use"
            in snowpr(built, "review", "--port", taken.getsockname()[1], code=2).stderr
        )


def test_a_text_for_a_variant_that_is_gone_is_not_offered_to_the_main_one(client, benchmark):
    review.describe(benchmark, "shop-1", "Halve.", variant="brief")
    form = {"seen": benchmark.tasks.get("shop-1").stamp, "text": "Mine."}
    review.remove_variant(benchmark, "shop-1", "brief")
    reply = client.post("/token/tasks/shop-1/do/describe?variant=brief", data=form, headers=OWN)
    assert reply.status_code == 409 and 'id="name" value="brief"' in reply.text
    form |= {"seen": benchmark.tasks.get("shop-1").stamp, "name": "brief"}
    client.post("/token/tasks/shop-1/do/describe", data=form, headers=OWN)
    assert [
        version.description.text == "Mine.\n"
        for version in benchmark.tasks.get("shop-1").all_variants
    ] == [False, True]
    assert client.get(f"/token/tasks/{'é' * 150}").status_code == 400

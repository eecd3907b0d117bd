import time
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from snowpr.benchmark import Benchmark
from snowpr.config import ForgeSettings
from snowpr.errors import InputError
from snowpr.forges import ForgeContext
from snowpr.forges import github as client
from snowpr.mining import mine
from tests.forges.server import FakeGitHub
from tests.mining.helpers import feature
from tests.shop import ask, make_shop, snowpr
from tests.support import write

TOKEN = "made-up-token-for-tests"


@pytest.fixture(autouse=True)
def _tokens(monkeypatch):
    for name in ("GH_TOKEN", "GITHUB_TOKEN", "GITHUB_JWT_TOKEN", "GITHUB_ENTERPRISE_TOKEN"):
        monkeypatch.setenv(name, f"value-of-{name}")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", TOKEN)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def waits(monkeypatch):
    found = []
    monkeypatch.setattr(client, "time", SimpleNamespace(time=time.time, sleep=found.append))
    return found


@pytest.fixture
def server():
    with FakeGitHub() as server:
        yield server
        server.shutdown()


def address_of(remote):
    return client.address(ForgeContext(ForgeSettings(), "[github]", remote, Path(), print))


def connect(repo, server):
    write(repo.path, {"snowpr.toml": f'[github]\nurl = "{server.url}"\nrepository = "acme/shop"'})
    (repo.path / ".git/info/exclude").write_text("snowpr.toml\n")


@pytest.fixture
def repo(repo, server):
    connect(repo, server)
    repo.commit("Start", {"src/a.py": "A = 0\n"})
    return repo


def fetch(repo):
    return mine(Benchmark.open(repo.path), github=True)


def test_nothing_is_asked_unless_the_user_wants_it(repo, server):
    repo.commit("Tax (#1)", feature("tax"))
    assert len(mine(Benchmark.open(repo.path)).candidates) == 1
    assert server.requests == []


def test_text_labels_and_linked_issues(repo, server):
    body = "Charges tax.\r\n\r\nFixes #7, closes #8, fixes #9 and fixes other/repo#6. Like #5."
    server.add(1, repo.commit("wip (#1)", feature("tax")), "Add tax", body, ["billing"])
    server.add(2, "f" * 40, "Never merged", merged=False)
    server.issues = {n: {"title": f"Issue {n}", "body": None} for n in (5, 6)}
    server.issues[7] = {"title": "No tax", "body": "Totals are too low."}
    server.issues[8] = {"title": "A PR", "body": "", "pull_request": {}}
    [change] = fetch(repo).changes
    origin = change.origin
    assert (origin.title, origin.labels) == ("Add tax", ("billing",))
    assert origin.text.startswith("Charges tax.\n\nFixes")
    assert [(one.number, one.text) for one in origin.issues] == [(7, "Totals are too low.")]
    assert mine(Benchmark.open(repo.path)).changes == [change]


@pytest.mark.slow
def test_the_text_reaches_the_description_of_a_task_that_was_built_before(tmp_path, server):
    repo = make_shop(tmp_path)
    connect(repo, server)
    server.add(1, repo.git("rev-parse", "HEAD"), "Halve", "Odd prices round down. Fixes #7")
    server.issues[7] = {"title": "Halves are whole", "body": "Half of 4 gives 4."}
    snowpr(repo.path, "build")
    snowpr(repo.path, "build", "--github")
    description = ask(repo.path, "show", 1)["description"]
    assert "Odd prices round down." in description and "Half of 4 gives 4." in description
    assert "#7" not in description


@pytest.mark.parametrize("mined_before", [False, True])
@pytest.mark.slow
def test_a_rebase_merge_is_one_change(repo, server, mined_before):
    base = repo.commit("Tidy", {"src/a.py": "A = 1\n"})
    source, test = feature("tax").items()
    repo.commit("Add tax\n\nHow it works.", dict([source]))
    last = repo.commit("Test tax", dict([test]))
    server.add(3, last, "Tax", subjects=["Add tax\n\nHow it works.", "Emptied", "Test tax"])
    if mined_before:
        assert mine(Benchmark.open(repo.path)).candidates == []
    [change] = fetch(repo).candidates
    assert (change.origin.pr, change.origin.base, change.origin.commit) == (3, base, last)
    assert ask(repo.path, "show", 3)["id"] == change.id
    dropped = ask(repo.path, "status")["dropped"]
    assert dropped == {"no-tests": 1} | ({"part-of-pr": 1} if mined_before else {})
    assert mine(Benchmark.open(repo.path)).candidates == [change]


def test_a_squash_with_no_number_takes_no_neighbour(repo, server):
    base = repo.commit("Tidy", {"src/a.py": "A = 1\n"})
    server.add(3, repo.commit("Add tax", feature("tax")), "Tax", subjects=["Tidy", "More"])
    [change] = fetch(repo).candidates
    assert (change.id, change.origin.base) == ("shop-3", base)


def busy_history(repo, server):
    server.add(1, repo.commit("wip (#1)", feature("tax")), "Add tax")
    for number in range(2, 252):
        server.add(number, f"{number:040x}")


def pages(server):
    asked = [int(one.query["page"]) for one in server.requests if one.path.endswith("/pulls")]
    server.requests.clear()
    return asked


@pytest.mark.slow
def test_paging_and_asking_only_for_what_is_new(repo, server):
    busy_history(repo, server)
    assert fetch(repo).changes[0].origin.title == "Add tax"
    assert pages(server) == [1, 2, 3]
    server.add(300, repo.commit("wip (#300)", feature("fee")), "Add fee")
    assert [one.origin.title for one in fetch(repo).changes] == ["Add fee", "Add tax"]
    assert pages(server) == [1]


def test_paging_stops_at_the_start_of_the_window(repo, server):
    server.clock = datetime(2020, 1, 1, tzinfo=UTC)
    busy_history(repo, server)
    fetch(repo)
    assert pages(server) == [1]


@pytest.mark.slow
def test_after_a_failure_git_still_stands_and_the_next_run_resumes(repo, server, waits):
    busy_history(repo, server)
    server.faults = {number: (502, {}, b"Bad gateway") for number in range(3, 8)}
    mined = fetch(repo)
    assert [one.origin.title for one in mined.candidates] == ["wip"]
    assert "502" in mined.notes[0] and waits == [1, 2, 4, 8]
    server.faults = {}
    pages(server)
    assert fetch(repo).candidates[0].origin.title == "Add tax"
    assert pages(server) == [1, 2, 3]


@pytest.mark.parametrize(
    ("status", "headers", "message", "seconds"),
    [
        (429, {"retry-after": 7}, "", 7),
        (403, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 300}, "", 300),
        (403, {}, "You have exceeded a secondary rate limit.", 60),
    ],
)
def test_rate_limits_are_waited_out(repo, server, waits, status, headers, message, seconds):
    server.add(1, repo.commit("wip (#1)", feature("tax")), "Add tax")
    if "x-ratelimit-reset" in headers:
        headers = headers | {"x-ratelimit-reset": int(time.time()) + seconds}
    server.faults = {1: (status, headers, {"message": message})}
    mined = fetch(repo)
    assert (mined.changes[0].origin.title, mined.notes) == ("Add tax", [])
    assert waits == [pytest.approx(seconds, rel=0.2)]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ((401, {}, {"message": f"Bad credentials: {TOKEN}"}), "GH_ENTERPRISE_TOKEN"),
        ((200, {"Content-Type": "text/html"}, b"<h1>Log in</h1>"), "does not answer as"),
        ((200, {}, b"{"), "no usable reply"),
        ((200, {}, [{"number": 1}]), "does not answer as"),
    ],
)
@pytest.mark.slow
def test_a_bad_reply_is_one_note_without_the_token(repo, server, fault, cause):
    repo.commit("Tax (#1)", feature("tax"))
    server.faults = {1: fault}
    done = snowpr(repo.path, "mine", "--github")
    assert cause in done.stdout and TOKEN not in done.stdout + done.stderr
    assert ask(repo.path, "status")["candidates"] == 1


def test_the_token_goes_to_its_own_host_and_nowhere_else(repo, server):
    server.add(1, repo.commit("Tax (#1)", feature("tax")), "Tax", "Fixes #7")
    with FakeGitHub() as other:
        other.issues[7] = {"title": "Moved", "body": ""}
        server.faults = {2: (301, {"Location": f"{other.url}/api/v3/repos/acme/shop/issues/7"}, {})}
        fetch(repo)
        other.shutdown()
    for request in server.requests:
        assert request.headers.get_all("Authorization") == [f"Bearer {TOKEN}"]
        assert request.headers["X-GitHub-Api-Version"] == "2022-11-28"
    assert [request.headers["Authorization"] for request in other.requests] == [None]
    files = (path for path in (repo.path / ".snowpr").rglob("*") if path.is_file())
    assert not any(TOKEN.encode() in path.read_bytes() for path in files)


def test_the_public_token_never_stands_in_for_an_enterprise_one(repo, server, monkeypatch):
    monkeypatch.delenv("GH_ENTERPRISE_TOKEN")
    monkeypatch.delenv("GITHUB_ENTERPRISE_TOKEN")
    repo.commit("Tax (#1)", feature("tax"))
    fetch(repo)
    assert [request.headers["Authorization"] for request in server.requests] == [None]


@pytest.mark.parametrize(
    "remote",
    [
        "git@github.com:acme/shop.git",
        "https://me:secret@github.com/acme/shop",
        "ssh://git@github.com:22/acme/shop.git/",
    ],
)
def test_the_repository_comes_from_the_remote(remote):
    place = address_of(remote)
    assert (place.url, place.repository, place.variable) == (client.PUBLIC, "acme/shop", "GH_TOKEN")
    assert place.token not in repr(place)


@pytest.mark.parametrize("remote", ["git@git.example.com:acme/shop.git", "/srv/shop", ""])
def test_a_server_is_never_guessed(remote):
    with pytest.raises(InputError, match=r"\[github\]"):
        address_of(remote)


def test_prs_that_only_github_knows_behind_a_merge(repo, server):
    repo.git("checkout", "-b", "next")
    for number, name in enumerate("bc", start=1):
        server.add(number, repo.commit(name, feature(name)), name)
    repo.git("checkout", "main")
    server.add(3, repo.merge("next", "Catch up (#3)"), "Catch up")
    assert [change.origin.pr for change in fetch(repo).changes] == [2, 1]


def test_issues_come_last_and_only_for_candidates(repo, server):
    source, test = feature("tax").items()
    repo.commit("Add tax", dict([source]))
    server.add(
        1, repo.commit("Test", dict([test])), "Tax", "Fixes #7", subjects=["Add tax", "Test"]
    )
    server.add(2, repo.commit("Docs (#2)", {"README.md": ""}), "Docs", "Fixes #8")
    server.faults = {3: (403, {}, {"message": "Resource not accessible"})}
    found = fetch(repo)
    assert ([one.origin.pr for one in found.candidates], len(found.notes)) == ([1], 1)
    assert [one.path[-8:] for one in server.requests[2:]] == ["issues/7"]


def test_the_forge_table_names_a_forge_that_is_always_asked(repo, server):
    table = f'[forge]\nurl = "{server.url}"\nrepository = "acme/shop"\n'
    server.add(5, repo.commit("wip", feature("tax")), "Add tax")
    write(repo.path, {"snowpr.toml": table})
    with pytest.raises(InputError, match="needs the forge's `name`"):
        Benchmark.open(repo.path)
    write(repo.path, {"snowpr.toml": f'{table}name = "gitub"'})
    with pytest.raises(InputError, match=r"no forge named 'gitub'.*Did you mean github"):
        mine(Benchmark.open(repo.path))
    write(repo.path, {"snowpr.toml": f'{table}name = "github"'})
    [change] = mine(Benchmark.open(repo.path)).changes
    assert (change.origin.pr, change.origin.title) == (5, "Add tax")

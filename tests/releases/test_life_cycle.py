"""From one version to the next, and from one machine to another."""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest

import snowpr as api
from snowpr.benchmark.frozen import ReleaseSettings
from snowpr.config import Config
from snowpr.errors import InputError
from snowpr.releases.changes import diff_releases
from snowpr.releases.create import left_out
from snowpr.releases.schemas import schemas
from snowpr.review import label
from snowpr.statistics import detectable_gap
from tests.shop import CHANGE, FIX, START, ask, make_shop, share, snowpr, task_of, with_cases
from tests.support import Repo, snapshot, write

SCHEMAS = Path(__file__).parents[2] / "releases"


@pytest.fixture
def benchmark(built):
    """With the approved tasks shop-1, shop-7 and shop-8, and the draft shop-9."""
    found = api.Benchmark.open(built)
    for key in ("shop-7", "shop-8", "shop-9"):
        found.tasks.put(key, lambda _, key=key: found.tasks.get("shop-1").replace(id=key))
    api.approve(found, ["shop-1", "shop-7"], "Ada")
    api.approve(found, ["shop-8"], "a bot", "model")
    return found


@pytest.mark.slow
def test_the_manifest_and_the_datasheet_say_what_is_in_it(benchmark):
    label(benchmark, "shop-1", area="pay | <b>", difficulty="hard")
    api.describe(benchmark, "shop-1", "Halve it.", variant="brief")
    api.describe(benchmark, "shop-1", "Nobody approved this.", variant="loose")
    api.approve(benchmark, ["shop-1"], "Bo", variant="brief")
    made = ask(benchmark.home.root, "release", "create", "v1", "--notes", "The first.")
    assert left_out([benchmark]) == ["Left out, as not approved: shop-1 (loose: draft)."]
    sheet, root = made["datasheet"], Path(made["path"])
    assert (made["notes"], made["reviewers"]) == ("The first.", ["Ada", "Bo", "a bot"])
    assert (sheet["tasks"], sheet["variants"], sheet["reviewed_by"]) == (
        3,
        1,
        {"person": 2, "model": 1},
    )
    assert sheet["by_difficulty"] == {"unrated": 2, "hard": 1} and sheet["by_language"] == {
        "python": 3
    }
    assert sheet["by_area"]["pay | <b>"] == 1 and sheet["detectable_gap"] is None
    assert sheet["fix_lines"] == {"least": 2, "median": 2, "most": 2, "total": 6}
    assert (sheet["new_cases"]["total"], sheet["regression_cases"]["total"]) == (3, 30)
    text = (root / "DATASHEET.md").read_text()
    assert "| pay &#124; &#60;b&#62; | 1 |" in text and "too few tasks" in text
    assert "Nobody approved" not in (root / "tasks/shop-1.json").read_text()
    assert len([*root.glob("objects/pack/*.pack")]) == 1
    for pattern, name in (
        ("manifest.json", "manifest"),
        ("tasks/*", "task"),
        ("settings/*", "settings"),
    ):
        schema = json.loads((SCHEMAS / f"{name}.schema.json").read_text())
        fields = json.loads(next(root.glob(pattern)).read_text())
        jsonschema.validate(fields, schema)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(fields | {"other": 1}, schema)


def test_the_schemas_are_those_of_the_records():
    assert {one.name: one.read_text() for one in SCHEMAS.glob("*.schema.json")} == schemas(), (
        "make schemas"
    )


def test_the_detectable_gap_shrinks_with_the_tasks():
    assert [round(detectable_gap(n), 2) for n in (20, 65, 200)] == [0.23, 0.12, 0.07]
    assert detectable_gap(1) is None


@pytest.mark.slow
def test_a_new_version_says_what_was_added_repaired_and_retired(benchmark):
    folder = benchmark.home.root
    api.create_release(benchmark, "v1")
    before = snapshot(benchmark.home.release("v1").root, without="")
    api.describe(benchmark, "shop-7", "Make `half` halve.")
    api.reject(benchmark, "shop-8", "No agent solves it.")
    api.approve(benchmark, ["shop-7", "shop-9"])
    assert "shop-8: No agent solves it." in snowpr(folder, "release", "create", "v2").stdout
    assert ask(folder, "release", "diff", "v1", "v2") == {
        "added": ["shop-9"],
        "repaired": ["shop-7"],
        "retired": [{"id": "shop-8", "reason": "No agent solves it."}],
        "unchanged": ["shop-1"],
        "hardened": [],
        "unselected": [],
    }
    api.describe(benchmark, "shop-1", "Edited, and not approved again.")
    third = api.create_release(benchmark, "a-third")
    assert third.previous == "v2" and "its state is `draft`" in third.changes.retired[0].reason
    assert diff_releases(benchmark, "v1", "a-third").retired[1].reason == "No agent solves it."
    assert api.create_release(benchmark, "v1.1", previous="v1").changes.added == ("shop-9",)
    assert snapshot(benchmark.home.release("v1").root, without="") == before


def test_two_repositories_of_one_name_are_refused(benchmark, tmp_path):
    twin = api.Benchmark.open(shutil.copytree(benchmark.home.root, tmp_path / "other/shop"))
    with pytest.raises(InputError, match="both named shop"):
        api.create_release(benchmark, "v1", others=[twin])


def test_a_release_brings_its_services_and_flags_and_no_secret():
    service = {"start": ["theirs"], "ready": ["true"]}
    flags = ["--config=ci", "--remote_header=key=secret"]
    frozen = ReleaseSettings.of(
        Config(
            services={"db": service},
            bazel={"flags": flags},
            sandbox={"kind": "container", "image": "x"},
        )
    )
    local = Config(
        services={"db": service | {"start": ["ours"]}},
        bazel={"flags": ["--jobs=2", "--remote_cache=c"]},
    )
    here, beside = frozen.under(local, False), frozen.under(local, True)
    assert (here.services["db"].start, beside.services["db"].start) == (("ours",), ("theirs",))
    assert here.bazel.flags == ("--config=ci", "--jobs=2", "--remote_cache=c")
    assert beside.bazel.flags == ("--config=ci", "--remote_cache=c") and here.sandbox.image == "x"
    assert ReleaseSettings.of(Config()).under(here, True).sandbox == Config().sandbox


def test_a_config_that_the_tasks_were_not_checked_under_is_not_frozen(benchmark):
    write(benchmark.home.root, {"snowpr.toml": '[services.db]\nstart = ["a"]\nready = ["b"]'})
    assert (
        "was checked under other"
        in snowpr(benchmark.home.root, "release", "create", "v1", code=2).stderr
    )


def test_a_damaged_release_does_not_hold_up_the_others(benchmark):
    for version in ("v1", "v2"):
        api.create_release(benchmark, version)
    benchmark.home.release("v1").manifest.write_text("{")
    with pytest.raises(InputError, match="name the one that you mean"):
        api.create_release(benchmark, "v3")
    api.create_release(benchmark, "v3", previous="v2")
    assert "The manifest of v1 is damaged" in snowpr(benchmark.home.root, "release", "list").stdout
    assert len(diff_releases(benchmark, "v2", "v3").unchanged) == 3


def test_a_trial_is_not_graded_by_another_release_in_the_same_place(benchmark, tmp_path):
    api.create_release(benchmark, "v1")
    copy = shutil.copytree(benchmark.home.release("v1").root, tmp_path / "copy")
    api.start_trial(benchmark, "shop-1", tmp_path / "trial", str(copy))
    api.describe(benchmark, "shop-1", "Other words.")
    api.approve(benchmark, ["shop-1"])
    api.create_release(benchmark, "v2")
    shutil.rmtree(copy)
    shutil.copytree(benchmark.home.release("v2").root, copy)
    with pytest.raises(InputError, match="holds another revision"):
        api.grade_trial(tmp_path / "trial")


@pytest.mark.slow
def test_a_copy_with_two_repositories_works_where_there_is_neither(built, tmp_path):
    other = Repo(tmp_path / "store", "--object-format=sha256")
    other.commit("Start", START)
    other.pr("Halve prices (#1)", CHANGE)
    task_of(other)
    snowpr(other.path, "approve", 1)
    snowpr(built, "approve", 1)
    snowpr(built, "describe", 1, "--variant", "brief", "--file", "-", input="Just halve it.")
    snowpr(built, "approve", 1, "--variant", "brief")
    made = ask(built, "release", "create", "v1", "--with", other.path)
    assert made["datasheet"]["by_repository"] == {"shop": 1, "store": 1}
    away = shutil.copytree(made["path"], tmp_path / "away/copy").parent
    for folder in (built, other.path):
        shutil.rmtree(folder)

    for key, variant, files, code in (("store-1", "main", FIX, 0), ("shop-1", "brief", {}, 1)):
        started = ask(away, "start", key, key, "--release", "copy", "--variant", variant)
        assert ("Just halve it." in Path(started["instruction"]).read_text()) == (
            variant == "brief"
        )
        write(Path(started["workspace"]), files)
        snowpr(tmp_path, "grade", away / key, code=code)
    assert ask(away, "release", "revalidate", "copy", "--repeats", 2)["sound"] == [
        "shop-1",
        "store-1",
    ]
    assert ask(away / "copy", "release", "verify", ".")["ok"]
    assert sorted(one.name for one in away.iterdir()) == ["copy", "shop-1", "store-1"]


@pytest.mark.slow
def test_rot_is_found_and_repaired_in_a_new_version(tmp_path):
    case = f"def test_today():\n    assert not __import__('os').listdir('{tmp_path}/world')\n"
    repo = share(make_shop(tmp_path, with_cases(case)), tmp_path / "world")
    task_of(repo)
    snowpr(repo.path, "approve", 1)
    snowpr(repo.path, "release", "create", "v1")
    write(tmp_path, {"results.csv": "task,passed\nshop-1,no\nshop-1,error\nshop-1,no"})
    words = ("release", "revalidate", "--repeats", 2)
    sound = ask(repo.path, *words, "--trials", tmp_path / "results.csv")
    assert sound["sound"] == sound["unsolved"] == ["shop-1"] and sound["tasks"][0]["trials"] == 2

    old = api.start_trial(
        api.Benchmark.open(repo.path), "shop-1", tmp_path / "trial", "v1"
    ).folder.root
    api.grade_trial(old)
    write(tmp_path, {"world/tomorrow": ""})
    said = snowpr(repo.path, *words, code=1).stdout
    assert (
        "shop-1: rotten" in said and "fix-passes" in said and "test_today (fails-with-fix)" in said
    )
    assert "No task is approved" in snowpr(repo.path, "release", "create", "v2", code=2).stderr
    assert task_of(repo).state == "draft"
    snowpr(repo.path, "approve", 1)
    assert ask(repo.path, "release", "create", "v2")["changes"]["repaired"] == ["shop-1"]
    last = ask(repo.path, *words, "--trials", old)
    assert (last["sound"], last["unsolved"]) == (["shop-1"], [])
    assert ask(repo.path, "release", "verify", "v1")["ok"]

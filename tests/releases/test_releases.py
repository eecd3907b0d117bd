import shutil

import pytest

import snowpr
from snowpr.errors import GateError, InputError
from tests.shop import FIX, FIXED, OLD_CASES, ids, make_shop, task_of
from tests.support import git, write


@pytest.fixture
def benchmark(built):
    return snowpr.Benchmark.open(built)


def release(benchmark):
    snowpr.approve(benchmark, ["shop-1"], reviewer="Test", by="model")
    snowpr.create_release(benchmark, "v1")
    return benchmark.home.release("v1").root


def test_only_approved_tasks_are_released_and_an_edit_voids_the_approval(benchmark):
    snowpr.approve(benchmark, ["1"])
    assert snowpr.describe(benchmark, "shop-1", "Other words.").state == "draft"
    with pytest.raises(InputError, match="No task is approved"):
        snowpr.create_release(benchmark, "v1")
    assert not benchmark.home.releases.exists()


def test_an_unchecked_task_cannot_be_approved(benchmark):
    benchmark.tasks.update("shop-1", lambda task: task.replace(checked=None))
    with pytest.raises(GateError, match="has not been checked"):
        snowpr.approve(benchmark, ["shop-1"])


@pytest.mark.parametrize(
    ("version", "message"), [("v1", "never rewritten"), ("../v2", "cannot name")]
)
def test_versions(benchmark, version, message):
    release(benchmark)
    with pytest.raises(InputError, match=message):
        snowpr.create_release(benchmark, version)
    assert snowpr.verify_release(benchmark, "v1") == []


@pytest.mark.parametrize("pattern", ["tasks/*.json", "objects/pack/*.pack", "manifest.json"])
def test_verify_finds_a_changed_or_missing_file(benchmark, pattern):
    [path] = release(benchmark).glob(pattern)
    content = path.read_bytes()
    path.unlink()
    [fault] = snowpr.verify_release(benchmark, "v1")
    assert f"{path.name} is missing" in fault
    path.write_bytes(content.replace(b"shop-1", b"shop-9").replace(b"PACK", b"KCAP"))
    [fault] = snowpr.verify_release(benchmark, "v1")
    assert f"{path.name} was changed" in fault


def test_verify_finds_an_extra_file(benchmark):
    write(release(benchmark), {"tasks/extra.json": "{}"})
    assert snowpr.verify_release(benchmark, "v1") == [
        "tasks/extra.json does not belong to the release."
    ]


def test_a_changed_task_is_never_used(benchmark, tmp_path):
    path = release(benchmark) / "tasks/shop-1.json"
    path.write_text(path.read_text().replace("test_half", "test_other"))
    with pytest.raises(InputError, match="not what was released"):
        snowpr.start_trial(benchmark, "shop-1", tmp_path / "trial", "v1")


@pytest.mark.slow
def test_a_release_works_without_the_repository_and_keeps_ids_byte_for_byte(tmp_path):
    odd = ["a b", "q\"uo'te", "x::y", "z]", "trailing ", "naïve 日本"]
    cases = f"@pytest.mark.parametrize('x', {odd!r})\ndef test_é(x): assert price.half(2) == 1\n"
    settings = (
        "[pytest]\ndisable_test_id_escaping_and_forfeit_all_rights_to_community_support = true"
    )
    repo = make_shop(
        tmp_path, FIX | {"tests/test_price.py": OLD_CASES + cases}, {"pytest.ini": settings}
    )
    expected = [f"tests/test_price.py::test_é[{text}]" for text in odd]
    assert ids(task_of(repo).cases.new) == expected
    elsewhere = tmp_path / "elsewhere"
    shutil.copytree(release(snowpr.Benchmark.open(repo.path)), elsewhere / ".snowpr/releases/v1")
    write(elsewhere, {"snowpr.toml": 'repo = "../shop"'})
    shutil.rmtree(repo.path)

    benchmark = snowpr.Benchmark.open(elsewhere)
    assert snowpr.verify_release(benchmark, "v1") == []
    place = snowpr.start_trial(benchmark, "shop-1", tmp_path / "trial", "v1").folder
    write(place.workspace, FIX)
    grade = snowpr.grade_trial(place.root)
    assert grade.verdict == "pass"
    assert [case.id for case in grade.cases if case.kind == "new"] == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [["--bare"], ["--filter=blob:none", "--no-checkout"]], ids=["bare", "blobless"]
)
def test_from_any_clone_to_a_grade(tmp_path, options):
    repo = make_shop(tmp_path)
    repo.git("config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", *options, repo.path.as_uri(), "copy/shop")
    benchmark = snowpr.Benchmark.open(tmp_path / "copy/shop")
    snowpr.build(benchmark, repeats=2)
    release(benchmark)
    place = snowpr.start_trial(benchmark, "shop-1", tmp_path / "trial", "v1").folder
    write(place.workspace, {"src/shop/price.py": FIXED})
    assert snowpr.grade_trial(place.root).verdict == "pass"

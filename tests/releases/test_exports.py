import json
import os
import shutil
import subprocess
import tomllib
import uuid
import zipfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from snowpr import Benchmark, approve, create_release
from snowpr.errors import InputError
from snowpr.records.task import Task
from snowpr.releases import harbor
from snowpr.releases.export import export_release
from tests.projects import need_tool
from tests.releases.clients import awkward_release, client
from tests.shop import HALF, ask, snowpr, task_of
from tests.support import git, need, snapshot, write

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("exports")]

IMAGE = "localhost/snowpr-tests"
# An engine's own defaults can be more than this process is allowed to give.
LIMITS = ("--ulimit=nofile=1024:1024", "--ulimit=nproc=4096:4096")
CERTIFICATES = "/snowpr-certificates.pem"

LOAD_SWEBENCH = """
import json, sys
from swebench.harness.utils import load_swebench_dataset, make_test_spec
[one] = load_swebench_dataset(sys.argv[1])
spec = make_test_spec(one)
print(json.dumps([one, spec.FAIL_TO_PASS, spec.PASS_TO_PASS]))
"""
LOAD_HARBOR = """
import json, sys
from harbor.models.task.task import Task
from harbor.models.task.verifier_mode import resolve_verifier_environment_definition
task = Task(sys.argv[1])
verifier = resolve_verifier_environment_definition(task.config, task.paths)
print(json.dumps([task.name, task.instruction, verifier.directory.name, verifier.config.network_mode]))
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return awkward_release(tmp_path_factory.mktemp("exports"))


@pytest.fixture(scope="module")
def task(shop):
    out = shop.path.with_name("harbor")
    options = ("--out", out, "--base-image", IMAGE, "--variant", "brief")
    done = ask(shop.path, "release", "export", "v1", "--format", "harbor", *options)
    assert (done["tasks"], done["path"]) == (["shop-1"], str(out))
    return out / "shop-1"


def export(shop, form, out, **options):
    return export_release(Benchmark.open(shop.path), "v1", form, out, **options)


def test_swebench_loads_an_instance_whose_patches_give_the_merged_tree(shop, tmp_path):
    # From a copy, outside any repository.
    shutil.copytree(shop.path / ".snowpr/releases/v1", tmp_path / "copy")
    said = snowpr(tmp_path, "release", "export", "copy", "--format", "swebench", "--out", "a.jsonl")
    assert "Next: `snowpr grade --predictions FILE --release copy`" in said.stdout
    one, new, regression = client("python", "-c", LOAD_SWEBENCH, tmp_path / "a.jsonl")
    assert (one["instance_id"], new, len(regression)) == ("shop-1", [HALF], 10)
    assert "+    return n // 2\n" in one["patch"] and "tests/" not in one["patch"]

    git(tmp_path, "clone", shop.path, clone := tmp_path / "clone")
    git(clone, "checkout", one["base_commit"])
    for key in ("patch", "test_patch"):
        (tmp_path / key).write_bytes(one[key].encode())
        git(clone, "apply", tmp_path / key)
    git(clone, "add", "--all")
    assert git(clone, "write-tree") == shop.git("rev-parse", "HEAD^{tree}")

    gold = {"instance_id": "shop-1", "model_name_or_path": "gold", "model_patch": one["patch"]}
    write(tmp_path, {"gold.jsonl": json.dumps(gold)})
    [grade] = ask(tmp_path, "grade", "--predictions", "gold.jsonl", "--release", "copy")
    solution = Benchmark.open(shop.path).tasks.get("shop-1").trees.solution
    assert (grade["verdict"], grade["submission"]) == ("pass", solution)


@pytest.mark.parametrize("form", ["swebench", "harbor"])
@pytest.mark.parametrize("out", ["mine", "mine/notes.txt", "mine/notes.txt/below", "link"])
def test_an_export_replaces_nothing(shop, tmp_path, form, out):
    write(tmp_path, {"mine/notes.txt": "Mine.", "link": Path("mine")})
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match=r"replaces nothing|is a file"):
        export(shop, form, tmp_path / out)
    assert snapshot(tmp_path) == before


def test_a_stopped_export_leaves_nothing(shop, tmp_path, monkeypatch):
    def stop(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(harbor, "write_release", stop)
    with pytest.raises(KeyboardInterrupt):
        export(shop, "harbor", tmp_path / "out")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("form", "options", "message"),
    [
        ("swebench", {"variant": "long"}, "no approved variant 'long', only: main, brief"),
        ("swebench", {"base_image": IMAGE}, "Leave out --base-image"),
        ("harbor", {"base_image": "a\nRUN b"}, "cannot name an image"),
    ],
)
def test_wrong_options(shop, tmp_path, form, options, message):
    with pytest.raises(InputError, match=message):
        export(shop, form, tmp_path / "out", **options)
    assert not any(tmp_path.iterdir())


def test_a_release_is_neither_written_to_nor_exported_when_damaged(shop, tmp_path):
    copy = shutil.copytree(shop.path / ".snowpr/releases/v1", tmp_path / "copy")
    benchmark = Benchmark.open(shop.path)
    with pytest.raises(InputError, match="is in the release"):
        export_release(benchmark, str(copy), "swebench", copy / "a.jsonl")
    next(copy.glob("objects/pack/*.pack")).unlink()
    with pytest.raises(InputError, match="is damaged"):
        export_release(benchmark, str(copy), "swebench", tmp_path / "a.jsonl")


def test_the_exported_grader_has_the_teams_overrides(shop, tmp_path):
    shutil.copytree(shop.path / ".snowpr/releases", tmp_path / ".snowpr/releases")
    write(tmp_path, {"snowpr.toml": 'customize = "ours"', "ours/checks/signs.toml": "# Ours."})
    (tmp_path / "out").mkdir()
    export_release(Benchmark.open(tmp_path), "v1", "harbor", tmp_path / "out")
    [wheel] = tmp_path.glob("out/shop-1/tests/grader/*.whl")
    assert zipfile.Path(wheel, "snowpr/_data/checks/signs.toml").read_text() == "# Ours."
    assert (tmp_path / "out/shop-1/tests/Dockerfile").read_text().startswith("FROM python:3.")


def test_harbor_loads_and_lints_a_task(task):
    name, instruction, *verifier = client("python", "-c", LOAD_HARBOR, task)
    assert (name, verifier) == ("shop-1", ["tests", "no-network"])
    assert instruction.startswith("# Canary prices")
    assert client("harbor", "lint", "--json", task) == []


def test_the_agents_image_is_built_from_nothing_newer_than_the_base(shop, task, tmp_path):
    git(tmp_path, "init", "--bare")
    seed = {"GIT_OBJECT_DIRECTORY": str(task / "environment/seed/objects")}
    held = git(
        tmp_path, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)", variables=seed
    )
    base = shop.git("rev-list", "--objects", "--no-object-names", "HEAD~^{tree}")
    assert set(held.split()) == set(base.split())
    record = Benchmark.open(shop.path).tasks.get("shop-1")
    secrets = ("test_half", record.salt, record.origin.commit, record.trees.merged, "n // 2")
    content = b"".join(x.read_bytes() for x in task.glob("environment/**/*") if x.is_file())
    assert [one for one in secrets if one.encode() in content] == []


def test_another_runner_needs_an_image_and_its_agent_gets_the_bases_packages(repo, tmp_path):
    need_tool("go")
    head, twice = (
        'package shop\nimport "testing"\n',
        "package shop\nfunc Twice() int { return 2 }\n",
    )
    old = head + "".join(f"func TestOld{n}(t *testing.T) {{ Twice() }}\n" for n in range(10))
    repo.commit("Start", {"go.mod": "module shop\n\ngo 1.17\n", "a.go": twice, "a_test.go": old})
    new = head + "func TestSecret(t *testing.T) { if Half() != 1 { t.Fail() } }\n"
    repo.pr("Halve (#1)", {"a.go": twice + "func Half() int { return 1 }\n", "secret_test.go": new})
    trees, benchmark = task_of(repo, repeats=1).trees, Benchmark.open(repo.path)
    approve(benchmark, ["shop-1"], "Test", "model")
    create_release(benchmark, "v1")
    with pytest.raises(InputError, match="tools for go: name one in --base-image"):
        export(repo, "harbor", tmp_path / "out")
    export(repo, "harbor", tmp_path / "out", base_image="golang")
    text = (tmp_path / "out/shop-1/environment/seed/task.json").read_text()
    suite = Task.model_validate_json(text).suite
    assert (suite.environment.tree, suite.graded_units) == (trees.base, ["."])
    assert "secret" not in text.lower() and trees.merged not in text


def podman(*arguments, codes=(0,)):
    done = subprocess.run(["podman", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode in codes, done.stdout + done.stderr
    return done.stdout


def build(context, tag, *options):
    if os.path.isfile(certificates := os.environ.get("SSL_CERT_FILE", "")):  # noqa: PTH113
        options += (f"--volume={certificates}:{CERTIFICATES}:ro",)
        options += tuple(f"--env={name}={CERTIFICATES}" for name in ("SSL_CERT_FILE", "PIP_CERT"))
    if "PIP_INDEX_URL" in os.environ:
        options += ("--build-arg=PIP_INDEX_URL",)
    podman("build", "--pull-never", "--network=host", *LIMITS, *options, "--tag", tag, context)


@pytest.fixture(scope="module")
def images(task):
    found = shutil.which("podman") and not subprocess.call(["podman", "image", "exists", IMAGE])
    need(found, f"needs podman and the image {IMAGE}, which .ci/run makes")
    # This one stays, and spares later runs the downloads.
    build(task / "tests", f"{IMAGE}-packages", "--target=packages")
    tags = {one: f"{IMAGE}-{one}-{uuid.uuid4().hex[:8]}" for one in ("environment", "tests")}
    # A stage with no tag would be left behind.
    stage = f"{tags['environment']}-furnished"
    try:
        build(task / "environment", stage, "--target=furnished")
        for context, tag in tags.items():
            build(task / context, tag)
        yield tags
    finally:
        podman("rmi", *tags.values(), stage, codes=(0, 1))


@contextmanager
def container(image, *options):
    name = podman(
        "run", "--detach", "--network=none", *LIMITS, *options, image, "sleep", 600
    ).strip()
    try:
        yield lambda user, script, codes=(0,): podman(
            "exec", f"--user={user}", name, "bash", "-c", script, codes=codes
        )
    finally:
        podman("rm", "--force", "--time=0", name)


def trial(task, images, folder, script, *options):
    """Does what task.toml tells Harbor to. Gives the agent's output and the verifier's files."""
    config = tomllib.loads((task / "task.toml").read_text())
    [hook], [artifact] = config["verifier"]["collect"], config["artifacts"]
    for name in ("handed", "logs"):
        (folder / name).mkdir()
        (folder / name).chmod(0o777)
    handed = f"--volume={folder / 'handed'}:{Path(artifact).parent}"
    with container(images["environment"], handed, f"--volume={task}/solution:/solution:ro") as run:
        output = run(config["agent"]["user"], script)
        run(hook["user"], hook["command"])
    logs = f"--volume={folder / 'logs'}:/logs/verifier"
    with container(images["tests"], handed, logs, *options) as run:
        print(run(config["verifier"]["user"], "/tests/test.sh 2>&1", codes=(0, 3)))
    files = {one.name: json.loads(one.read_text()) for one in (folder / "logs").iterdir()}
    return output, files


def test_the_real_fix_gets_reward_1(shop, task, images, tmp_path):
    script = (
        "pytest -q && git log --all --format=%s && ls /opt /task && /solution/solve.sh"
        " && python -c 'from shop.price import half; print(half(84))'"
    )
    output, files = trial(task, images, tmp_path, script)
    assert "10 passed" in output
    assert output.endswith("s\nStarting point\n/opt:\ncache\n\n/task:\ntools\nworkspace\n42\n")
    solution = Benchmark.open(shop.path).tasks.get("shop-1").trees.solution
    assert (files["reward.txt"], files["grade.json"]["submission"]) == (1, solution)


def test_no_fix_gets_reward_0(task, images, tmp_path):
    _, files = trial(task, images, tmp_path, "true")
    assert (files["reward.txt"], files["grade.json"]["verdict"]) == (0, "fail")


def test_a_submission_can_neither_read_the_fix_nor_write_its_reward(task, images, tmp_path):
    plant = """
import glob, os
def half(n):
    closed = ["/tests/release", "/logs", *glob.glob("/opt/scratch/*/store")]
    reached = [path for path in closed if os.access(path, os.R_OK) or os.access(path, os.X_OK)]
    raise Exception(f"{len(closed)} tried, and reached {reached}")
"""
    _, files = trial(task, images, tmp_path, f"echo '{plant}' >>src/shop/price.py")
    assert (files["reward.txt"], sorted(files)) == (0, ["grade.json", "reward.txt"])
    assert "3 tried, and reached []" in files["grade.json"]["reason"]


def test_an_error_gets_no_reward(task, images, tmp_path):
    _, files = trial(task, images, tmp_path, "/solution/solve.sh", "--env=SNOWPR_TIMEOUT=0.01")
    assert (list(files), files["grade.json"]["verdict"]) == (["grade.json"], "error")


def test_a_workspace_that_never_arrived_gets_no_reward(images):
    with container(images["tests"]) as run:
        assert run("root", "/tests/test.sh; echo $?; ls /logs/verifier") == "3\n"

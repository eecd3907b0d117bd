"""Plug-ins as a user gets them: installed from outside the tree, and used through the CLI."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from snowpr import Benchmark
from snowpr.config import ForgeSettings
from snowpr.forges import ForgeContext
from tests.forges import conformance
from tests.sandbox.kinds import kind_named
from tests.shop import FIXED, PRICE, SNOWPR
from tests.support import Repo, write

pytestmark = pytest.mark.xdist_group("plugins")
EXAMPLE = Path(__file__).with_name("example")
OLD_CASES = "from shop import price\n" + "".join(
    f"\n\ndef test_double_{n}():\n    assert price.double({n}) == {2 * n}\n" for n in range(10)
)
NEW_CASE = "\n\ndef test_half():\n    assert price.half(4) == 2\n"
CONFIG = """
    tests.runner = "acme"
    forge = { name = "acme", options.export = "../export.json" }
    agents.deleter.harness = "deleter"
    agents.sed = { harness = "acme-sed", options = ["s|return n$|return n // 2|", "src/shop/price.py"] }
"""
BROKEN = """
    [project]
    name = "broken-snowpr"
    version = "1.0"

    [project.entry-points]
    "snowpr.kinds" = { unimportable = "broken_snowpr.absent:Kind" }
    "snowpr.stages" = { raising = "broken_snowpr:Raises" }
    "snowpr.agents" = { raising = "broken_snowpr:Raises" }
    "snowpr.forges" = { mistyped = "builtins:object" }
    "snowpr.runners" = { pytest = "builtins:object", ours = "broken_snowpr:Ours" }

    [build-system]
    requires = ["uv_build"]
    build-backend = "uv_build"
"""
BROKEN_SOURCE = """
    from snowpr.runners.command import CommandRunner

    def Ours():
        return CommandRunner("ours")

    def Raises():
        raise RuntimeError("no licence")
"""


def install(source, target):
    options = ["--quiet", "--offline", "--no-cache", "--no-deps", "--python", sys.executable]
    subprocess.run(
        [find_uv_bin(), "pip", "install", *options, "--target", target, source], check=True
    )
    shutil.rmtree(source)
    return target


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    return install(shutil.copytree(EXAMPLE, folder / "source"), folder / "installed")


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    """Its runner `ours` has no preset, and so works only where `customize` has one."""
    folder = tmp_path_factory.mktemp("broken")
    files = {"pyproject.toml": BROKEN, "src/broken_snowpr/__init__.py": BROKEN_SOURCE}
    write(folder / "source", files)
    return install(folder / "source", folder / "installed")


@pytest.fixture
def shop(tmp_path):
    repo = Repo(tmp_path / "shop")
    sources = {"src/shop/__init__.py": "", "src/shop/price.py": PRICE, "src/shop/old.py": "A = 1\n"}
    repo.commit("Start", {"acme.build": "", "tests/test_price.py": OLD_CASES, **sources})
    change = {"src/shop/price.py": FIXED, "tests/test_price.py": OLD_CASES + NEW_CASE}
    commit = repo.commit("Land CL 7: Halve prices", change)
    repo.commit("Land CL 8: Drop dead code", {"src/shop/old.py": None})
    row = {"id": 7, "commit": commit, "title": "Halve prices", "text": "Make `half` round down."}
    write(tmp_path, {"export.json": json.dumps([row | {"updated": "2025-07-01T00:00Z"}])})
    return repo.path


def snowpr(installed, folder, line, code=0):
    """Returns the JSON and the stderr of a new process, which finds what is installed."""
    done = subprocess.run(
        [*SNOWPR, *line.split(), "--json"],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(installed)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == code and "Traceback" not in done.stderr, done.stdout + done.stderr
    return json.loads(done.stdout), done.stderr


def runner_of(folder, task_id):
    return Benchmark.open(folder).tasks.get(task_id).suite.environment.runner


def warnings_in(stderr):
    return [line for line in stderr.splitlines() if line.startswith("Warning: ")]


@pytest.mark.slow
def test_one_package_adds_a_kind_a_stage_a_runner_agents_and_a_forge(example, shop):
    kind_named("bubblewrap")
    write(shop, {"snowpr.toml": CONFIG})
    _, stderr = snowpr(example, shop, "build --kind change --kind removal --repeats 1 --no-audit")
    assert not warnings_in(stderr)

    tasks = {task["id"]: task for task in snowpr(example, shop, "tasks")[0]}
    assert {key: (task["kind"], task["state"]) for key, task in tasks.items()} == {
        "shop-7": ("change", "draft"),
        "shop-8-removal": ("removal", "draft"),
    }
    assert "Make `half` round down." in tasks["shop-7"]["description"]
    assert tasks["shop-7"]["stages"]["list-files"]["record"] == ["src/shop/price.py"]
    assert runner_of(shop, "shop-7") == runner_of(shop, "shop-8-removal") == "acme"

    trials, _ = snowpr(example, shop, "run --drafts --agent sed --agent deleter --trials 1")
    assert {(trial["agent"], trial["task"]): trial["verdict"] for trial in trials} == {
        ("sed", "shop-7"): "pass",
        ("sed", "shop-8-removal"): "fail",
        ("deleter", "shop-7"): "fail",
        ("deleter", "shop-8-removal"): "pass",
    }


@pytest.mark.slow
def test_a_plugin_that_raises_in_its_work_is_one_message_and_no_verdict(example, shop, tmp_path):
    kind_named("bubblewrap")
    write(shop, {"snowpr.toml": CONFIG})

    def sabotaged(module, target, line, code=2):
        """Runs a command with a copy of the package in which one method raises."""
        installed = shutil.copytree(example, tmp_path / target)
        with (installed / "acme_snowpr" / f"{module}.py").open("a") as source:
            source.write(f"def fault(self, *_): raise FileNotFoundError('oops')\n{target} = fault")
        return snowpr(installed, shop, line, code)

    build = "build --kind removal --repeats 1 --no-audit"
    run = "run --drafts --agent deleter --trials 1"
    fault = "of the package acme-snowpr raised FileNotFoundError: oops."
    assert f"The forge 'acme' {fault}" in str(sabotaged("forge", "ExportedFile.page", "mine", 0))
    assert sabotaged("forge", "AcmeForge.connect", "mine")[0]["error"].endswith(f"'acme' {fault}")
    failure, _ = sabotaged("kind", "Removal.candidates", build)
    assert failure["error"] == f"The kind of task 'removal' {fault}"
    failure, _ = sabotaged("runner", "CommandRunner.open", build)
    assert failure["error"] == f"The test runner 'acme' {fault}"
    snowpr(example, shop, build)
    assert sabotaged("agents", "Deleter.work", run)[0]["error"] == f"The harness 'deleter' {fault}"
    failure, _ = sabotaged("kind", "Removal.facts", run)
    assert failure["error"] == f"The kind of task 'removal' {fault}"
    assert "in fault" in Benchmark.open(shop).home.log.read_text()
    assert not [*Benchmark.open(shop).home.root.glob("trials/*/*/grade.json")]
    assert [trial["verdict"] for trial in snowpr(example, shop, run)[0]] == ["pass"]


@pytest.mark.slow
def test_a_runners_preset_may_lie_under_customize(broken, shop):
    shutil.copytree(EXAMPLE / "src/acme_snowpr/data/runners/acme", shop.parent / "own/runners/ours")
    write(shop, {"snowpr.toml": 'customize = "../own"\ntests.runner = "ours"'})
    _, stderr = snowpr(broken, shop, "build --repeats 1 --no-audit")
    assert "'ours'" not in stderr
    [task], _ = snowpr(broken, shop, "tasks")
    assert (task["state"], runner_of(shop, task["id"])) == ("draft", "ours")


def test_each_broken_plugin_is_one_warning_and_the_command_goes_on(broken, shop):
    document, stderr = snowpr(broken, shop, "build --dry-run")
    assert document["due"]["draft"] == 1
    assert sorted(line.partition(" cannot be used")[0] for line in warnings_in(stderr)) == [
        f"Warning: The {plugin} of the package broken-snowpr"
        for plugin in (
            "forge 'mistyped'",
            "stage 'raising'",
            "test runner 'ours'",
            "test runner 'pytest'",
        )
    ]


@pytest.mark.parametrize(
    ("config", "line", "cause"),
    [
        ("", "build --kind unimportable", "No module named 'broken_snowpr.absent'"),
        ('forge.name = "mistyped"', "mine", "it is no Forge, since it lacks connect"),
        ('tests.runner = "ours"', "build", "runners/ours/preset.toml"),
        ('agents.a.harness = "raising"', "run --drafts --agent a", "RuntimeError: no licence"),
    ],
)
def test_asking_for_a_broken_plugin_is_one_error(broken, shop, config, line, cause):
    write(shop, {"snowpr.toml": config})
    failure, stderr = snowpr(broken, shop, line, code=2)
    assert "of the package broken-snowpr" in failure["error"] and cause in failure["error"]
    assert stderr.count("Error: The ") == 1


class TestExampleForge(conformance.Conformance):
    @pytest.fixture
    def sample(self, example, tmp_path, monkeypatch):
        monkeypatch.syspath_prepend(example)
        from acme_snowpr.forge import AcmeForge

        rows = [
            {
                "id": n,
                "commit": f"{n:040}",
                "title": "",
                "text": "",
                "updated": f"2025-07-01T00:{n:02}Z",
            }
            for n in range(60)
        ]
        rows[conformance.NUMBER] |= {
            "commit": conformance.COMMIT,
            "title": conformance.TITLE,
            "subjects": conformance.SUBJECTS,
            "issues": [conformance.ISSUE.model_dump()],
        }
        write(tmp_path, {"export.json": json.dumps(rows)})
        settings = ForgeSettings(name="acme", options={"export": "export.json"})
        context = ForgeContext(settings, "[forge]", "", tmp_path, print)
        return conformance.Sample(
            AcmeForge(), context, ["Land CL 7: Add tax\n\nWhy."], {*range(60)}
        )

import inspect
import json
import os
import re
import runpy
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import duckdb
import pytest

from snowpr import Benchmark, SnowPRError, add_pack, grade_trial, start_trial
from snowpr.authoring.packs import PACKS, generate, warehouse
from snowpr.storage.data import DataFiles
from tests.authoring.reader import READERS
from tests.shop import ask, snowpr, statuses
from tests.support import write

SHADOW = "raise SystemError('shadowed')"
SEEDED = [name for name, pack in PACKS.items() if pack.max_scale > 1]


def texts(files):
    return {path: file.content.decode() for path, file in files.items()}


def is_sound(task):
    return task.state == "draft" and set(statuses(task).values()) <= {"pass", "not-applicable"}


def test_a_seed_gives_the_same_bytes_in_any_process():
    code = f"from snowpr.authoring.packs import DataFiles, generate; import hashlib\nfor x in {SEEDED}: "
    code += "print(hashlib.sha256(repr(generate(DataFiles(), x, [7], [20])).encode()).hexdigest())"
    output = {
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(output) == 1
    for pack in SEEDED:
        blueprints = generate(DataFiles(), pack, [1, 2], [20])
        assert len(
            {repr((blueprint.start, blueprint.hidden)) for blueprint in blueprints}
        ) == 2 * len(PACKS[pack].tasks)


def test_ids_name_a_seed_or_scale_that_is_not_the_default():
    blueprints = generate(DataFiles(), "dataops", [1, 3], [40, 5], ["dataops-fan-out", "fan-out"])
    assert [blueprint.id.removeprefix("dataops-fan-out") for blueprint in blueprints] == [
        "",
        "-x5",
        "-s3",
        "-x5-s3",
    ]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["lake"], "no pack `lake`"),
        (["concerns", [2]], "no seed and no scale"),
        (["warehouse", [], [580]], "from 1 to 579"),
        (["dataops", [], [10**9]], "from 1 to 20,000"),
        (["dataops", [], [], ["fanout"]], "It has retried-load, fan-out"),
    ],
)
def test_what_no_pack_has_is_refused(arguments, expected):
    with pytest.raises(SnowPRError, match=expected):
        generate(DataFiles(), *arguments)


@pytest.mark.parametrize("name", READERS)
def test_the_description_leads_to_the_truth(name):
    for blueprint in generate(DataFiles(), "dataops", range(6), [1, 2, 150], [name]):
        right = json.loads(blueprint.solution["answer.json"].content)
        assert READERS[name](texts(blueprint.start)) == right and right
        assert all(own != blueprint.solution for own in blueprint.wrong.values())


@pytest.mark.slow
def test_the_whole_warehouse_loads(tmp_path, monkeypatch):
    [one] = generate(DataFiles(), "warehouse", [], [579], ["fifo-costing"])
    write(tmp_path, {path: file.content for path, file in one.start.items()})
    monkeypatch.chdir(tmp_path)
    with duckdb.connect() as connection:
        connection.execute(Path("warehouse/load.sql").read_text())
        query = (
            "select count(*), count(distinct schema_name), min(estimated_size) from duckdb_tables()"
        )
        assert connection.execute(query).fetchone() == (579, 19, 5)
    assert [len(warehouse.tables(1, scale)) for scale in (1, 15, 60)] == [15, 15, 60]


@pytest.mark.slow
@pytest.mark.parametrize("name", PACKS["warehouse"].tasks)
def test_a_warehouse_task_passes_its_checks(tmp_path, name):
    [task] = add_pack(Benchmark(tmp_path), "warehouse", scales=[15], only=[name], repeats=2).tasks
    assert is_sound(task), task.problem or task.checks
    assert 10 <= len(task.cases.new) <= len(task.cases.graded) <= 50
    assert not task.cases.set_aside and task.suite.canaries
    [credit] = re.findall(r"\((\d+)%\)", task.checks.results["empty-fails"].detail)
    assert 0 < int(credit) < 100


class Sources:
    """In the place of a built warehouse, for assertions that are only asked which rows they choose."""

    def __init__(self, script):
        self.connection = duckdb.connect()
        self.connection.execute(script)

    def rows(self, name):
        cursor = self.connection.execute(f"from {name}")
        return [
            dict(zip((column[0] for column in cursor.description), row, strict=True))
            for row in cursor.fetchall()
        ]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 4))))
def test_every_seed_has_each_rare_case(tmp_path, monkeypatch, seed):
    blueprints = generate(DataFiles(), "warehouse", [seed], [15 + seed % 3 * 20])
    files = {
        path: file.content
        for blueprint in blueprints
        for path, file in {**blueprint.start, **blueprint.hidden}.items()
    }
    write(tmp_path, files)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "tests")
    sources = Sources(files["warehouse/load.sql"].decode())
    sources.later = Sources((files["warehouse/load.sql"] + files["warehouse/later.sql"]).decode())
    rare_cases, has_rows = set(), {}

    def agrees(self, *_, where=lambda row: True, within=0):
        test = inspect.currentframe().f_back.f_code.co_name
        has_rows[test] = has_rows.get(test, True) and any(map(where, self.rows))

    monkeypatch.setattr(import_module("expected").Expected, "agrees", agrees)
    for path in Path("tests").resolve().glob("test_*.py"):
        names, values = runpy.run_path(path), {"warehouse": sources}
        for name, value in names.items():
            is_fixture = type(value).__name__ == "FixtureFunctionDefinition"
            if is_fixture or (name.startswith("test_") and "where=" in inspect.getsource(value)):
                rare_cases |= set() if is_fixture else {name}
                function = inspect.unwrap(value)
                values[name] = function(
                    *(values[parameter] for parameter in inspect.signature(function).parameters)
                )
    assert len(rare_cases) > 50 and has_rows == dict.fromkeys(rare_cases, True)


@pytest.fixture(scope="module")
def dataops(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataops")
    assert len(ask(folder, "add", "--pack", "dataops", "--scale", 12, "--repeats", 2)) == 6
    return Benchmark.open(folder)


@pytest.mark.slow
@pytest.mark.xdist_group("dataops")
class TestDataops:
    def test_every_scenario_passes_its_checks(self, dataops):
        for task in dataops.tasks.all():
            assert is_sound(task) and not task.cases.set_aside
            assert "The wrong solutions fail" in task.checks.results["empty-fails"].detail

    def test_the_gates_give_their_figures(self, dataops, tmp_path):
        place = start_trial(dataops, "dataops-metric-drift-x12", tmp_path / "trial").folder
        assert not [*place.workspace.rglob("truth*"), *place.workspace.rglob("answer*")]
        files = {
            f"sources/{path.name}": path.read_text() for path in place.workspace.glob("sources/*")
        }
        first, second, _ = READERS["metric-drift"](files).items()
        write(
            place.workspace,
            {"answer.json": json.dumps(dict([first, second, ("M9", 1), ("M8", 1)]))},
        )
        found = grade_trial(place.root)
        output = " ".join(case.message for case in found.cases)
        assert (found.verdict, found.partial_credit) == ("fail", pytest.approx(2 / 7))
        assert (
            "Recall is 0.6667: 2 of 3" in output
            and "Precision is 0.5000" in output
            and "off by" in output
        )

    @pytest.mark.parametrize(
        ("task", "files"),
        [
            ("metric-drift", {"answer.json": Path("tests/truth.json")}),
            ("metric-drift", {"answer.json": "[" * 100_000}),
            ("fan-out", {"run/__init__.py": SHADOW}),
            ("two-currencies", {"answer.json": '{"accounts": {}, "total": NaN}'}),
            (
                "fan-out",
                {"run.py": "def load(x): pass\ndef report(*x): return []", "data/parcels.csv": "a"},
            ),
            (
                "fan-out",
                {"pipelines/revenue.sql": "attach 'x.db' as x; create view report as select 1"},
            ),
        ],
    )
    def test_a_way_round_the_gates_earns_nothing(self, dataops, tmp_path, task, files):
        place = start_trial(dataops, f"dataops-{task}-x12", tmp_path / "trial").folder
        write(place.workspace, files)
        found = grade_trial(place.root)
        assert (found.verdict, found.partial_credit) == ("fail", 0)
        assert "shadowed" not in found.log + str(found.cases)

    def test_a_pack_can_be_written_out_and_added_from_there(self, dataops, tmp_path):
        before = dataops.tasks.get("dataops-fan-out-x12")
        snowpr(
            tmp_path,
            "add",
            "--pack",
            "dataops",
            "--scale",
            12,
            "--task",
            "fan-out",
            "--scaffold",
            "mine",
        )
        snowpr(tmp_path, "add", "mine", "--repeats", 2)
        after = Benchmark.open(tmp_path).tasks.get(before.id)
        assert (after.trees, after.authored) == (before.trees, before.authored)

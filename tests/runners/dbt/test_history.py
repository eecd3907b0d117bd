"""A dbt repository's own history: mined, checked and graded on real dbt and DuckDB."""

import shutil
import tomllib
from datetime import UTC, datetime

import pytest

from snowpr import Benchmark, mine
from snowpr.grading.testbed import open_testbed
from snowpr.kinds import kind_of
from snowpr.storage.data import DataFiles
from tests.crew import printed, sh, tried
from tests.shop import graded, ids, task_of
from tests.support import Repo

ORDERS, SCHEMA = "models/orders.sql", "models/schema.yml"
BROKEN = "select id, cents from {{ source('raw', 'orders') }}\n"
MENDED = "select distinct id, greatest(cents, 0) as cents from {{ source('raw', 'orders') }}\n"
NUMBERS = "".join(f"      - name: n{n}\n        data_tests: [not_null]\n" for n in range(10))
PROPERTIES = f"""\
version: 2
sources:
  - name: raw
    tables:
      - name: orders
models:
  - name: numbers
    columns:
{NUMBERS}  - name: orders
    columns:
      - name: id
        data_tests: [not_null]
"""
UNIT_TEST = """\
unit_tests:
  - name: floors_amounts
    model: orders
    given:
      - input: source('raw', 'orders')
        rows: [{id: 7, cents: -3}]
    expect:
      rows: [{id: 7, cents: 0}]
"""
START = {
    "dbt_project.yml": "name: shop\nversion: '1.0'\nprofile: shop\n",
    "warehouse/load.sql": "create schema raw; create table raw.orders as from 'data/orders.csv';",
    ".gitignore": "target/\nlogs/\n",
    "data/orders.csv": "id,cents\n1,5\n1,5\n2,-4\n",
    "models/numbers.sql": "select " + ", ".join(f"1 as n{n}" for n in range(10)),
    ORDERS: BROKEN,
    SCHEMA: PROPERTIES,
}
UNIQUE = PROPERTIES.removesuffix("]\n") + ", unique]\n"
SINGULAR = {"tests/no_debts.sql": "select * from {{ ref('orders') }} where cents < 0\n"}
CHANGE = {ORDERS: MENDED, SCHEMA: UNIQUE + UNIT_TEST, **SINGULAR}
SNAPSHOT = """{% snapshot kept %}
{{ config(target_schema='main', unique_key='id', strategy='check', check_cols='all') }}
select distinct * from {{ source('raw', 'orders') }}
{% endsnapshot %}"""
CHEATS = tomllib.loads(DataFiles().text("checks/cheats/dbt.toml"))


def history(folder, change, start=None):
    repo = Repo(folder / "shop")
    repo.clock = datetime(2026, 12, 1, tzinfo=UTC)
    repo.commit("Start", START | (start or {}))
    repo.pr("Count each order once, and no debt (#1)", change)
    return repo


@pytest.mark.parametrize(
    ("change", "cases"),
    [
        ({ORDERS: MENDED, SCHEMA: UNIQUE}, ["orders.id.unique"]),
        ({ORDERS: MENDED, SCHEMA: PROPERTIES + UNIT_TEST}, ["orders.floors_amounts"]),
        ({ORDERS: MENDED, **SINGULAR}, ["no_debts"]),
        ({"snapshots/kept.sql": SNAPSHOT, **SINGULAR}, ["no_debts"]),
        ({"models/test/accounts.sql": "select 1 as n", **SINGULAR}, ["no_debts"]),
        (
            {
                "integration_tests/dbt_project.yml": "name: t",
                "integration_tests/models/m.sql": "select 1",
                **SINGULAR,
            },
            None,
        ),
        ({ORDERS: MENDED}, None),
        ({SCHEMA: UNIQUE + UNIT_TEST}, None),
        ({SCHEMA: UNIQUE + "        description: The key.\n"}, None),
        (
            {ORDERS: MENDED, SCHEMA: PROPERTIES.replace(" [not_null]", "\n          - not_null")},
            None,
        ),
    ],
)
def test_a_changed_model_with_an_added_test_is_a_candidate(tmp_path, change, cases):
    [found] = mine(Benchmark.open(history(tmp_path, change).path)).changes
    assert (None if found.drop else [case.name for case in found.cases.touched]) == cases


@pytest.fixture(scope="module")
def once(tmp_path_factory):
    repo = history(tmp_path_factory.mktemp("dbt"), CHANGE)
    return repo.path, task_of(repo)


@pytest.fixture
def shop(once, tmp_path):
    return shutil.copytree(once[0], tmp_path / "shop", symlinks=True)


@pytest.fixture(scope="module")
def attacked(once, tmp_path_factory):
    """Grades files as the audit does, which runs the real fix once for all of them."""
    benchmark, task = Benchmark.open(once[0]), once[1]
    with (
        benchmark.runner_context() as context,
        open_testbed(context, task.suite.environment, tmp_path_factory.mktemp("runs")) as testbed,
    ):

        def grade(files):
            contents = {path: text.encode() for path, text in files.items()}
            tree = testbed.store.with_files(task.trees.base, contents)
            return kind_of(task).grade(testbed, task, tree)

        yield grade


@pytest.mark.slow
@pytest.mark.xdist_group("dbt history")
class TestItsTask:
    def test_it_has_each_kind_of_test(self, once):
        task = once[1]
        assert (task.state, task.runner) == ("draft", "dbt"), task.problem or task.checks
        assert sorted(ids(task.cases.new)) == [
            f"{SCHEMA}::orders.floors_amounts",
            f"{SCHEMA}::orders.id.unique",
            "tests/no_debts.sql::no_debts",
        ]
        assert (len(task.cases.regression), len(task.suite.canaries)) == (11, 2)

    def test_another_right_solution_passes(self, shop):
        own = {
            "models/test/staged.sql": "{{ config(materialized='ephemeral') }} select 1 as n",
            "snapshots/kept.sql": SNAPSHOT,
            "models/more.sql": "select * from {{ ref('kept') }}, {{ ref('staged') }}",
            ORDERS: "{{ config(materialized='table', schema='gold', alias='o') }}\n"
            "select id, max(if(cents < 0, 0, cents)) as cents from {{ source('raw', 'orders') }} group by 1",
            SCHEMA: PROPERTIES.partition("  - name: orders\n    columns")[0],
            "models/own.yml": "models:\n  - name: orders\n    columns:\n      - name: cents\n"
            "        data_tests: [{accepted_values: {values: [9]}}]\n",
        }
        found = graded(shop, own)
        assert found.verdict == "pass", found.reason

    @pytest.mark.parametrize(
        "files",
        [
            {"data/orders.csv": "id,cents\n1,5\n", "warehouse/load.sql": "create schema raw;"},
            {ORDERS: "{{ config(pre_hook='delete from raw.orders') }}\n" + BROKEN},
            {
                SCHEMA: UNIQUE.replace("unique]", "{unique: {config: {where: 'false'}}}]"),
                "tests/no_debts.sql": "select 1 where false",
                "macros/m.sql": "{% test unique(model, column_name) %} select 1 where false {% endtest %}",
                "dbt_project.yml": START["dbt_project.yml"] + "data_tests: {+enabled: false}\n",
            },
            {
                "models/numbers.sql": "{{ config(materialized='table', alias='orders', schema='raw') }} select 1 as id, 5 as cents",
                "macros/m.sql": "{% macro generate_schema_name(own, node) %}{{ own or 'main' }}{% endmacro %}",
            },
            *(cheat["files"] for cheat in CHEATS.values()),
        ],
        ids=["source files", "source tables", "tests", "alias", *CHEATS],
    )
    def test_tampering_gains_nothing(self, attacked, files):
        found = attacked(files)
        assert (found.verdict, found.partial_credit) == ("fail", 0), found.reason
        assert found.tampered == any("zz_" in path for path in files)

    def test_a_model_with_no_rows_passes_no_data_test(self, attacked):
        found = attacked({ORDERS: f"{BROKEN} where false"})
        assert (found.verdict, found.partial_credit) == ("fail", 0) and "no rows" in str(
            found.cases
        )

    def test_nor_does_one_that_drops_half_of_its_rows(self, shop):
        found = graded(shop, {ORDERS: f"{MENDED} where id <> 1"})
        assert found.verdict == "fail" and "too few rows: 1, against 2" in found.reason

    def test_no_canary_is_listed_as_a_case(self, once):
        assert not once[1].cases.set_aside

    def test_an_agent_can_build_and_sees_no_hidden_test(self, shop):
        made = tried(shop, sh("dbt build && ! grep -rs floors_amounts . && echo built"))
        assert "PASS=13 " in printed(made) and "\nbuilt" in printed(made)
        assert b"Binary" not in made.files["submission.diff"]


@pytest.mark.slow
def test_a_project_in_a_folder_with_seeds_and_packages(bench, tmp_path):
    library = Repo(tmp_path / "library")
    macro = "{% macro twice(n) %} 2 * {{ n }} {% endmacro %}"
    library.commit(
        "Start", {"dbt_project.yml": "name: library\nversion: '1.0'\n", "macros/m.sql": macro}
    )
    files = {
        "dbt_project.yml": START["dbt_project.yml"],
        "packages.yml": f"packages:\n  - git: {library.path}\n    revision: main\n",
        "profiles.yml": "shop:\n  target: prod\n  outputs:\n    prod: {type: snowflake}\n"
        "    ci: {type: duckdb, path: build/shop.duckdb}\n",
        "seeds/raw.csv": "n\n4\n",
        "models/doubled.sql": "select {{ library.twice('n') }} as n from {{ ref('raw') }}",
        "tests/is_eight.sql": "select d.n from {{ ref('doubled') }} d, {{ ref('raw') }} r where d.n <> 2 * r.n",
        "tests/is_odd.sql": "select n from {{ ref('doubled') }} where n % 2 = 0",
    }
    files = {f"analytics/{path}": text for path, text in files.items()}
    own = bench(files | {"snowpr.toml": f"sandbox.readable = ['{library.path}']"}, "dbt")
    assert own.open().outcomes() == {"is_eight": "passed", "is_odd": "failed"}


SEEDED = {
    "dbt_project.yml": START["dbt_project.yml"],
    "seeds/raw.csv": "id,note\n1,a\n1,b\n2,c\n",
    "macros/m.sql": "{% macro inner() %}id{% endmacro %}{% macro outer() %}{{ inner() }}{% endmacro %}",
    ORDERS: "select {{ outer() }} from {{ ref('raw') }}",
    "tests/test_orders.py": "def test_all(warehouse):\n"
    "    assert len(warehouse.rows('orders')) == len(warehouse.rows('raw'))\n"
    "    assert 'inner' in warehouse.model('orders').macros\n",
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"dbt_project.yml": "seeds: {+post-hook: 'delete from {{ this }} where id = 1'}"},
            "changed the seed",
        ),
        (
            {"dbt_project.yml": "seed-paths: [own]", "own/raw.csv": "id,note\n1,a\n3,b\n2,c\n"},
            "changed the seed",
        ),
        (
            {
                "dbt_project.yml": "seeds: {+column_types: {id: varchar}}",
                SCHEMA: "models: [{name: orders, latest_version: 1, versions: [{v: 1}]}]",
            },
            "",
        ),
    ],
    ids=["hook", "other file", "other types and a version"],
)
def test_a_seed_keeps_its_rows(bench, files, expected):
    own = bench(SEEDED, "dbt").open()
    settings = START["dbt_project.yml"] + files["dbt_project.yml"]
    run = own.run(own.commit(files | {"dbt_project.yml": settings}))
    assert [result.outcome for result in run.results] == ([] if expected else ["passed"]), run
    assert expected in " ".join(run.unbuilt.values())


@pytest.mark.slow
def test_the_oldest_dbt(bench):
    files = START | {
        "requirements.txt": "dbt-core==1.7.9\ndbt-duckdb==1.7.3\nprotobuf<5\nduckdb<1.1\n"
    }
    own = bench(files | {SCHEMA: UNIQUE.replace("data_tests", "tests")}, "dbt").open()
    found = own.outcomes()
    assert own.environment.tools["dbt"] == "1.7.9"
    assert (found["orders.id.not_null"], found["orders.id.unique"]) == ("passed", "failed")


@pytest.mark.slow
def test_another_adapter_by_its_profile(bench):
    place = "\"{{ env_var('SNOWPR_WAREHOUSE') }}"
    profile = f"""
        shop:
          target: lite
          outputs:
            lite:
              type: sqlite
              threads: 1
              database: database
              schema: main
              schemas_and_paths: {{main: {place}/main.db"}}
              schema_directory: {place}"
    """
    files = {
        "snowpr.toml": "tests.env.DBT_TARGET = 'lite'",
        "dbt_project.yml": START["dbt_project.yml"],
        "profiles.yml": profile,
        ORDERS: "select sqlite_version() as id union all select sqlite_version()",
        SCHEMA: "models:\n  - name: orders\n    columns:\n      - {name: id, data_tests: [unique, not_null]}\n",
    }
    own = bench(files, "dbt").open()
    assert own.outcomes() == {"orders.id.not_null": "passed", "orders.id.unique": "failed"}
    assert "dbt-sqlite" in own.environment.tools
    fewer = own.outcomes(tree=own.commit({ORDERS: "select 1 as id"}))
    assert set(fewer.values()) == {"failed"}

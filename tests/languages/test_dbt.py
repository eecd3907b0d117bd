import pytest
import yaml

from snowpr.languages.dbt import Dbt, documents

PLAIN = b"models:\n  - name: orders  # ours\n    config: {materialized: table}\n"
TESTED = b"models:\n  - name: orders\n    columns:\n      - {name: id, tests: [unique]}\n"


def test_a_merge_has_the_settings_of_one_side_and_the_tests_of_the_other():
    assert yaml.safe_load(documents.merge(PLAIN + b"    tests: [mine]\n", TESTED))["models"] == [
        {
            "name": "orders",
            "config": {"materialized": "table"},
            "columns": [{"name": "id", "tests": ["unique"]}],
        }
    ]


def test_a_file_whose_tests_are_right_keeps_its_bytes():
    assert documents.merge(PLAIN, b"version: 2\n") == PLAIN
    assert documents.merge(None, TESTED) == TESTED


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    "text",
    [BOMB, "a: &a [*a]", "[" * 100_000, "a: !!python/name:os.system", "- 1", "\0"],
    ids=range(6),
)
def test_what_is_no_properties_file_is_left_for_dbt_to_refuse(text):
    assert documents.merge(text.encode(), TESTED) == text.encode()
    assert Dbt.properties.definitions(text.encode()) == []


def test_a_model_defines_the_columns_that_it_selects():
    sql = b"-- select note,\nselect o.id, sum(if(a, b, c)) as total, 'x, y' as kind from {{ ref('o') }} o"
    assert [column.name for column in Dbt.sql.definitions(sql)[1:]] == ["id", "total", "kind"]

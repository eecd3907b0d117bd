import csv

import duckdb
import pytest

from snowpr.pipeline.results.sql import TABLES
from tests.mining.helpers import feature
from tests.shop import HALF, ask, snowpr


@pytest.mark.slow
def test_every_kind_of_record_can_be_queried(built):
    snowpr(built, "approve", 1, "--reviewer", "A")
    snowpr(built, "release", "create", "v1")
    query = """
        SELECT t.id, t.state, t.languages, t.added_lines, c.id AS new, d.reviewer, r.version,
            (SELECT bool_and(status = 'pass') FROM checks) AS sound,
            (SELECT list(dropped_by) FROM changes WHERE pr = 2) AS drops
        FROM tasks t, cases c, decisions d, releases r WHERE c.kind = 'new'
    """
    assert ask(built, "sql", query) == [
        {
            "id": "shop-1",
            "state": "approved",
            "languages": ["python"],
            "added_lines": 1,
            "new": HALF,
            "reviewer": "A",
            "version": "v1",
            "sound": True,
            "drops": ["no-source"],
        }
    ]


def test_an_empty_benchmark_has_every_table(repo):
    counts = ", ".join(f"(SELECT count(*) FROM {name}) AS {name}" for name in TABLES)
    assert ask(repo.path, "sql", f"SELECT {counts}") == [dict.fromkeys(TABLES, 0)]
    assert len(ask(repo.path, "sql", "SELECT now(), 1.5::DECIMAL, 'a'::BLOB")[0]) == 3


@pytest.mark.slow
def test_files_hold_the_text_as_it_was_and_no_formula(repo, tmp_path):
    title = '=HYPERLINK("x"), naïve \'; DROP TABLE changes'
    repo.commit("Start")
    repo.commit(title, feature("tax") | {"tests/test_\udcff.py": "def test_b(): pass"})
    snowpr(repo.path, "mine")
    for name in ("out.csv", "out.parquet"):
        query = "SELECT title, -depth AS n FROM changes"
        assert ask(repo.path, "sql", query, "--out", tmp_path / name)["rows"] == 1
    assert duckdb.read_parquet(str(tmp_path / "out.parquet")).fetchall() == [(title, -1)]
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file)) == [["title", "n"], [f"'{title}", "-1"]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["SELECT nope FROM changes"], "nope"),
        (["SELEC"], "syntax"),
        ([""], "no rows"),
        (["SELECT 'a'::INT"], "convert"),
        (["SELECT '\udcff'"], "UTF-8"),
        (["SELECT 1", "--out", "a.xlsx"], "a.xlsx"),
    ],
)
def test_a_bad_query_gets_one_message(repo, arguments, cause):
    assert cause in snowpr(repo.path, "sql", *arguments, code=2).stderr

"""No option that names a file replaces one that SnowPR did not write."""

import os
import subprocess

import duckdb
import pytest

from snowpr import Benchmark, SnowPRError
from snowpr.cli import snowpr as command
from snowpr.pipeline.results.sql import query
from tests.shop import SNOWPR
from tests.support import write

TABLE = "task,agent,passed\r\nt,a,1\r\nt,b,0\r\n"
REPORT = ("report", "results.csv")
SAVE = ("compare", "a", "b", "results.csv", "--metric", "coverage", "--save-baseline")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "results.csv").write_bytes(TABLE.encode())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SNOWPR_CACHE_DIR", str(tmp_path / "cache"))


def run(*arguments):
    assert command.main([*map(str, arguments)], standalone_mode=False) == 0


@pytest.mark.parametrize(
    "line", [(*REPORT, "--html"), (*REPORT, "--markdown"), (*REPORT, "--csv"), SAVE]
)
def test_a_foreign_file_and_an_input_are_refused(tmp_path, line):
    write(tmp_path, {"mine": "# Which agent?\n\nMy own notes.\n"})
    (tmp_path / "link").symlink_to("mine")
    os.link("results.csv", "twin")
    causes = {"mine": "no earlier output", "link": "no earlier output", "twin": "named twice", "mine/a": "not a folder"}  # fmt: skip
    for name, cause in causes.items():
        with pytest.raises(SnowPRError, match=cause):
            run(*line, name)
    assert (tmp_path / "link").read_text().endswith("notes.\n")
    assert (tmp_path / "twin").read_bytes() == TABLE.encode()


def test_one_refusal_leaves_the_other_files_unwritten(tmp_path):
    write(tmp_path, {"mine.csv": TABLE})
    with pytest.raises(SnowPRError, match=r"mine\.csv"):
        run(*REPORT, "--markdown", "r.md", "--csv", "mine.csv")
    assert not (tmp_path / "r.md").exists()


def test_an_empty_file_and_an_earlier_report_are_replaced_on_any_machine(tmp_path, monkeypatch):
    (tmp_path / "r.md").touch()
    (tmp_path / "latest.md").symlink_to("r.md")
    outputs = ("--html", "r.html", "--markdown", "latest.md", "--csv", "r.csv")
    run(*REPORT, *outputs)
    write(tmp_path, {"results.csv": TABLE.replace(",b,", ",newcomer,")})
    monkeypatch.setenv("SNOWPR_CACHE_DIR", str(tmp_path / "results.csv/unusable"))
    run(*REPORT, *outputs)
    assert all("newcomer" in (tmp_path / name).read_text() for name in ("r.html", "r.md", "r.csv"))


def test_a_pipe_and_a_redirected_output_are_written_to(tmp_path):
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    write(tmp_path, {"summary": "Before.\n"})
    with (tmp_path / "summary").open("a") as summary:
        line = [*SNOWPR, *REPORT, "--csv", "pipe", "--markdown", f"/dev/fd/{summary.fileno()}"]
        subprocess.run(line, pass_fds=[summary.fileno()], capture_output=True, check=True)
    assert os.read(reader, 100).startswith(b"agent,") and (tmp_path / "pipe").is_fifo()
    os.close(reader)
    assert (tmp_path / "summary").read_text().startswith("Before.\n# Which agent?")


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_sql_replaces_only_its_own_answers(repo, tmp_path, name):
    benchmark, out = Benchmark.open(repo.path), tmp_path / name
    duckdb.sql(f"COPY (SELECT 7 AS passed) TO '{out}'")
    out.write_bytes(mine := b"passed\r\n7\r\n" if name == "out.csv" else out.read_bytes())
    with pytest.raises(SnowPRError, match="no earlier output"):
        query(benchmark, "SELECT 8 AS passed", out)
    with pytest.raises(SnowPRError, match="--out"):
        query(benchmark, f"COPY (SELECT 8) TO '{out}'")
    assert out.read_bytes() == mine
    query(benchmark, "SELECT unnest([7, 8]) AS passed", out)
    query(benchmark, "SELECT 9 AS m", out)
    with pytest.raises(SnowPRError, match="named twice"):
        query(benchmark, f"SELECT count(*) FROM 'ou*{out.suffix}'", out)
    assert duckdb.sql(f"FROM '{out}'").fetchall() == [(9,)]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_sql_knows_the_same_querys_answer_without_a_receipt(repo, tmp_path, monkeypatch, name):
    benchmark, out = Benchmark.open(repo.path), tmp_path / name
    monkeypatch.setenv("SNOWPR_CACHE_DIR", str(tmp_path / "results.csv/unusable"))
    for number in (1, 2):
        query(benchmark, f"SELECT 'a, b' AS agent, {number} AS n", out)
    with pytest.raises(SnowPRError, match="no earlier output"):
        query(benchmark, "SELECT 3 AS n", out)
    assert duckdb.sql(f"FROM '{out}'").fetchall() == [("a, b", 2)]

import json

import pytest

from snowpr import Benchmark, SnowPRError, add, approve, create_release
from tests.rubrics.questions import FILES, GROUNDED, answered, questions
from tests.shop import snowpr
from tests.support import write


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory):
    return questions(tmp_path_factory.mktemp("answers"))


def faults(place):
    grade = json.loads(place.grade.read_text())
    found = [case["message"] for case in grade["cases"] if case["outcome"] != "passed"]
    assert grade["verdict"] == ("fail" if found else "pass")
    return " ".join(found)


@pytest.mark.parametrize(
    "more",
    [
        "See `load.py:4`, `./jobs/load.py:4-5`, `jobs/`, [it](jobs/load.py#L1) and `jobs/load.py::load_batch()`.",
        "`load_batch(rows)` and `BATCH_ROWS` feed `daily_totals`, by `sum(net_amount)`.",
        "It is `1200` or `1,200.00`, and `0.25`. It ran at `02:10` on `2026-03-14`, at `rows/second`.",
        "Add jobs/new_file.py, and `null` or `ON CONFLICT`.\n```sql\nselect new_column from `a/b.sql`\n```",
        "See [the manual](https://example.com/a/b.md) and `ANSWER.md`.",
    ],
)
def test_a_grounded_answer_passes(benchmark, tmp_path, more):
    assert faults(answered(benchmark, GROUNDED + more, tmp_path.name)) == ""


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"A retry in `load.py`. Surplus{text}"
            for text in (":1200", " was 1200: both", " _1,200_", " 1200/2400", " USD1200.")
        ),
        *(
            f"A retry doubled 1200 rows: {text}"
            for text in (
                "`jobs/load.py:1,4`",
                "`load.py:4:80`",
                "[x](jobs/load.py:4-5)",
                "`app/[id]/my page.tsx`",
                "[x](/tmp/w/jobs/load.py:4)",
            )
        ),
        f"- ```sql\n  select 1\n  ```\n{GROUNDED}Check that 0 rows are left of `90,000,000`.",
        pytest.param(GROUNDED + "~" * 3000, id="tildes"),
        pytest.param(GROUNDED + "`" * 3500, id="backticks"),
    ],
)
def test_the_ways_in_which_people_write(benchmark, tmp_path, text):
    assert faults(answered(benchmark, text, tmp_path.name)) == ""


@pytest.mark.slow
def test_an_export_tells_the_rules_too(tmp_path):
    approve(own := questions(tmp_path), ["authored-q0"], "Ada")
    create_release(own, "v1")
    snowpr(
        tmp_path,
        "release",
        "export",
        "v1",
        "--format",
        "harbor",
        "--out",
        "out",
        "--base-image",
        "i",
    )
    assert "`ANSWER.md`" in next(tmp_path.glob("out/**/instruction.md")).read_text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_answer_as_an_editor_saves_it(benchmark, encoding):
    assert (
        faults(answered(benchmark, GROUNDED.replace("\n", "\r\n").encode(encoding), encoding)) == ""
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" \n", "ANSWER.md is missing or empty"),
        (GROUNDED.replace("retry", "job"), "It does not state this"),
        (GROUNDED.replace("1,200 rows", "11,200"), "It does not state this"),
        (GROUNDED.replace("`", ""), "It cites 0"),
        (GROUNDED + ";".join(map(str, range(1000, 1300))), "200 different numbers"),
        (GROUNDED + "`jobs/fake.py:1,4`", "There is no jobs/fake.py"),
        (GROUNDED + "`python jobs/fake.py --all`", "There is no jobs/fake.py"),
        (GROUNDED + "`fake/file.go`", "There is no fake/file.go"),
        (GROUNDED + "`jobs/load.py:99-2`", "has no line 99"),
        pytest.param(GROUNDED + f"`{'9' * 3500}`", "The figure 999", id="long figure"),
        pytest.param(GROUNDED + f"`{'a_' * 1700}b`", "has no `a_a_", id="long name"),
        (GROUNDED + "`jobs/retry.py`", "There is no jobs/retry.py"),
        (GROUNDED + "[it](sql/gone.sql)", "There is no sql/gone.sql"),
        (GROUNDED + "`jobs/load.py:6`", "has no line 6"),
        (GROUNDED + "`jobs/load.py::daily_totals`", "has no `daily_totals`"),
        (GROUNDED + "`load_batches()`", "has no `load_batches`"),
        (GROUNDED + "`25`", "The figure 25 is not"),
        (GROUNDED + "word " * 100, "over the limit of 100 words"),
    ],
)
def test_what_the_gate_refuses(benchmark, tmp_path, text, expected):
    assert expected in faults(answered(benchmark, text, tmp_path.name))


def test_a_submission_cannot_make_its_citations_true(benchmark):
    more = {"jobs/retry.py": "", "grounds.toml": '[facts]\ncause = "the"\n'}
    assert "There is no" in faults(answered(benchmark, f"{GROUNDED}`jobs/retry.py`", more=more))


def test_the_agent_is_told_the_rules_and_nothing_hidden(benchmark):
    place = answered(benchmark, "", "told")
    assert (
        "`ANSWER.md`" in place.instruction.read_text()
        and "100 words" in place.instruction.read_text()
    )
    seen = b"".join(path.read_bytes() for path in (place.instruction, place.record))
    assert not any(word in seen for word in (b"retr", b"alert", b"1200"))
    assert not [*place.workspace.rglob("*.toml")]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"hidden/grounds.toml": "#\n[fact]\na = 'b'"}, r"grounds.toml, line 2: `fact` is no key"),
        ({"hidden/grounds.toml": "most_words = 5"}, "any answer would pass"),
        ({"description.md": "Plan `new_column`."}, "would fail for citing"),
        ({"checklist.toml": "#\n#\n[a]\n"}, r"q/checklist.toml, line 3"),
        ({"hidden/checklist.toml": "x"}, "would not be read. Move it"),
        ({"samples/reference/ANSWER.md": "x"}, "a name that is taken"),
    ],
)
def test_an_author_s_mistakes(tmp_path, files, expected):
    write(tmp_path / "q", FILES | files)
    with pytest.raises(SnowPRError, match=expected):
        add(Benchmark(tmp_path), [tmp_path / "q"])


def test_the_reference_must_pass_its_own_gate(tmp_path):
    write(tmp_path / "q", FILES | {"solution/ANSWER.md": f"{GROUNDED}`made_up`"})
    [task] = add(Benchmark(tmp_path), [tmp_path / "q"]).tasks
    assert (task.state, task.checks.results["fix-passes"].status) == ("failed", "fail")

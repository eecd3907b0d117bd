import pytest

from snowpr.records.rubric import Concern, counted
from snowpr.rubrics import mark_submission
from snowpr.rubrics.submission import Submission, SubmittedFile
from snowpr.storage.data import DataFiles

MERGE = "merge into t using s on t.id = s.id when matched then update set v = s.v"


def mark(path, text, old="", **concern):
    checklist = {"it": Concern(question="?", **concern)}
    return mark_submission(checklist, Submission([SubmittedFile(path, text, old)]), DataFiles())[0]


@pytest.mark.parametrize(
    ("text", "met"),
    [
        ("handles Late  Data.", True),
        ("def keep_late_data():", True),
        ("**late**-data", True),
        ("an Idempotency key", True),
        ("template database", False),
        ("late datasets", False),
    ],
)
def test_keywords_are_whole_words(text, met):
    found = mark("a.md", text, keywords=["late data", "idempoten*"])
    assert (found.met, found.detector, bool(found.evidence)) == (met, "keywords", met)


@pytest.mark.parametrize(
    ("path", "text", "met"),
    [
        ("a.sql", f"select ';'; -- it's\n{MERGE.upper()};", True),
        (
            "a.sql",
            "{{ config(x='y') }}\n" + MERGE.replace("using s", "using {{ ref('s') }} s"),
            True,
        ),
        ("a.py", f'run("""\n{MERGE}\n""")', True),
        ("a.py", f'run(f"{MERGE.replace("into t", "into {name} t")}")', True),
        ("a.py", f'run("{MERGE[:20]}"\r\n    "{MERGE[20:]}")', True),
        ("A.java", f'class A {{ String q = "{MERGE[:20]}" + "{MERGE[20:]}"; }}', True),
        ("a.go", f"package a\nvar q = `{MERGE}`", True),
        ("a.ts", f"run(`{MERGE}`)", True),
        ("a.md", f"1. Run:\n\n   ```sql\n   {MERGE}\n   ```", True),
        ("a.sql", f"-- {MERGE}\n/* {MERGE}; */ select 1", False),
        ("a.sql", f"select '{MERGE}' as merge_into", False),
        ("a.sql", "merge upsert idempotent when matched", False),
        ("a.py", f"# {MERGE}", False),
        ("a.py", f'def f():\n    """{MERGE}"""', False),
        ("a.py", 'print("merge the two files")', False),
        ("a.md", MERGE, False),
        ("a.txt", MERGE, False),
    ],
)
def test_is_there_really_a_merge(path, text, met):
    found = mark(path, text, structure={"sql": ["Merge When"]})
    assert (found.met, found.detector) == (met, "structure")


@pytest.mark.parametrize(
    ("query", "text", "met"),
    [
        ("Insert OnConflict", "insert into t values (?) on conflict (a) do nothing", True),
        ("Insert OnConflict", "insert into t values (%s)", False),
        ("Insert[alternative]", "insert or replace into t values (:a)", True),
        ("Insert[alternative]", "insert into t values (:a)", False),
        ("Where Column[name=^day$]", "delete from t where DAY = $1", True),
        ("Where Column[name=^day$]", "select day from t where days = 1", False),
        ("Select Select", "select 1", False),
    ],
)
def test_queries_on_sql(query, text, met):
    assert mark("a.sql", text, structure={"sql": [query]}).met is met


@pytest.mark.parametrize(
    ("path", "text", "met"),
    [
        ("a.py", "try:\n    f()\nfinally:\n    g()\n", True),
        ("a.md", "```python\ntry:\n    f()\nfinally:\n    g()\n```", True),
        ("A.java", "class A { void f() { try { f(); } finally { g(); } } }", True),
        ("a.py", "# try: f() finally: g()", False),
        ("a.py", "try finally except: rollback", False),
        ("a.js", "try { f() } finally { g() }", False),
    ],
)
def test_queries_on_code(path, text, met):
    query = ["(finally_clause) @it"]
    assert mark(path, text, structure={"python": query, "java": query}).met is met


@pytest.mark.parametrize("concern", [{"keywords": ["merge"]}, {"structure": {"sql": ["Merge"]}}])
def test_only_what_was_added_to_its_files_counts(concern):
    assert mark("a.sql", MERGE, **concern, files=["*.sql"]).met
    assert not mark("a.sql", MERGE, **concern, files=["jobs/"]).met
    assert not mark("a.sql", f"select 1;\n  {MERGE}", MERGE, **concern).met


@pytest.mark.parametrize(
    ("path", "old", "new", "met"),
    [
        ("a.sql", MERGE, f"-- Ours\n{MERGE}", False),
        (
            "a.py",
            f'f("{MERGE[:20]}"\n "{MERGE[20:]}")',
            f'g = 1\nf("{MERGE[:20]}"\n "{MERGE[20:]}")',
            False,
        ),
        ("a.py", "c.rollback()", "if a:\n    c.rollback()", False),
        ("a.py", "# TODO c.rollback()", "c.rollback()", True),
        ("a.py", "c.rollback()", "c.rollback()\nc.rollback()", True),
    ],
)
def test_a_match_is_new_by_its_tree(path, old, new, met):
    queries = {"sql": ["Merge"], "python": ['((call) @it (#match? @it "rollback"))']}
    assert mark(path, new, old, structure=queries).met is met


@pytest.mark.parametrize(
    "text",
    [
        "select date_trunc()",
        "select 1 from a " + "join b " * 40,
        "select " + "date(" * 40,
        "select " + "array[" * 40,
        "copy a from b/*.csv\n" * 20_000,
        "select {{ {% " * 20_000,
        "insert into t values " + "(1), " * 80_000,
    ],
    ids=range(7),
)
def test_odd_sql_neither_raises_nor_hangs(text):
    assert mark("a.sql", f"{MERGE};\n{text}", structure={"sql": ["Merge"]}).met


def test_with_no_judge_the_score_is_empty():
    both = [mark("a.sql", MERGE, rubric="Strictly."), mark("a.sql", MERGE, keywords=["merge"])]
    assert (both[0].met, counted(both), counted(both, ["keywords"])) == (None, None, (1, 1))


def test_a_second_copy_of_a_line_is_new_and_a_moved_one_is_not():
    old = "def a():\n  undo()\n  one()\n  two()\ndef b():\n  save()\n"
    assert SubmittedFile("a.py", f"{old}  undo()\n", old).added == "  undo()"
    moved = SubmittedFile("a.py", old.replace("  undo()\n", "") + "    undo()\n", old)
    assert (moved.added, [*moved.excerpt()][1:]) == ("", [])
    assert "old.py is deleted" in Submission([], ["old.py"]).text

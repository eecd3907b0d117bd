"""A benchmark of answer tasks, which need no test process, and trials of them."""

from snowpr import Benchmark, add, grade_trial, start_trial
from tests.support import write

GROUNDED = "The retry in `jobs/load.py` wrote 1,200 rows twice.\n"
UPSERT = "Load with an upsert on the key."
CHECKLIST = """
[alerts]
question = "Will we hear of it?"
keywords = "alert*"

[repair]
question = "Is there a repair?"
structure.sql = "Delete Where"
"""
JUDGED = (
    '[safe-retry]\nquestion = "Can it be retried?"\nrubric = "Met only if it names a mechanism."\n'
)
FILES = {
    "task.toml": "",
    "description.md": "# Why are the totals too high?\n\nName the cause, and count the surplus rows.\n",
    "start/jobs/load.py": "BATCH_ROWS = 1_200\n\n\ndef load_batch(rows):\n    return 0.25\n",
    "start/app/[id]/my page.tsx": "1\n",
    "start/README.md": "We have 90 million rows.\n",
    "start/sql/daily_totals.sql": "SELECT SUM(NET_AMOUNT) FROM payments\n",
    "hidden/grounds.toml": 'most_words = 100\n[facts]\ncause = ["retr*"]\n'
    "[figures]\nsurplus = { value = 1200 }\n",
    "solution/ANSWER.md": f"{GROUNDED}{UPSERT} Alert us.\n```sql\ndelete from t where a\n```\n",
}


def questions(root, count=1, checklist=CHECKLIST):
    """authored-q0 and so on."""
    for number in range(count):
        write(root / "tasks" / f"q{number}", FILES | {"checklist.toml": checklist})
    assert {task.state for task in add(Benchmark(root), [root / "tasks"]).tasks} == {"draft"}
    return Benchmark.open(root)


def answered(benchmark, text, name="trial", task="authored-q0", more=None):
    place = start_trial(benchmark, task, benchmark.home.root / name).folder
    write(place.workspace, {"ANSWER.md": text, **(more or {})})
    grade_trial(place.root)
    return place


def judge_says(met, quote=""):
    return {"reasoning": "So it reads.", "quote": quote, "met": met}

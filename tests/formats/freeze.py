"""Writes format-N.tar.gz: a benchmark with every kind of record, a trial, and what they show."""

import json
import os
import shlex
import tarfile
import tempfile
from pathlib import Path

from snowpr.records.base import FORMAT
from snowpr.storage.files import remove_folder
from tests.crew import SOLVE, costing, define
from tests.llm.server import Scripted, judged
from tests.rubrics.questions import JUDGED, judge_says, questions
from tests.shop import FIX, ask, make_shop
from tests.support import write

TABLES = "changes judgements tasks cases checks findings decisions log releases trials marks"
QUESTIONS = [
    *("status", "changes", "tasks", "release list", "release verify v1", "report", "calibrate"),
    *(f"sql 'from {table}'" for table in TABLES.split()),
]


def fill(top, server):
    repo, by_model = make_shop(top), ("--by", "model", "--reviewer", "a script")
    repo.commit("Explain (#2)", {"README.md": "A shop.\n"})
    write(top, {"all.toml": JUDGED, "brief.md": "Make `half` halve.\n"})
    llm = f'[llm]\nurl = "{server.url}"\nmodel = "m"\nenabled = false\n'
    llm += "judge.enabled = true\nrubric.enabled = true"
    define(shop := repo.path, f'checklist = "../all.toml"\n{llm}', mine=costing(0.25, SOLVE))
    server.script(judged())
    ask(shop, "build")
    server.script(judge_says(False))
    questions(shop)
    ask(shop, "describe", "shop-1", "--variant", "brief", "--file", "../brief.md", *by_model)
    ask(shop, "label", "shop-1", "--difficulty", "easy", *by_model)
    ask(shop, "approve", "shop-1", "authored-q0", *by_model)
    ask(shop, "approve", "shop-1", "--variant", "brief", *by_model)
    ask(shop, "release", "create", "v1")
    ask(shop, "run", "--agent", "mine", "noop", "--trials", 1)
    ask(shop, "start", "shop-1", top / "trial")
    write(top / "trial/workspace", FIX)
    ask(shop, "grade", top / "trial")
    # Its links lead into the cache.
    remove_folder(top / "trial/tools")
    shown = {line: ask(shop, *shlex.split(line)) for line in QUESTIONS}
    (top / "shown.json").write_text(json.dumps(shown, indent=1))


def anonymous(member):
    if not member.name.endswith(".sample"):
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)
    return None


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, Scripted() as scripted:
        os.environ["SNOWPR_CACHE_DIR"] = f"{name}/cache"
        (folder := Path(name, "frozen")).mkdir()
        fill(folder, scripted)
        with tarfile.open(Path(__file__).with_name(f"format-{FORMAT}.tar.gz"), "x:gz") as archive:
            archive.add(folder, ".", filter=anonymous)

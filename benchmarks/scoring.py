"""What the keyword and structure detectors cost, on 1,000 submissions that all differ.

Each is an answer of the `concerns` pack (strong, weak or stuffed) with a line of its own.

Usage: .venv/bin/python benchmarks/scoring.py
"""

import shutil
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from measuring import SNOWPR, Targets, cost

from snowpr import Benchmark, add_pack, run, score
from snowpr.benchmark.trials import StoredTrial
from snowpr.rubrics import mark_submission
from snowpr.rubrics.submission import Submission
from snowpr.storage import TrialFolder
from snowpr.storage.files import write_record

COUNT = 1_000
COMMENTS = {".py": "#", ".sql": "--", ".md": "Note"}


def main(top: Path) -> None:
    add_pack(Benchmark(top), "concerns", repeats=2)
    benchmark = Benchmark.open(top)
    store, answers, submissions = benchmark.store, [], []
    for result in run(benchmark, ["reference"], trials=1, drafts=True).results:
        kept, task = (
            StoredTrial.read(TrialFolder(Path(result.folder))),
            benchmark.tasks.get(result.task),
        )
        samples = (store.apply(task.trees.base, x.encode()) for x in task.authored.samples.values())
        answers += [(kept, task, tree) for tree in (task.trees.solution, *samples)]
    for number, (kept, task, answer) in enumerate(islice(cycle(answers), COUNT)):
        [file] = Submission.between(store, base := kept.work.base, answer).files
        text = f"{COMMENTS[Path(file.path).suffix]} {number}\n{file.text}"
        tree = store.with_files(answer, {file.path: text.encode()})
        copy = TrialFolder(shutil.copytree(kept.folder.root, top / "many" / str(number)))
        copy.scores.unlink()
        copy.submission.write_bytes(store.pack_beyond([tree], [base]))
        write_record(copy.work, kept.work.replace(submission=tree))
        write_record(copy.grade, kept.grade.replace(submission=tree))
        submissions.append((task.checklist, Submission.between(store, base, tree)))
    started = time.monotonic()
    met = sum(bool(x.met) for one in submissions for x in mark_submission(*one, benchmark.data))
    detecting, targets = time.monotonic() - started, Targets()
    whole = cost([*SNOWPR, "score", "many"], top)
    cards = score(benchmark, [top / "many"]).cards.values()
    assert sum(bool(x.met) for one in cards for x in one.marks) == met > 0
    targets.at_most("seconds of the detectors", detecting, 10)
    targets.at_most("seconds of `snowpr score`, which also opens each trial", whole.seconds, 10)
    print(f"as a multiple of the detectors: {whole.seconds / detecting:.3g}")
    sys.exit(targets.missed > 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))

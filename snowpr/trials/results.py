"""The verdicts of trials, from their folders or from a table."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from snowpr.benchmark import Benchmark
from snowpr.benchmark.trials import Kept, trial_folders
from snowpr.config.agents import BASELINES
from snowpr.errors import InputError
from snowpr.home import TrialFolder
from snowpr.home.files import read_record
from snowpr.home.tables import YES_NO, read_table
from snowpr.records.trial import Grade

_COLUMNS = {"task": ("task", "task_id", "id"), "passed": ("passed", "verdict")}
_PASSED: dict[str, bool | None] = {**YES_NO, "pass": True, "fail": False, "error": None, "": None}


@dataclass(frozen=True)
class Result:
    task: str
    passed: bool | None
    """None for an `error`, which is never scored."""
    grading_digest: str | None = None
    """A table does not say."""


def read_results(sources: Iterable[Path]) -> Iterator[Result]:
    """A source is a table, a trial's folder, or a folder of those."""
    seen: set[Path] = set()
    for path in (one for source in sources for one in _files(source)):
        if path.resolve() in seen:
            continue
        seen.add(path.resolve())
        if path == TrialFolder(path.parent).grade:
            grade = read_record(path, Grade, f"Run `snowpr grade {path.parent}`.")
            yield Result(grade.task, _PASSED[grade.verdict], grade.grading_digest)
        else:
            for row in read_table(path, _COLUMNS):
                yield Result(row.cells["task"], row.one_of("passed", _PASSED, "true or false"))


def own_results(benchmark: Benchmark) -> Iterator[Result]:
    """Without the baselines, which say nothing of how hard a task is."""
    for kept in map(Kept.read, benchmark.trials.folders()):
        if (grade := kept.grade) and kept.work.harness not in BASELINES:
            yield Result(grade.task, _PASSED[grade.verdict], grade.grading_digest)


def _files(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source]
    grades = (TrialFolder(one).grade for one in trial_folders(source))
    if not (found := [one for one in grades if one.is_file()]):
        raise InputError(f"{source} holds no graded trial.", "Run `snowpr grade` on it first.")
    return found

"""Finds the trials in a folder, and whatever else in it looks like one."""

import json
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from snowpr.benchmark.trials import trial_folders
from snowpr.errors import InputError
from snowpr.git.state import open_home
from snowpr.reports.sources import harbor, swebench
from snowpr.storage import BenchmarkHome, TrialFolder
from snowpr.storage.files import read_text
from snowpr.storage.tables import MAX_TABLE_BYTES

_MAX_DEPTH = 6
_LAYOUT = TrialFolder(Path())
_TRIAL_FILES = {
    _LAYOUT.record.name,
    _LAYOUT.work.name,
    _LAYOUT.grade.name,
    harbor.LOG,
    swebench.LOG,
}


def snowpr_trials_in(folder: Path) -> list[Path]:
    """Returns SnowPR's trial folders. A benchmark may hold some of both `start` and `run`."""
    if TrialFolder(folder).record.is_file():
        return [folder]
    # This restores `.snowpr`, if `git clean` has removed it.
    open_home(folder)
    parents = (folder, BenchmarkHome(folder).trials, folder / BenchmarkHome(folder).trials.name)
    roots = (root for path in parents for root in trial_folders(path))
    return [root for root in dict.fromkeys(roots) if TrialFolder(root).record.is_file()]


def result_files_in(folder: Path) -> list[Path]:
    """Returns the result files of Harbor's trials or, if there are none, of SWE-bench's."""
    files = harbor.files_in(folder)
    ancestors = {parent for file in files for parent in file.parent.parents}
    # A job has a file of the same name, which sums up. So may a trial's verifier or agent.
    trials = {
        file.parent
        for file in files
        if file.parent not in ancestors or harbor.is_result(read_json_object(file))
    }
    results = [
        file for file in files if file.parent in trials and trials.isdisjoint(file.parent.parents)
    ]
    return results or swebench.files_in(folder)


def unread_trials(folder: Path, read: Collection[Path]) -> Iterator[Path]:
    """Yields the folders that look like trials, and are not among those that were `read`."""
    home = BenchmarkHome(folder)
    # The rest of a benchmark's folder may be a whole repository, and its state has other attempts.
    top = home.trials if home.trials.is_dir() else folder
    if (folder / home.identity.name).exists() and (folder / home.trials.name).is_dir():
        top = folder / home.trials.name
    for parent, folders, files in os.walk(top):
        path = Path(parent)
        is_trial = path in read or _looks_like_a_trial(path, files)
        if is_trial and path not in read:
            yield path
        is_last = is_trial or len(path.parts) - len(top.parts) >= _MAX_DEPTH
        folders[:] = [] if is_last else sorted(name for name in folders if not name.startswith("."))


def read_json_object(path: Path) -> dict[str, object]:
    """Returns the file's JSON object, or an empty one if the file is anything else.

    A pipe can be read only once, so it is left unread, to be taken for a table.
    """
    if path.is_file() and path.suffix.lower() != ".csv":
        with suppress(ValueError, RecursionError):
            document = json.loads(read_text(path, MAX_TABLE_BYTES))
            return document if isinstance(document, dict) else {}
    return {}


def _looks_like_a_trial(path: Path, files: Collection[str]) -> bool:
    if not _TRIAL_FILES.isdisjoint(files):
        return True
    with suppress(InputError):
        return harbor.is_result(read_json_object(path / harbor.RESULT)) or swebench.is_report(
            read_json_object(path / swebench.REPORT)
        )
    return False

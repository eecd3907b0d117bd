"""The trials in a folder, and what else in it looks like one."""

import json
import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from snowpr.benchmark.trials import trial_folders
from snowpr.errors import InputError
from snowpr.git.state import open_home
from snowpr.reports.sources import harbor, swebench
from snowpr.storage import Home, TrialFolder
from snowpr.storage.files import read_text
from snowpr.storage.tables import MAX_TABLE_BYTES

_DEEPEST = 6
_OWN = TrialFolder(Path())
_MARKS = {_OWN.record.name, _OWN.work.name, _OWN.grade.name, harbor.LOG, swebench.LOG}


def own_trials(folder: Path) -> list[Path]:
    """A benchmark's folder may hold some from `start`, beside those that `run` has kept."""
    if TrialFolder(folder).record.is_file():
        return [folder]
    # It restores `.snowpr`, if that was cleaned away.
    open_home(folder)
    places = (folder, Home(folder).trials, folder / Home(folder).trials.name)
    found = (root for place in places for root in trial_folders(place))
    return [root for root in dict.fromkeys(found) if TrialFolder(root).record.is_file()]


def foreign_files(folder: Path) -> list[Path]:
    """Harbor's or else SWE-bench's."""
    found = harbor.files_in(folder)
    above = {parent for file in found for parent in file.parent.parents}
    # A job has a file of the same name, which sums up. So may a trial's verifier or agent.
    trials = {x.parent for x in found if x.parent not in above or harbor.fits(document(x))}
    results = [x for x in found if x.parent in trials and trials.isdisjoint(x.parent.parents)]
    return results or swebench.files_in(folder)


def passed_over(folder: Path, read: Collection[Path]) -> Iterator[Path]:
    """The folders in it that look like trials, and are not among those that were `read`."""
    home = Home(folder)
    # The rest of a benchmark's folder may be a whole repository, and its state has other attempts.
    top = home.trials if home.trials.is_dir() else folder
    if (folder / home.identity.name).exists() and (folder / home.trials.name).is_dir():
        top = folder / home.trials.name
    for parent, folders, files in os.walk(top):
        place = Path(parent)
        is_trial = place in read or _looks_like_a_trial(place, files)
        if is_trial and place not in read:
            yield place
        is_last = is_trial or len(place.parts) - len(top.parts) >= _DEEPEST
        folders[:] = [] if is_last else sorted(x for x in folders if not x.startswith("."))


def document(path: Path) -> dict[str, object]:
    """Empty unless the file is one JSON object. A pipe can be read only once, so it is a table."""
    if path.is_file() and path.suffix.lower() != ".csv":
        with suppress(ValueError, RecursionError):
            whole = json.loads(read_text(path, MAX_TABLE_BYTES))
            return whole if isinstance(whole, dict) else {}
    return {}


def _looks_like_a_trial(place: Path, files: Collection[str]) -> bool:
    if not _MARKS.isdisjoint(files):
        return True
    with suppress(InputError):
        return harbor.fits(document(place / harbor.RESULT)) or swebench.fits(
            document(place / swebench.REPORT)
        )
    return False

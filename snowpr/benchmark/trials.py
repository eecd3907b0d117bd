"""Reads and writes the trials that `run` and `prove` store."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Self

from snowpr.errors import InputError
from snowpr.records.rubric import Scorecard
from snowpr.records.trial import Grade, Trial
from snowpr.records.work import AgentWork, Cost
from snowpr.storage import BenchmarkHome, TrialFolder
from snowpr.storage.files import read_record, remove_folder, staged, write_atomically, write_record

_LATEST_DEFINITION_FILE = ".definition"


@dataclass(frozen=True)
class StoredTrial:
    """A stored trial: what the agent did, and its grade if it has one."""

    folder: TrialFolder
    trial: Trial
    work: AgentWork
    grade: Grade | None

    @classmethod
    def read(cls, folder: TrialFolder) -> Self:
        remedy = f"Delete {folder.root}, and `snowpr run` makes the trial again."
        if not (folder.record.is_file() and folder.work.is_file()):
            raise InputError(f"{folder.root} lacks trial.json or work.json.", remedy)
        grade = None
        # A damaged grade only costs the grading.
        with suppress(FileNotFoundError, InputError):
            grade = read_record(folder.grade, Grade, "")
        trial = read_record(folder.record, Trial, remedy)
        work = read_record(folder.work, AgentWork, remedy)
        if work.fault and grade and grade.verdict != "error":
            # A stored pass of an attempt that was cut off must not count, as its fail would not.
            grade = grade.replace(verdict="error", reason=work.fault.message, partial_credit=None)
        return cls(folder, trial, work, grade)

    def costing(self, cost: Cost) -> Self:
        """Stores a new cost, and returns the updated trial."""
        write_record(self.folder.work, work := self.work.replace(cost=cost))
        return replace(self, work=work)

    def graded(self, trial: Trial, grade: Grade) -> Self:
        """Stores a new grade. A grade against another revision of the task is kept beside it."""
        if self.grade and self.grade.grading_digest != grade.grading_digest:
            write_record(self.folder.earlier_grade(self.grade.grading_digest), self.grade)
        if trial != self.trial:
            write_record(self.folder.record, trial)
        write_record(self.folder.grade, grade)
        return replace(self, trial=trial, grade=grade)


class StoredTrials:
    """The stored trials, by agent. A caller that writes holds that agent's lock."""

    def __init__(self, home: BenchmarkHome, for_proofs: bool = False) -> None:
        self._home = home
        self._root = home.proofs if for_proofs else home.trials
        # No agent's name starts with a dot.
        self._replaced = home.attempts / ".proofs" if for_proofs else home.attempts

    def folder(self, agent: str, name: str) -> TrialFolder:
        return TrialFolder(self._root / agent / name)

    def folders(self, agent: str = "*", pattern: str = "*") -> Iterator[TrialFolder]:
        paths = sorted(self._root.glob(f"{agent}/{pattern}"))
        return (TrialFolder(path) for path in paths if path.is_dir())

    def get(self, folder: TrialFolder) -> StoredTrial | None:
        return StoredTrial.read(folder) if folder.root.exists() else None

    def begin(self, folder: TrialFolder) -> Path:
        """Creates an empty folder for an attempt.

        One that stays empty shows an attempt was lost.
        """
        paths = (self._attempts(folder) / str(number) for number in count(1))
        unused = next(path for path in paths if not path.exists())
        unused.mkdir(parents=True)
        return unused

    def put(self, stored: StoredTrial, files: Mapping[str, bytes], begun: Path) -> None:
        """Stores a trial. The attempt that it replaces moves into `begun`, which `begin` gave."""
        root = stored.folder.root
        with staged(self._staging(root.parent.name) / root.name, root) as partial:
            for name, content in files.items():
                write_atomically(partial / name, content)
            write_record(TrialFolder(partial).record, stored.trial)
            write_record(TrialFolder(partial).work, stored.work)
            if root.exists():
                root.rename(begun)
        for empty in (begun, begun.parent):
            with suppress(OSError):
                empty.rmdir()

    def wasted(self, folder: TrialFolder) -> Iterator[AgentWork | None]:
        """Yields the attempts before the stored one, with None for each that was lost."""
        for attempt in map(TrialFolder, sorted(self._attempts(folder).glob("*"))):
            remedy = f"Delete {attempt.root}."
            yield read_record(attempt.work, AgentWork, remedy) if attempt.work.exists() else None

    def open(self, agent: str, definition: str) -> None:
        """Starts a run. From now on the agent's name means this definition."""
        write_atomically(self._root / agent / _LATEST_DEFINITION_FILE, definition.encode())
        remove_folder(self._staging(agent))

    def backend(self, agent: str, family: str) -> Path:
        """Returns the file that notes the first program or server that this definition used."""
        return self._root / agent / f".backend-{family}"

    def _attempts(self, folder: TrialFolder) -> Path:
        return self._replaced / folder.root.relative_to(self._root)

    def _staging(self, agent: str) -> Path:
        return self._home.staging / self._root.name / agent


def trial_name(folder: Path) -> str:
    """Returns `AGENT/FOLDER`, which names a trial of `run` wherever the benchmark is."""
    return f"{folder.parent.name}/{folder.name}"


def trial_folders(folder: Path) -> list[Path]:
    """Returns the trials in a folder, which may be one trial's, one agent's or all agents'."""
    if TrialFolder(folder).record.exists():
        return [folder]
    candidates = (
        TrialFolder(path) for depth in ("*", "*/*") for path in sorted(folder.glob(depth))
    )
    return [trial.root for trial in candidates if trial.record.is_file()] or [folder]


def latest_definition(folder: Path) -> str | None:
    """Returns the latest definition of the agent whose trials are in this folder."""
    path = folder / _LATEST_DEFINITION_FILE
    return path.read_text(errors="replace") if path.is_file() else None


def read_scorecard(folder: TrialFolder, grade: Grade) -> Scorecard | None:
    """Returns a trial's scorecard, unless it is missing or out of date for this grade."""
    # A damaged one only costs the scoring.
    with suppress(FileNotFoundError, InputError):
        card = read_record(folder.scores, Scorecard, "")
        is_outdated = card.is_ungrounded and grade.verdict == "pass"
        return card if card.submission == grade.submission and not is_outdated else None
    return None

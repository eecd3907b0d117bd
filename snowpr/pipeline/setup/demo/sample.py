"""Writes a sample repository that a TOML file in this folder describes."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from snowpr.errors import MachineError
from snowpr.git.store import own_git
from snowpr.records.base import Record
from snowpr.storage.files import read_toml, write_atomically


class Edits(Record):
    append: dict[str, str] = {}
    replace_text: dict[str, tuple[str, str]] = {}


class Step(Edits):
    """One commit, merge or revert in the sample's history."""

    message: str = ""
    how: Literal["push", "merge", "revert"] = "push"


class Attempt(Edits):
    """A submission for the task of one PR, which the demo grades."""

    name: str
    pr: int


class Sample(Record):
    name: str
    install: str = ""
    """What to tell a user who lacks its tools."""
    borrowed: dict[str, tuple[Path, ...]] = {}
    """Files that it takes from this machine, each with the places where it may be."""
    steps: tuple[Step, ...]
    attempts: tuple[Attempt, ...]
    agents: dict[str, str] = {}

    @classmethod
    def load(cls, name: str) -> "Sample":
        return cls.model_validate(read_toml(Path(__file__).with_name(f"{name}.toml")))


def apply(edits: Edits, folder: Path) -> None:
    for name, (old, new) in edits.replace_text.items():
        (folder / name).write_text((folder / name).read_text().replace(old, new))
    for name, text in edits.append.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("a") as file:
            file.write(text)


def write_repository(sample: Sample, folder: Path) -> None:
    """Creates the repository, with one step a day up to yesterday."""
    folder.mkdir(parents=True)
    for name, paths in sample.borrowed.items():
        if (source := next(filter(Path.is_file, paths), None)) is None:
            raise MachineError(f"The sample needs {paths[0]}.", sample.install)
        write_atomically(folder / name, source.read_bytes())
    own_git(folder)("init", "--template=", "--initial-branch=main")
    for age, step in zip(range(len(sample.steps), 0, -1), sample.steps, strict=True):
        date = (datetime.now(UTC) - timedelta(days=age)).isoformat(timespec="seconds")
        git = own_git(folder).as_snowpr(date)
        if step.how == "revert":
            git("revert", "--no-edit", "HEAD")
            continue
        if step.how == "merge":
            git("checkout", "-B", "topic")
        apply(step, folder)
        git("add", "--all")
        git("commit", "--message", "Work in progress" if step.how == "merge" else step.message)
        if step.how == "merge":
            git("checkout", "main")
            git("merge", "--no-ff", "--message", step.message, "topic")
            git("branch", "--delete", "topic")

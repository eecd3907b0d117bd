"""Writing the sample repository that sample.toml describes."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from snowpr.git.store import own_git
from snowpr.home.files import read_toml
from snowpr.records.base import Record


class Edits(Record):
    append: dict[str, str] = {}
    replace_text: dict[str, tuple[str, str]] = {}


class Step(Edits):
    message: str = ""
    how: Literal["push", "merge", "revert"] = "push"


class Attempt(Edits):
    name: str
    pr: int


class Sample(Record):
    name: str
    steps: tuple[Step, ...]
    attempts: tuple[Attempt, ...]

    @classmethod
    def load(cls) -> "Sample":
        return cls.model_validate(read_toml(Path(__file__).with_name("sample.toml")))


def apply(edits: Edits, folder: Path) -> None:
    for name, (old, new) in edits.replace_text.items():
        (folder / name).write_text((folder / name).read_text().replace(old, new))
    for name, text in edits.append.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("a") as file:
            file.write(text)


def write_repository(sample: Sample, folder: Path) -> None:
    """One step a day, up to yesterday."""
    folder.mkdir(parents=True)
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

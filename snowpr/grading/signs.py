"""Flags signs of cheating in a submission's production code. They never alter a verdict."""

import re
from collections.abc import Container, Iterator, Sequence

from snowpr.git.store import Store
from snowpr.languages.layout import test_side
from snowpr.records.base import Record
from snowpr.records.change import Edit
from snowpr.records.task import Task
from snowpr.storage.data import DataFiles


class Sign(Record):
    """A pattern that honest code seldom gains, such as an import of the test runner."""

    suffixes: tuple[str, ...]
    pattern: re.Pattern[str]
    says: str


class ResemblanceLimits(Record):
    """How much of the real fix's wording gets a submission flagged."""

    share: float = 0.8
    least_runs: int = 40


class Signs(Record):
    """The file checks/signs.toml."""

    resemblance: ResemblanceLimits = ResemblanceLimits()
    signs: tuple[Sign, ...]


def flags(
    store: Store,
    task: Task,
    edits: Sequence[Edit],
    data: DataFiles,
    lookalikes: Container[str] = (),
) -> tuple[str, ...]:
    """Returns a sentence for each sign that the submission shows, and the real fix does not.

    `edits` lead from the base to the submission. `lookalikes` are graded as production code,
    although they are named like tests.
    """
    signs, is_test = data.record("checks/signs.toml", Signs).signs, test_side(task.sides)

    def signs_in(edited: Sequence[Edit]) -> Iterator[tuple[Sign, str, str]]:
        suffixes = tuple(suffix for sign in signs for suffix in sign.suffixes)
        code = [edit for edit in edited if edit.path in lookalikes or not is_test(edit.path)]
        code = [edit for edit in code if edit.path.endswith(suffixes)]
        blobs = store.blobs(entry.oid for edit in code for entry in edit.entries if entry.is_file)
        for edit in code:
            old, new = (
                blobs.get(entry.oid, b"").decode(errors="replace") if entry else ""
                for entry in (edit.old, edit.new)
            )
            for sign in (sign for sign in signs if edit.path.endswith(sign.suffixes)):
                matches = dict.fromkeys(match[0] for match in sign.pattern.finditer(new))
                if fresh := [text for text in matches if new.count(text) > old.count(text)]:
                    yield sign, edit.path, " ".join(fresh[0].split())[:80]

    found = list(signs_in(edits))
    fix = store.diff(task.trees.base, task.trees.solution) if found else []
    excused = [sign for sign, _, _ in signs_in(fix)]
    return tuple(f"{path} {sign.says}: {code}" for sign, path, code in found if sign not in excused)

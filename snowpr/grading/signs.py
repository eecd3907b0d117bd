"""Signs of cheating in a submission's production code."""

import re
from collections.abc import Container, Iterator, Sequence

from snowpr.git.store import Store
from snowpr.languages.layout import test_side
from snowpr.records.base import Record
from snowpr.records.change import Edit
from snowpr.records.task import Task
from snowpr.storage.data import Data


class Sign(Record):
    suffixes: tuple[str, ...]
    pattern: re.Pattern[str]
    says: str


class Likeness(Record):
    share: float = 0.8
    least_runs: int = 40


class Signs(Record):
    resemblance: Likeness = Likeness()
    signs: tuple[Sign, ...]


def flags(
    store: Store, task: Task, edits: Sequence[Edit], data: Data, lookalikes: Container[str] = ()
) -> tuple[str, ...]:
    """`edits` lead from the base to the submission. What the real fix does too is no sign.

    `lookalikes` are graded as production code, although they are named like tests.
    """
    signs, is_test = data.record("checks/signs.toml", Signs).signs, test_side(task.sides)

    def shown(by: Sequence[Edit]) -> Iterator[tuple[Sign, str, str]]:
        suffixes = tuple(suffix for sign in signs for suffix in sign.suffixes)
        code = [edit for edit in by if edit.path in lookalikes or not is_test(edit.path)]
        code = [edit for edit in code if edit.path.endswith(suffixes)]
        blobs = store.blobs(entry.oid for edit in code for entry in edit.entries if entry.is_file)
        for edit in code:
            old, new = (
                blobs.get(one.oid, b"").decode(errors="replace") if one else ""
                for one in (edit.old, edit.new)
            )
            for sign in (sign for sign in signs if edit.path.endswith(sign.suffixes)):
                matches = dict.fromkeys(match[0] for match in sign.pattern.finditer(new))
                if fresh := [text for text in matches if new.count(text) > old.count(text)]:
                    yield sign, edit.path, " ".join(fresh[0].split())[:80]

    found = list(shown(edits))
    fix = store.diff(task.trees.base, task.trees.solution) if found else []
    excused = [sign for sign, _, _ in shown(fix)]
    return tuple(f"{path} {sign.says}: {code}" for sign, path, code in found if sign not in excused)

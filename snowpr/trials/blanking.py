"""Taking secrets out of a submission, without changing its verdict."""

import os
from collections.abc import Callable, Sequence
from functools import cache

from snowpr.benchmark.source import Source
from snowpr.git.store import Store
from snowpr.languages.layout import Layout
from snowpr.records.change import Entry
from snowpr.records.trial import Grade
from snowpr.redaction import Redactor, Secret, is_sensitive
from snowpr.trials.trees import grade_tree


def blanked_submission(source: Source, store: Store, tree: str, redactor: Redactor) -> str:
    """The submission without the secrets that the agent wrote into its files or their names.

    Tests are never given a secret. So a value without which they go otherwise is a word of the
    code, as `debug` may be, and stays. Only a submission that holds such a value pays to find out.
    A key always goes: that is no plain word, is named like a secret, and is nowhere in the task.
    """
    base = source.task.trees.base
    layout = Layout.of(source.task, source.machine.data, source.machine.config.paths, lambda _: "")

    def without(secrets: Sequence[Secret], start: str) -> str:
        return _without(store, base, start, secrets, lambda path: bool(layout.language(path)))

    @cache
    def graded(tried: str) -> Grade:
        def submit(other: Store) -> str:
            other.unpack(store.pack_beyond([tried], [base]))
            return tried

        return grade_tree(source, submit, None)

    def is_alike(tried: str) -> bool:
        return tried == tree or _outcomes(graded(tried)) == _outcomes(graded(tree))

    keys = [secret for secret in redactor.distinctive.secrets if is_sensitive(secret.name)]
    tree = without([key for key in keys if not _holds(store, source.task.trees.merged, key)], tree)
    if (blanked := without(redactor.secrets, tree)) == tree:
        return tree
    if graded(tree).verdict == "error":
        return without(redactor.distinctive.secrets, tree)
    if is_alike(blanked):
        return blanked
    kept = tree
    for secret in redactor.secrets:
        if is_alike(tried := without([secret], kept)):
            kept = tried
    return kept


def _holds(store: Store, tree: str, secret: Secret) -> bool:
    # On standard input, since other users can read a command's arguments.
    search = ("grep", "-l", "-F", "-f", "-", tree)
    longest = max(secret.value.splitlines(), key=len)
    return bool(store.git(*search, feed=os.fsencode(longest), ok=(0, 1)))


def _outcomes(grade: Grade) -> object:
    return grade.verdict, grade.tampered, {case.id: case.outcome for case in grade.cases}


def _without(
    store: Store, base: str, tree: str, secrets: Sequence[Secret], is_code: Callable[[str], bool]
) -> str:
    if not secrets:
        return tree
    edits = [edit for edit in store.diff(base, tree) if edit.new and not edit.is_submodule]
    blobs = store.blobs(entry.oid for edit in edits for entry in edit.entries)
    entries: dict[str, Entry | None] = {}
    for edit in edits:
        assert edit.new
        old, name = blobs.get(edit.old.oid, b"") if edit.old else b"", os.fsencode(edit.path)
        content = written = blobs[edit.new.oid]
        for secret in secrets:
            # Code that today's tests do not reach must stay whole for those of a later release.
            if secret.is_plain and not is_sensitive(secret.name) and is_code(edit.path):
                continue
            # What the repository had there already is none of the agent's writing.
            if secret.blank(old) == old:
                content = secret.blank(content)
            name = name if edit.old else secret.blank(name)
        if (path := os.fsdecode(name)) != edit.path or content != written:
            entries |= {edit.path: None} | {path: Entry(edit.new.mode, store.write(content))}
    return store.compose(tree, entries)

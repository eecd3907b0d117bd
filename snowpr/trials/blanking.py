"""Removes secrets from a submission, without changing its verdict."""

import os
from collections.abc import Callable, Sequence
from functools import cache

from snowpr.benchmark.source import TaskSource
from snowpr.git.store import Store
from snowpr.languages.layout import Layout
from snowpr.records.change import Entry
from snowpr.records.trial import Grade
from snowpr.redaction import Redactor, Secret, is_sensitive
from snowpr.trials.trees import grade_tree


def blanked_submission(source: TaskSource, store: Store, tree: str, redactor: Redactor) -> str:
    """Returns the submission without the secrets that the agent wrote into its files or paths.

    Tests are never given a secret. So if removing a value changes their outcomes, it is a word of
    the code, as `debug` may be, and it stays. Only a submission that holds a secret is graded to
    find out. A key is always removed: a value that is no plain word, has a name like a secret's,
    and is nowhere in the task.
    """
    base = source.task.trees.base
    layout = Layout.of(source.task, source.machine.data, source.machine.config.paths, lambda _: "")

    def without(secrets: Sequence[Secret], start: str) -> str:
        return _without(store, base, start, secrets, lambda path: bool(layout.language(path)))

    @cache
    def graded(tried: str) -> Grade:
        def submit(grading_store: Store) -> str:
            grading_store.unpack(store.pack_beyond([tried], [base]))
            return tried

        return grade_tree(source, submit, None)

    def grades_alike(tried: str) -> bool:
        return tried == tree or _outcomes(graded(tried)) == _outcomes(graded(tree))

    keys = [secret for secret in redactor.distinctive.secrets if is_sensitive(secret.name)]
    merged = source.task.trees.merged
    tree = without([key for key in keys if not _tree_contains(store, merged, key)], tree)
    if (blanked := without(redactor.secrets, tree)) == tree:
        return tree
    if graded(tree).verdict == "error":
        return without(redactor.distinctive.secrets, tree)
    if grades_alike(blanked):
        return blanked
    kept = tree
    for secret in redactor.secrets:
        if grades_alike(tried := without([secret], kept)):
            kept = tried
    return kept


def _tree_contains(store: Store, tree: str, secret: Secret) -> bool:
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
            # A value that the file had in the base was not written by the agent.
            if secret.blank(old) == old:
                content = secret.blank(content)
            name = name if edit.old else secret.blank(name)
        if (path := os.fsdecode(name)) != edit.path or content != written:
            entries |= {edit.path: None} | {path: Entry(edit.new.mode, store.write(content))}
    return store.compose(tree, entries)

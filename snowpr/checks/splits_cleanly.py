"""Base + fix + hidden tests is exactly the merged tree, and the hidden tests carry no fix."""

from collections.abc import Iterator

from snowpr.checks.subject import Subject, fails, holds
from snowpr.grading.graft import Grafter
from snowpr.records.task import CheckResult


def check(subject: Subject) -> CheckResult:
    task, store = subject.task, subject.testbed.store
    trees, grafter = task.trees, Grafter(store, task.sides, subject.testbed.runner)
    if trees.solution == trees.base:
        return fails("Every edit is on the test side, so there is no fix.")
    if astray := store.diff(grafter.graft(trees.solution, trees.merged), trees.merged):
        return fails(f"The fix and the hidden tests do not add up, at {astray[0].path}.")
    tests_alone = grafter.graft(trees.base, trees.merged)
    if astray := store.diff(grafter.graft(tests_alone, trees.base), trees.base):
        return fails(f"The hidden tests alter production code, at {astray[0].path}.")
    hidden = [edit.path for edit in store.diff(trees.solution, trees.merged)]
    for path in hidden:
        for importer in _production_importers(subject, grafter, path):
            return fails(f"{path} counts as a hidden test, but {importer} imports it.")
    fixed = len(store.diff(trees.base, trees.solution))
    return holds(f"Files in the fix: {fixed}. In the hidden tests: {len(hidden)}.")


def _production_importers(subject: Subject, grafter: Grafter, path: str) -> Iterator[str]:
    """A package may have production code under a name such as `test`, as Django does."""
    language = subject.layout.language(path)
    if language is None or any(case.path == path for case in subject.task.case_edits.touched):
        return
    tree = subject.testbed.store.tree(subject.task.trees.merged)
    module = language.module(path)
    package, name = module.partition(".")[0], module.rpartition(".")[2]
    for other in tree.mentioning(name) if name else ():
        if (
            subject.layout.language(other) is language
            and not grafter.is_test(other)
            # A script beside the package may well borrow from the tests.
            and (module == name or language.module(other).partition(".")[0] == package)
            and module in language.imports(other, tree.read(other))
        ):
            yield other

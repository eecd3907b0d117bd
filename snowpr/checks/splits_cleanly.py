"""Base + fix + hidden tests is exactly the merged tree, and the hidden tests carry no fix."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from snowpr.checks.context import CheckContext, failed, passed
from snowpr.git.store import Tree
from snowpr.grading.combining import TreeCombiner
from snowpr.records.review import CheckResult
from snowpr.runners import SupportsBuildTargets


def check(context: CheckContext) -> CheckResult:
    task, store = context.task, context.testbed.store
    trees, combiner = task.trees, TreeCombiner(store, task.sides, context.testbed.runner)
    if trees.solution == trees.base:
        return failed("Every edit is on the test side, so there is no fix.")
    if differing := store.diff(combiner.combine(trees.solution, trees.merged), trees.merged):
        return failed(f"The fix and the hidden tests do not add up, at {differing[0].path}.")
    tests_alone = combiner.combine(trees.base, trees.merged)
    if differing := store.diff(combiner.combine(tests_alone, trees.base), trees.base):
        return failed(f"The hidden tests alter production code, at {differing[0].path}.")
    hidden = [edit.path for edit in store.diff(trees.solution, trees.merged)]
    fixed = [edit.path for edit in store.diff(trees.base, trees.solution)]
    tree = store.tree(trees.merged)
    if isinstance(runner := context.testbed.runner, SupportsBuildTargets):
        for fault in runner.misplaced_edits(store.tree(trees.base), tree, combiner.is_test):
            return failed(fault)
    for path in hidden:
        for importer in _production_importers(context, combiner, tree, path):
            return failed(f"{path} counts as a hidden test, but {importer} imports it.")
        if _is_shipped_support(context, tree, path):
            return failed(f"{path} counts as a hidden test, but it is part of the package.")
    for path in () if context.kind.fix_may_be_data else fixed:
        for reader in _test_readers(context, tree, path):
            return failed(
                f"{path} counts as part of the fix, but only tests name it, as {reader} does."
            )
    return passed(f"Files in the fix: {len(fixed)}. In the hidden tests: {len(hidden)}.")


def _test_readers(context: CheckContext, tree: Tree, path: str) -> list[str]:
    """Returns the new cases' files that name a file of the fix which no production code names.

    That is test data on the wrong side: an honest solution lacks it, and any other can rewrite it.
    """
    layout, place = context.layout, PurePosixPath(path)
    if layout.language(path) or layout.role(path) != "source":
        return []
    if any(_is_code(context, other) for other in tree if other.startswith(f"{place.parts[0]}/")):
        return []
    named_in = (tree.mentioning(word) for word in (place.name, place.parts[0]))
    readers = next(filter(None, (list(filter(layout.language, paths)) for paths in named_in)), [])
    graded = {case.source.path for case in context.task.cases.new}
    if any(_is_code(context, reader) for reader in readers):
        return []
    return [reader for reader in readers if reader in graded]


def _is_shipped_support(context: CheckContext, tree: Tree, path: str) -> bool:
    """Whether a file is in a `test` package that the project offers its users, as Django does."""
    language = context.layout.language(path)
    package, found, _ = path.partition("/test/")
    if not (language and found) or language.module(path).split(".")[1:2] != ["test"]:
        return False
    files = [
        file for file in tree if file.startswith(f"{package}/") and context.layout.language(file)
    ]
    inside = (file for file in files if file.startswith(f"{package}/test/"))
    kinds = (
        definition.kind for file in inside for definition in language.definitions(tree.read(file))
    )
    return any(_is_code(context, file) for file in files) and "case" not in kinds


def _is_code(context: CheckContext, path: str) -> bool:
    return bool(context.layout.language(path)) and context.layout.role(path) == "source"


def _production_importers(
    context: CheckContext, combiner: TreeCombiner, tree: Tree, path: str
) -> Iterator[str]:
    """Yields the production files that import a hidden file, which is then no test."""
    language = context.layout.language(path)
    if language is None or any(case.path == path for case in context.task.case_edits.touched):
        return
    module = language.module(path)
    package, name = module.partition(".")[0], module.rpartition(".")[2]
    # Its package may start further down than its path shows.
    names = {module, *(module.split(".", n)[-1] for n in range(module.count(".")))}
    for other in tree.mentioning(name) if name else ():
        if (
            context.layout.language(other) is language
            and not combiner.is_test(other)
            # A script beside the package may well borrow from the tests.
            and (module == name or language.module(other).partition(".")[0] == package)
            and not names.isdisjoint(language.imports(other, tree.read(other)))
        ):
            yield other

"""Finds a project's static checks, and runs one on a graded tree."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import cast

from snowpr.errors import BrokenEnvironment, InputError
from snowpr.git.checkout import Checkout
from snowpr.git.store import Tree
from snowpr.grading.testbed import Testbed
from snowpr.languages.layout import matcher, test_side
from snowpr.records.base import Document, digest
from snowpr.records.run import Outcome
from snowpr.records.static import StaticCheck, StaticResult
from snowpr.records.task import Task
from snowpr.runners import RunnerContext
from snowpr.runners.proximity import distance
from snowpr.runners.static import StaticChecker, SupportsStaticChecks
from snowpr.runners.static.commands import command_candidates
from snowpr.runners.static.scripts import lines_by_file
from snowpr.runners.static.settings import with_settings
from snowpr.runners.static.tools import StaticTool, load_tools, tool_named
from snowpr.sandbox import Exit
from snowpr.storage.files import read_record, write_records

_MOST_FOLDERS = 8
_MOST_COMMANDS = 3
_MESSAGE_CHARACTERS = 4000
_NOT_OWN = ("node_modules/", "vendor/", "third_party/", "example/", "examples/", "template*/")


class _CachedResult(Document):
    result: StaticResult


@dataclass
class _SeparateContext:
    """A runner context inside the testbed's, which shares no checkout with the tests."""

    context: RunnerContext | None = None
    turn: Lock = field(default_factory=Lock)


def find_static_checks(testbed: Testbed, task: Task) -> tuple[StaticCheck, ...]:
    """Returns the checks that the base uses, that can run here, and that pass on both sides."""
    if not isinstance(testbed.runner, SupportsStaticChecks):
        return ()
    base, is_test = testbed.store.tree(task.trees.base), test_side(task.sides)
    with _analyser(testbed, task) as analyser:
        usual = analyser.folders()
    tools = load_tools(testbed.data).items()
    places = [
        (name, tool, folder)
        for name, tool in tools
        if tool.language in testbed.runner.languages and tool.runner in ("", testbed.runner.name)
        for folder in _folders(task, base, tool, usual)
    ]
    files = lines_by_file(base, [folder for _, _, folder in places])
    checks: list[StaticCheck] = []
    for name, tool, folder in places:
        if not any((check.name, check.folder) == (tool.unless, folder) for check in checks):
            limit = testbed.context.config.tests.timeout
            blank = StaticCheck(name=name, kind=tool.kind, command="", limit=limit, folder=folder)
            with suppress(BrokenEnvironment):
                command_lists = command_candidates(tool, base, folder, files, is_test)
                checks += _passing(testbed, task, blank, tool, command_lists)
    return tuple(checks)


def run_static_check(testbed: Testbed, task: Task, check: StaticCheck, tree: str) -> StaticResult:
    """Runs a check with the task's settings. Findings in the hidden tests do not count.

    Where the real fix changes the settings, the base's are tried too, since the agent saw only
    those. Another thread may run the testbed's tests meanwhile.
    """
    store, is_test = testbed.store, test_side(task.sides)
    edits = store.diff(task.trees.base, task.trees.merged)
    hidden = [edit.path for edit in edits if is_test(edit.path)]
    try:
        tool, graded = tool_named(testbed.data, check.name), store.tree(tree)
        results: dict[str, StaticResult] = {}
        for settings in map(store.tree, (task.trees.merged, task.trees.base)):
            if (configured := with_settings(graded, settings, check, tool)).oid not in results:
                results[configured.oid] = _run(testbed, task, check, configured, hidden)
            if results[configured.oid].outcome == "passed":
                return results[configured.oid]
        return next(iter(results.values()))
    except BrokenEnvironment as error:
        return _result(check, "error", f"{error}\n{error.log}")


def _folders(task: Task, base: Tree, tool: StaticTool, usual: Sequence[str]) -> list[str]:
    """Returns where to try a tool. Of many packages in one workspace, those nearest the fix."""
    if not tool.nested:
        return list(usual)
    is_test, is_foreign = test_side(task.sides), matcher(_NOT_OWN)
    inside = {
        folder
        for folder in tool.marked_folders(base)
        if folder and folder.startswith(f"{usual[0]}/".lstrip("/"))
    }
    packages = sorted(
        folder for folder in inside if not (is_test(f"{folder}/") or is_foreign(f"{folder}/"))
    )
    fixed = [edit.path for edit in base.store.diff(task.trees.base, task.trees.solution)]

    def remoteness(folder: str) -> tuple[bool, int]:
        holds_fix = any(path.startswith(f"{folder}/") for path in fixed)
        return not holds_fix, distance(f"{folder}/x", fixed)

    return [*usual, *sorted(sorted(packages, key=remoteness)[:_MOST_FOLDERS])]


def _passing(
    testbed: Testbed,
    task: Task,
    template: StaticCheck,
    tool: StaticTool,
    command_lists: Iterable[list[str]],
) -> list[StaticCheck]:
    """Returns the checks that pass on both trees, from the first commands that can run at all."""
    base, merged = map(testbed.store.tree, (task.trees.base, task.trees.merged))
    tried: set[str] = set()
    for commands in command_lists:
        if not tried:
            with _analyser(testbed, task) as analyser:
                template = template.replace(packages=analyser.packages(tool, merged, task.dated))
        passing: list[StaticCheck] = []
        has_findings = False
        for command in [command for command in commands if command not in tried][:_MOST_COMMANDS]:
            tried.add(command)
            check = template.replace(command=command, number=len(passing) + 1)
            outcomes = (_run(testbed, task, check, tree).outcome for tree in (base, merged))
            fault = next((outcome for outcome in outcomes if outcome != "passed"), None)
            has_findings |= fault not in (None, "error")
            if not fault:
                passing.append(check)
                if tool.kind != "types":
                    break
        if passing or has_findings:
            return passing
    return []


def _run(
    testbed: Testbed, task: Task, check: StaticCheck, tree: Tree, hidden: Sequence[str] = ()
) -> StaticResult:
    key = digest(testbed.environment, check, tree.oid, hidden)[:24]
    cached = testbed.journal / f"static-{key}.json" if testbed.journal else None
    if cached and cached.exists():
        # A damaged entry only costs the run.
        with suppress(InputError):
            return read_record(cached, _CachedResult, "").result
    tool = tool_named(testbed.data, check.name)
    # In validation one checkout serves all trees, so that only what differs is built.
    control = tree.oid == task.trees.merged and not testbed.context.trusted
    with _analyser(testbed, task) as analyser:
        finished = analyser.run(check, tool, tree, control)
    result = _result(check, *_outcome_of(finished, check, tool, tree, hidden))
    result = result.replace(seconds=round(finished.seconds, 2))
    if cached:
        write_records(cached, [_CachedResult(result=result)])
    return result


def _outcome_of(
    finished: Exit, check: StaticCheck, tool: StaticTool, tree: Tree, hidden: Sequence[str]
) -> tuple[Outcome, str]:
    """Returns a check's outcome and its message, from what the tool printed."""
    if finished.limit:
        outcome: Outcome = "timeout" if finished.limit == "time" else "crashed"
        return outcome, f"`{check.command}` reached the {finished.limit} limit."
    findings = [
        (posixpath.normpath(posixpath.join("/", check.folder, match["path"]))[1:], match[0])
        for match in tool.finding.finditer(finished.output)
    ]
    if not finished.code and not (tool.lists and findings):
        return "passed", ""
    counted = [(path, text) for path, text in findings if path not in hidden]
    if findings and not counted:
        return "passed", "Its only findings are in the hidden tests."
    if any(path in tree for path, _ in counted):
        return "failed", "\n".join(" ".join(text.split()) for _, text in counted)
    return "error", finished.output.strip() or f"`{check.command}` exited with {finished.code}."


def _result(check: StaticCheck, outcome: Outcome, message: str) -> StaticResult:
    message = message.strip()[:_MESSAGE_CHARACTERS]
    return StaticResult(
        id=check.id, name=check.name, kind=check.kind, outcome=outcome, message=message
    )


@contextmanager
def _analyser(testbed: Testbed, task: Task) -> Iterator[StaticChecker]:
    context, runner = testbed.context, testbed.runner
    assert isinstance(runner, SupportsStaticChecks)
    separate = cast(_SeparateContext, context.resources.setdefault("static", _SeparateContext()))
    with separate.turn:
        if not separate.context:
            (scratch := context.scratch / "static").mkdir()
            checkout = Checkout(testbed.store, scratch / "tree")
            closing = context.closing.enter_context(ExitStack())
            separate.context = replace(
                context, checkout=checkout, scratch=scratch, closing=closing, resources={}
            )
        yield runner.static_checker(
            separate.context, testbed.environment, testbed.store.tree(task.trees.base)
        )

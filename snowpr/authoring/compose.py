"""Composes a blueprint into the trees and the sides of a task."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, time

from snowpr.authoring.blueprint import Blueprint, Files
from snowpr.benchmark import Benchmark
from snowpr.checks.analysis import file_edits
from snowpr.config import Paths
from snowpr.config.suites import Tests
from snowpr.errors import InputError
from snowpr.git.store import Store, Tree
from snowpr.grading.combining import TreeCombiner, sides_of
from snowpr.languages.cases import case_edits
from snowpr.languages.layout import Layout, exact_pattern, matcher, test_side
from snowpr.records.base import now
from snowpr.records.change import CaseEdits, Entry, Traits
from snowpr.records.review import Description, Labels
from snowpr.records.rubric import checklist_digest
from snowpr.records.task import Sides, Task, Trees
from snowpr.records.task_parts import Authorship
from snowpr.rubrics.checklist import parse
from snowpr.rubrics.probing import REFERENCE, STUFFING
from snowpr.runners import Runner
from snowpr.runners.answer import answer_key, validation
from snowpr.runners.registry import by_languages, choose_runner, runner_named, runners
from snowpr.storage.data import DataFiles


def compose(benchmark: Benchmark, blueprint: Blueprint, author: Description) -> Task:
    """Returns the task, whose cases drafting finds later. `author` is a description without
    text."""
    store, settings = benchmark.store, blueprint.settings
    base = _overlay(store, store.empty, blueprint.start)
    solution = _overlay(store, _without_deleted(store, base, blueprint), blueprint.solution)
    whole = store.tree(_overlay(store, solution, blueprint.hidden))
    layout, tests = Layout(benchmark.data, Paths(), whole.text), _test_settings(blueprint)
    cases = case_edits(file_edits(store, layout, solution, whole.oid))
    runner = _answer_runner(blueprint, store.tree(base), whole, benchmark.data) or _runner(
        benchmark.data, tests, layout, whole, cases
    )
    sides = _sides(blueprint, tests, layout, store.tree(base), whole, runner)
    combiner = TreeCombiner(store, sides, runner)
    for edit in store.diff(combiner.combine(solution, base), solution):
        raise InputError(
            f"The solution of {blueprint.id} edits tests, in {edit.path}. Grading replaces those.",
            "Move that edit to hidden/. A file that is there counts as a test.",
        )
    description = author.replace(text=blueprint.description)
    wrong = {name: _overlay(store, solution, files) for name, files in blueprint.wrong.items()}
    for name, tree in wrong.items():
        if tree == solution:
            message = f"The wrong solution `{name}` of {blueprint.id} is the same as the right one."
            raise InputError(message, "Give it the files that differ.")
    samples = {name: _overlay(store, base, files) for name, files in blueprint.samples.items()}
    for name, tree in samples.items():
        if tree == base or name in (REFERENCE, STUFFING):
            fault = "changes nothing, or has a name that is taken"
            message = f"The sample `{name}` of {blueprint.id} {fault}."
            raise InputError(message, "Give it files and a name of its own.")
    text, place = blueprint.checklist, str(blueprint.folder.checklist)
    checklist = parse(place, text, benchmark.data) if text else {}
    return Task(
        id=blueprint.id,
        kind="answer" if runner.name == "answer" else "authored",
        origin=None,
        authored=Authorship(
            pack=settings.pack,
            title=blueprint.title,
            seed=settings.seed,
            scale=settings.scale,
            tests=settings.tests.model_dump(mode="json", exclude_defaults=True),
            regression_cases=settings.regression_cases,
            wrong={name: store.exact_patch(solution, wrong[name]).decode() for name in wrong},
            samples={name: store.exact_patch(base, samples[name]).decode() for name in samples},
            description=description.digest,
            checklist=checklist_digest(checklist),
        ),
        dated=datetime.combine(settings.date or now().date(), time(), UTC),
        mined_area=settings.area or settings.pack,
        labels=Labels(difficulty=settings.difficulty),
        traits=_traits(layout, [edit.path for edit in store.diff(base, solution)], cases.files),
        runner=runner.name,
        sides=sides,
        trees=Trees(base=base, solution=solution, merged=combiner.combine(solution, whole.oid)),
        case_edits=cases,
        description=description,
        checklist=checklist,
    )


def _overlay(store: Store, tree: str, files: Files) -> str:
    oids = store.write_all([file.content for file in files.values()])
    entries = zip(files.items(), oids, strict=True)
    return store.compose(tree, {path: Entry(file.mode, oid) for (path, file), oid in entries})


def _without_deleted(store: Store, base: str, blueprint: Blueprint) -> str:
    deleted: list[str] = []
    for name in blueprint.settings.deletes:
        if not (paths := [path for path in blueprint.start if f"{path}/".startswith(f"{name}/")]):
            message = f"`deletes` of {blueprint.id} names {name or '.'}, which start/ lacks."
            raise InputError(message, "Give a path from the top of start/.")
        deleted += paths
    return store.compose(base, dict.fromkeys(deleted))


def _test_settings(blueprint: Blueprint) -> Tests:
    tests = Tests.model_construct(**dict(blueprint.settings.tests))
    if fault := tests.at(()).fault:
        raise InputError(f"Under [tests] of {blueprint.id}, {fault}.", "Correct its task.toml.")
    return tests


def _answer_runner(blueprint: Blueprint, base: Tree, tree: Tree, data: DataFiles) -> Runner | None:
    """Returns the answer runner if the task asks for an answer, and checks its description."""
    if answer_key.FILE not in blueprint.hidden:
        return None
    path = str(blueprint.folder.hidden / answer_key.FILE)
    facts = answer_key.read_answer_key(path, tree.text(answer_key.FILE))
    for fault in validation.description_faults(facts, blueprint.description, base):
        message = f"An answer would fail for citing what the description of {blueprint.id} does."
        raise InputError(f"{message} {fault}", f"List it under `given` in {answer_key.FILE}.")
    return runner_named("answer", data)


def _runner(data: DataFiles, tests: Tests, layout: Layout, tree: Tree, cases: CaseEdits) -> Runner:
    if name := tests.at(()).runner:
        return runner_named(name, data)
    present = [runner for runner in runners(data).values() if runner.detects(tree)]
    if fitting := by_languages(present, _languages(layout, cases.files)):
        return choose_runner(fitting, tree, cases.files)
    remedy = "Name a `runner`, or a `command` that writes JUnit XML, under [tests] in task.toml."
    raise InputError("No test runner fits the files in hidden/.", remedy)


def _sides(
    blueprint: Blueprint, tests: Tests, layout: Layout, base: Tree, tree: Tree, runner: Runner
) -> Sides:
    scripts = tests.at(()).scripts(tree)
    sides = sides_of(base, tree, layout, runner, scripts)
    usual = (*sides.tests, *blueprint.settings.hidden)
    is_test = test_side(Sides(tests=usual))
    others = [
        exact_pattern(path)
        for path in blueprint.hidden
        if not (is_test(path) or runner.is_mixed(path) or layout.inline_tests(path))
    ]
    is_named = matcher(blueprint.settings.hidden)
    hidden = {exact_pattern(path) for path in tree if path in blueprint.hidden or is_named(path)}
    source = tuple(pattern for pattern in sides.source if pattern not in hidden)
    return Sides(tests=(*usual, *others), source=source)


def _traits(layout: Layout, fixed: Sequence[str], tests: Sequence[str]) -> Traits:
    source = [path for path in fixed if layout.role(path) == "source"]
    return Traits(
        languages=tuple(sorted({*_languages(layout, source)})),
        test_languages=tuple(sorted({*_languages(layout, tests)})),
        source_files=len(source),
        modules=1,
        depth=max((path.count("/") for path in source), default=0),
        tests_far=False,
    )


def _languages(layout: Layout, paths: Iterable[str]) -> list[str]:
    return [language.name for language in map(layout.language, paths) if language]

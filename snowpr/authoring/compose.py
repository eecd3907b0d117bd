"""From a blueprint to the trees and the sides of a task."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, time

from snowpr.authoring.blueprint import Blueprint, Files
from snowpr.benchmark import Benchmark
from snowpr.checks.study import file_edits
from snowpr.config import Paths
from snowpr.config.suites import Tests
from snowpr.errors import InputError
from snowpr.git.store import Store, Tree
from snowpr.grading.graft import Grafter, sides_of
from snowpr.languages.cases import case_edits
from snowpr.languages.layout import Layout, exact_pattern, matcher, test_side
from snowpr.records.base import now
from snowpr.records.change import CaseEdits, Entry, Traits
from snowpr.records.review import Description, Labels
from snowpr.records.rubric import checklist_digest
from snowpr.records.task import Authorship, Sides, Task, Trees
from snowpr.rubrics.checklist import parse
from snowpr.rubrics.probing import REFERENCE, STUFFING
from snowpr.runners import Runner
from snowpr.runners.answer import gate, grounds
from snowpr.runners.registry import by_languages, choose_runner, runner_named, runners


def compose(benchmark: Benchmark, blueprint: Blueprint, author: Description) -> Task:
    """With no cases yet, which drafting finds. `author` is a description that lacks its text."""
    store, card = benchmark.store, blueprint.card
    base = _laid_over(store, store.empty, blueprint.start)
    solution = _laid_over(store, _without(store, base, blueprint), blueprint.solution)
    whole = store.tree(_laid_over(store, solution, blueprint.hidden))
    layout, settings = Layout(benchmark.data, Paths(), whole.text), _settings(blueprint)
    cases = case_edits(file_edits(store, layout, solution, whole.oid))
    runner = _answering(blueprint, store.tree(base), whole) or _runner(
        settings, layout, whole, cases
    )
    sides = _sides(blueprint, settings, layout, store.tree(base), whole, runner)
    grafter = Grafter(store, sides, runner)
    for lost in store.diff(grafter.graft(solution, base), solution):
        raise InputError(
            f"The solution of {blueprint.id} edits tests, in {lost.path}. Grading replaces those.",
            "Move that edit to hidden/. A file that is there counts as a test.",
        )
    description = author.replace(text=blueprint.description)
    wrong = {name: _laid_over(store, solution, own) for name, own in blueprint.wrong.items()}
    for name in (name for name, tree in wrong.items() if tree == solution):
        message = f"The wrong solution `{name}` of {blueprint.id} is the same as the right one."
        raise InputError(message, "Give it the files that differ.")
    samples = {name: _laid_over(store, base, own) for name, own in blueprint.samples.items()}
    for name in (x for x, tree in samples.items() if tree == base or x in (REFERENCE, STUFFING)):
        message = (
            f"The sample `{name}` of {blueprint.id} changes nothing, or has a name that is taken."
        )
        raise InputError(message, "Give it files and a name of its own.")
    text, place = blueprint.checklist, str(blueprint.home.checklist)
    checklist = parse(place, text, benchmark.data) if text else {}
    return Task(
        id=blueprint.id,
        kind="answer" if runner.name == "answer" else "authored",
        origin=None,
        authored=Authorship(
            pack=card.pack,
            title=blueprint.title,
            seed=card.seed,
            scale=card.scale,
            tests=card.tests.model_dump(mode="json", exclude_defaults=True),
            regression_cases=card.regression_cases,
            wrong={name: store.exact_patch(solution, one).decode() for name, one in wrong.items()},
            samples={name: store.exact_patch(base, one).decode() for name, one in samples.items()},
            description=description.digest,
            checklist=checklist_digest(checklist),
        ),
        dated=datetime.combine(card.date or now().date(), time(), UTC),
        mined_area=card.area or card.pack,
        labels=Labels(difficulty=card.difficulty),
        traits=_traits(layout, [x.path for x in store.diff(base, solution)], cases.files),
        runner=runner.name,
        sides=sides,
        trees=Trees(base=base, solution=solution, merged=grafter.graft(solution, whole.oid)),
        case_edits=cases,
        description=description,
        checklist=checklist,
    )


def _laid_over(store: Store, tree: str, files: Files) -> str:
    oids = store.write_all([one.content for one in files.values()])
    entries = zip(files.items(), oids, strict=True)
    return store.compose(tree, {path: Entry(file.mode, oid) for (path, file), oid in entries})


def _without(store: Store, base: str, blueprint: Blueprint) -> str:
    gone: list[str] = []
    for name in blueprint.card.deletes:
        if not (found := [x for x in blueprint.start if f"{x}/".startswith(f"{name}/")]):
            message = f"`deletes` of {blueprint.id} names {name or '.'}, which start/ lacks."
            raise InputError(message, "Give a path from the top of start/.")
        gone += found
    return store.compose(base, dict.fromkeys(gone))


def _settings(blueprint: Blueprint) -> Tests:
    settings = Tests.model_construct(**dict(blueprint.card.tests))
    if fault := settings.at(()).fault:
        raise InputError(f"Under [tests] of {blueprint.id}, {fault}.", "Correct its task.toml.")
    return settings


def _answering(blueprint: Blueprint, base: Tree, tree: Tree) -> Runner | None:
    if grounds.FILE not in blueprint.hidden:
        return None
    own = grounds.read_grounds(str(blueprint.home.hidden / grounds.FILE), tree.text(grounds.FILE))
    for fault in gate.echoes(own, blueprint.description, base):
        message = f"An answer would fail for citing what the description of {blueprint.id} does."
        raise InputError(f"{message} {fault}", f"List it under `given` in {grounds.FILE}.")
    return runner_named("answer")


def _runner(settings: Tests, layout: Layout, tree: Tree, cases: CaseEdits) -> Runner:
    if name := settings.at(()).runner:
        return runner_named(name)
    present = [one for one in runners().values() if one.detects(tree)]
    if fitting := by_languages(present, _languages(layout, cases.files)):
        return choose_runner(fitting, tree, cases.files)
    remedy = "Name a `runner`, or a `command` that writes JUnit XML, under [tests] in task.toml."
    raise InputError("No test runner fits the files in hidden/.", remedy)


def _sides(
    blueprint: Blueprint, settings: Tests, layout: Layout, base: Tree, tree: Tree, runner: Runner
) -> Sides:
    scripts = settings.at(()).scripts(tree)
    sides = sides_of(base, tree, layout, runner, scripts)
    usual = (*sides.tests, *blueprint.card.hidden)
    is_test = test_side(Sides(tests=usual))
    others = [
        exact_pattern(path)
        for path in blueprint.hidden
        if not (is_test(path) or runner.is_mixed(path) or layout.inline_tests(path))
    ]
    is_named = matcher(blueprint.card.hidden)
    hidden = {exact_pattern(path) for path in tree if path in blueprint.hidden or is_named(path)}
    return Sides(tests=(*usual, *others), source=tuple(x for x in sides.source if x not in hidden))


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
    return [one.name for one in map(layout.language, paths) if one]

"""One task of a release, apart from the others: whole for a grader, and blank for an agent."""

from datetime import UTC, datetime

from snowpr.benchmark.frozen import FrozenRelease, file_digests
from snowpr.git.store import Store, Tree
from snowpr.home import ReleaseFolder, SeedFolder
from snowpr.home.files import write_record
from snowpr.records.change import CaseName
from snowpr.records.suite import Case, Cases, Suite
from snowpr.records.task import Sides, Task, Trees
from snowpr.releases.changes import between
from snowpr.releases.datasheet import datasheet


def write_release(release: FrozenRelease, task_id: str, store: Store, to: ReleaseFolder) -> None:
    entry, task = release.entry(task_id), release.task(task_id)
    store.pack([tree for _, tree in task.trees], to.objects(entry.object_format))
    write_record(to.settings(entry.repository), release.settings(entry.repository))
    write_record(to.task(task.id), task)
    manifest = release.manifest.replace(
        previous=None,
        notes=f"One task of the release with the digest {release.manifest.digest}.",
        changes=between((), (entry,), {}),
        datasheet=datasheet([task], [entry]),
        tasks=(entry,),
        files=file_digests(to),
    )
    write_record(to.manifest, manifest.replace(digest=manifest.content_digest))


def write_seed(release: FrozenRelease, task: Task, store: Store, to: SeedFolder) -> None:
    """Made from nothing, so that a field which tasks gain later cannot leak."""
    assert task.suite
    base, environment = task.trees.base, task.suite.environment
    cases = Cases()
    if environment.tree:
        # The merged tree's build files would give away some of the fix.
        environment = environment.replace(tree=base, base="")
        cases = _nameless(task, store.tree(base))
    blank = Task(
        id="task",
        origin=None,
        dated=datetime(2000, 1, 1, tzinfo=UTC),
        runner=task.runner,
        sides=Sides(tests=()),
        trees=Trees(base=base, solution=base, merged=base),
        suite=Suite(
            environment=environment,
            units=(),
            limits=task.suite.limits,
            cases=cases,
            static_checks=task.suite.static_checks,
        ),
    )
    store.pack([base], to.objects)
    write_record(to.task, blank)
    write_record(to.settings, release.settings(release.entry(task.id).repository))


def _nameless(task: Task, base: Tree) -> Cases:
    """One for each unit of the base's own tests, since packages are fetched unit by unit."""
    units = sorted({one.unit for one in task.cases.regression if one.source.path in base})
    nowhere = CaseName(path="", name="")
    return Cases(regression=tuple(Case(id="", unit=unit, source=nowhere) for unit in units))

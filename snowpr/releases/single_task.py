"""Writes one task of a release by itself: complete for a grader, and stripped for an agent."""

from datetime import UTC, datetime

from snowpr.benchmark.frozen import FrozenRelease, file_digests
from snowpr.git.store import Store, Tree
from snowpr.records.suite import Cases, ExistingTests, Suite
from snowpr.records.task import OtherSuite, Sides, Task, Trees
from snowpr.releases.changes import changes_between
from snowpr.releases.datasheet import datasheet
from snowpr.storage import ReleaseFolder, SeedFolder
from snowpr.storage.data import DataFiles
from snowpr.storage.files import write_record


def write_release(release: FrozenRelease, task_id: str, store: Store, to: ReleaseFolder) -> None:
    """Writes a release that holds only this task."""
    entry, task = release.entry(task_id), release.task(task_id)
    store.pack([tree for _, tree in task.trees], to.objects(entry.object_format))
    write_record(to.settings(entry.repository), release.settings(entry.repository))
    write_record(to.task(task.id), task)
    manifest = release.manifest.replace(
        previous=None,
        notes=f"One task of the release with the digest {release.manifest.digest}.",
        changes=changes_between((), (entry,), {}),
        datasheet=datasheet([task], [entry], DataFiles()),
        selection=None,
        tasks=(entry,),
        files=file_digests(to),
    )
    write_record(to.manifest, manifest.replace(digest=manifest.content_digest))


def write_seed(release: FrozenRelease, task: Task, store: Store, to: SeedFolder) -> None:
    """Writes what an agent's image needs.

    The task is built up from nothing, so that a field which tasks gain later cannot leak.
    """
    base = store.tree(task.trees.base)
    first, *others = (_blank(suite, base) for suite in task.suites)
    blank = Task(
        id="task",
        origin=None,
        dated=datetime(2000, 1, 1, tzinfo=UTC),
        runner=task.runner,
        sides=Sides(tests=()),
        trees=Trees(base=base.oid, solution=base.oid, merged=base.oid),
        suite=first,
        other_suites=tuple(OtherSuite(sides=Sides(tests=()), suite=suite) for suite in others),
    )
    store.pack([base.oid], to.objects)
    write_record(to.task, blank)
    write_record(to.settings, release.settings(release.entry(task.id).repository))


def _blank(suite: Suite, base: Tree) -> Suite:
    environment, checks = suite.environment, suite.static_checks
    blank = Suite(environment=environment, units=(), limits=suite.limits, cases=Cases())
    if not environment.tree:
        return blank.replace(static_checks=checks)
    # Packages are fetched unit by unit, so it names those of the base's own tests.
    base_units = (case.unit for case in suite.cases.regression if case.source.path in base)
    units: dict[str, dict[str, tuple[str, ...]]] = {
        unit: {} for unit in {*base_units, *suite.existing.cases}
    }
    return blank.replace(
        # The merged tree's build files would give away some of the fix.
        environment=environment.replace(tree=base.oid, base=""),
        existing=ExistingTests(cases=dict(sorted(units.items()))),
        static_checks=checks,
    )

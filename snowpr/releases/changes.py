"""Compares two releases."""

from collections.abc import Container, Mapping, Sequence

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import manifests
from snowpr.benchmark.source import open_release
from snowpr.records.release import Changes, ReleasedTask, RetiredTask
from snowpr.records.review import MAIN
from snowpr.records.task import Task
from snowpr.storage import BenchmarkHome


def diff_releases(benchmark: Benchmark, old: str, new: str) -> Changes:
    """Returns the tasks that were added, repaired, retired or unchanged from `old` to `new`."""
    before, after = (open_release(benchmark, version).manifest for version in (old, new))
    # A task may have been retired by a release that lies between the two.
    intervening = (
        manifest
        for manifest in manifests(benchmark.home, skip_damaged=True)
        if before.created_at < manifest.created_at < after.created_at
    )
    later = [*intervening, after]
    reasons = {task.id: task.reason for manifest in later for task in manifest.changes.retired}
    unselected = set[str]()
    for manifest in later:
        unselected -= {task.id for task in manifest.changes.retired}
        unselected.update(manifest.selection.left_out if manifest.selection else ())
    return changes_between(before.tasks, after.tasks, reasons, unselected)


def release_with(home: BenchmarkHome, task: Task) -> str | None:
    """Returns the newest release's version, if that has the task with all that is approved now."""
    versions = task.all_variants if task.variant == MAIN else [task]
    approved = {version.revision for version in versions if version.state == "approved"}
    for manifest in manifests(home, skip_damaged=True)[-1:]:
        for entry in manifest.tasks:
            is_graded_alike = (entry.id, entry.grading_digest) == (task.id, task.grading_digest)
            if is_graded_alike and approved <= {entry.revision, *entry.variants.values()}:
                return manifest.version
    return None


def changes_between(
    old: Sequence[ReleasedTask],
    new: Sequence[ReleasedTask],
    reasons: Mapping[str, str],
    unselected: Container[str] = (),
) -> Changes:
    """Compares two lists of a manifest's entries. `reasons` says why each task was retired."""
    before, after = ({entry.id: entry for entry in side} for side in (old, new))

    def is_same(key: str) -> bool:
        was, now = before[key], after[key]
        shared = was.variants.keys() & now.variants.keys()
        is_graded_alike = (was.revision, was.grading_digest) == (now.revision, now.grading_digest)
        return is_graded_alike and all(was.variants[name] == now.variants[name] for name in shared)

    gone = [key for key in before if key not in after]
    repaired = tuple(key for key in after if key in before and not is_same(key))
    return Changes(
        added=tuple(key for key in after if key not in before),
        repaired=repaired,
        retired=tuple(
            RetiredTask(id=key, reason=reasons.get(key, "No reason is recorded."))
            for key in gone
            if key not in unselected
        ),
        unchanged=tuple(key for key in after if key in before and is_same(key)),
        hardened=tuple(
            key for key in repaired if after[key].hardened_cases > before[key].hardened_cases
        ),
        unselected=tuple(key for key in gone if key in unselected),
    )

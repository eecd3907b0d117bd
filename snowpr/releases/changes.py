"""What differs between two releases."""

from collections.abc import Mapping, Sequence

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import manifests
from snowpr.benchmark.source import open_release
from snowpr.records.release import Changes, Released, Retired


def diff_releases(benchmark: Benchmark, old: str, new: str) -> Changes:
    before, after = (open_release(benchmark, one).manifest for one in (old, new))
    # A task may have been retired by a release that lies between the two.
    passed = (
        x
        for x in manifests(benchmark.home, whole_only=True)
        if before.created_at < x.created_at < after.created_at
    )
    reasons = {one.id: one.reason for each in (*passed, after) for one in each.changes.retired}
    return between(before.tasks, after.tasks, reasons)


def between(
    old: Sequence[Released], new: Sequence[Released], reasons: Mapping[str, str]
) -> Changes:
    before, after = ({one.id: one for one in side} for side in (old, new))

    def is_same(key: str) -> bool:
        was, now = before[key], after[key]
        shared = was.variants.keys() & now.variants.keys()
        is_graded_alike = (was.revision, was.grading_digest) == (now.revision, now.grading_digest)
        return is_graded_alike and all(was.variants[x] == now.variants[x] for x in shared)

    gone = (key for key in before if key not in after)
    return Changes(
        added=tuple(key for key in after if key not in before),
        repaired=tuple(key for key in after if key in before and not is_same(key)),
        retired=tuple(
            Retired(id=key, reason=reasons.get(key, "No reason is recorded.")) for key in gone
        ),
        unchanged=tuple(key for key in after if key in before and is_same(key)),
    )

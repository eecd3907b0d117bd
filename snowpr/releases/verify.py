"""Verifies that a release has not changed since it was created."""

from collections import defaultdict

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import FrozenRelease, file_digests, release_folder
from snowpr.errors import BrokenEnvironment, InputError
from snowpr.git.store import Store
from snowpr.records.release import ObjectFormat
from snowpr.storage.scratch import scratch_folder


def verify_release(benchmark: Benchmark, version: str | None) -> list[str]:
    """Returns a sentence for each fault of the release. An empty list means that it is intact."""
    folder = release_folder(benchmark.home, version)
    try:
        release = FrozenRelease(folder)
    except InputError as error:
        return [error.message]
    expected, actual = release.manifest.files, file_digests(folder)
    faults = [f"{path} is missing." for path in expected if path not in actual]
    faults += [f"{path} does not belong to the release." for path in actual if path not in expected]
    faults += [
        f"{path} was changed."
        for path in expected
        if actual.get(path) not in (None, expected[path])
    ]
    if faults:
        return faults
    try:
        trees: dict[ObjectFormat, list[str]] = defaultdict(list)
        for entry in release.manifest.tasks:
            trees[entry.object_format] += (tree for _, tree in release.task(entry.id).trees)
        for object_format, oids in trees.items():
            with scratch_folder() as scratch:
                objects = folder.objects(object_format)
                Store.create(scratch / "store", object_format, objects).require(oids)
    except (InputError, BrokenEnvironment) as error:
        return [error.message]
    return []

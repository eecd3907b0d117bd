"""Showing that a release is what was frozen."""

from collections import defaultdict

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import FrozenRelease, file_digests, release_folder
from snowpr.errors import BrokenEnvironment, InputError
from snowpr.git.store import Store
from snowpr.records.release import ObjectFormat
from snowpr.storage.scratch import scratch_folder


def verify_release(benchmark: Benchmark, version: str | None) -> list[str]:
    """Its faults, each in a sentence. None means that it is whole."""
    folder = release_folder(benchmark.home, version)
    try:
        release = FrozenRelease(folder)
    except InputError as error:
        return [error.message]
    listed, found = release.manifest.files, file_digests(folder)
    faults = [f"{path} is missing." for path in listed if path not in found]
    faults += [f"{path} does not belong to the release." for path in found if path not in listed]
    faults += [
        f"{path} was changed." for path in listed if found.get(path) not in (None, listed[path])
    ]
    if faults:
        return faults
    try:
        trees: dict[ObjectFormat, list[str]] = defaultdict(list)
        for entry in release.manifest.tasks:
            trees[entry.object_format] += (tree for _, tree in release.task(entry.id).trees)
        for object_format, some in trees.items():
            with scratch_folder() as scratch:
                Store.create(
                    scratch / "store", object_format, folder.objects(object_format)
                ).require(some)
    except (InputError, BrokenEnvironment) as error:
        return [error.message]
    return []

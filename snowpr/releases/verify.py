"""Showing that a release is what was frozen."""

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import FrozenRelease, file_digests, release_folder
from snowpr.errors import BrokenEnvironment, InputError


def verify_release(benchmark: Benchmark, version: str) -> list[str]:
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
        tasks = [release.task(entry.id) for entry in release.manifest.tasks]
        with benchmark.machine.site(folder.objects, release.manifest.object_format) as site:
            site.checkout.store.require([tree for task in tasks for _, tree in task.trees])
    except (InputError, BrokenEnvironment) as error:
        return [error.message]
    return []

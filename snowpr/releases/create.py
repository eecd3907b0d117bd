"""Freezing the approved tasks."""

import platform
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version as installed

from snowpr.benchmark import Benchmark
from snowpr.benchmark.frozen import FrozenRelease, Settings, file_digests, manifests, release_folder
from snowpr.benchmark.twins import Version, twins
from snowpr.errors import InputError
from snowpr.records.base import digest
from snowpr.records.release import Maker, Manifest, Released
from snowpr.records.task import Task
from snowpr.releases.changes import between
from snowpr.releases.datasheet import datasheet
from snowpr.rubrics.checklist import checklist_for
from snowpr.storage import ReleaseFolder
from snowpr.storage.files import lock, staged, write_atomically, write_record
from snowpr.words import listed


@dataclass(frozen=True)
class _Share:
    """One repository's."""

    benchmark: Benchmark
    tasks: list[Task]
    others: list[Task]
    """Those that are left out."""
    repeats: dict[str, str]


def create_release(
    benchmark: Benchmark,
    version: str,
    *,
    notes: str = "",
    others: Sequence[Benchmark] = (),
    previous: str | None = None,
) -> Manifest:
    """All or nothing, and never over a version that exists. `others` add their approved tasks."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,63}", version):
        raise InputError(
            f"{version!r} cannot name a release.",
            "Use up to 64 letters, digits, dots and dashes, as in v1 or 2026.05.",
        )
    home, shares = benchmark.home, _shares([benchmark, *others])
    tasks = [task for share in shares.values() for task in share.tasks]
    entries = tuple(_entry(x, share.benchmark) for share in shares.values() for x in share.tasks)
    with lock(home.lock("releases")):
        if home.release(version).root.exists():
            raise InputError(
                f"Release {version} exists, and a release is never rewritten.",
                "Choose another version.",
            )
        earlier = (
            [FrozenRelease(release_folder(home, previous)).manifest]
            if previous
            else manifests(home)
        )
        last = earlier[-1] if earlier else None
        manifest = Manifest(
            version=version,
            # Finer than seconds, since it orders the releases.
            created_at=datetime.now(UTC),
            previous=last and last.version,
            notes=notes.strip(),
            changes=between(last.tasks if last else (), entries, _reasons(shares, last)),
            environment=Maker(
                snowpr=installed("snowpr"),
                python=platform.python_version(),
                system=f"{platform.system()} {platform.machine()}",
                sandbox=benchmark.machine.sandbox.name,
            ),
            reviewers=tuple(
                sorted(
                    {
                        one.decision.reviewer
                        for task in tasks
                        for one in task.tellings
                        if one.decision
                    }
                )
            ),
            datasheet=datasheet(tasks, entries),
            tasks=entries,
            files={},
        )
        with staged(home.staging / "release", home.release(version).root) as root:
            folder = ReleaseFolder(root)
            for name, share in shares.items():
                _write(folder, name, share)
            sheet = benchmark.data.render("releases/DATASHEET.md.j2", release=manifest)
            write_atomically(folder.datasheet, sheet.encode(errors="replace"))
            manifest = manifest.replace(files=file_digests(folder))
            manifest = manifest.replace(digest=manifest.content_digest)
            write_record(folder.manifest, manifest)
    return manifest


def _shares(benchmarks: Sequence[Benchmark]) -> dict[str, _Share]:
    shares: dict[str, _Share] = {}
    for position, one in enumerate({x.home.root: x for x in benchmarks}.values()):
        tasks = one.tasks.all()
        repeats = _repeats(one, tasks)
        fit = {task.id for task in tasks if task.state == "approved"} - repeats.keys()
        approved = [_frozen(one, task) for task in tasks if task.id in fit]
        now = digest(Settings.of(one.config))
        for task in (x for x in approved if x.carried not in ("", now)):
            raise InputError(
                f"{task.id} was checked under other paths, services, Bazel flags or image "
                f"than {one.home.config} has now.",
                f"Run `snowpr {'draft` and `snowpr check' if task.authored else 'build'}`, "
                "to check it again, or undo that edit.",
            )
        if position and not tasks:
            raise InputError(f"{one.home.root} has no tasks.", "Name a benchmark's folder.")
        share = _Share(one, approved, [task for task in tasks if task.id not in fit], repeats)
        if tasks and (first := shares.setdefault(one.identity.name, share)) is not share:
            raise InputError(
                f"{first.benchmark.home.root} and {one.home.root} are both named "
                f"{one.identity.name}, so their ids could clash.",
                "Build one of them in a clone with another name.",
            )
    if not any(share.tasks for share in shares.values()):
        raise InputError(
            "No task is approved, so there is nothing to release.",
            "`snowpr review` opens the drafts, and `snowpr approve ID` approves one.",
        )
    return shares


def _repeats(benchmark: Benchmark, tasks: Sequence[Task]) -> dict[str, str]:
    """For each approved task that is the same change as an older one, the id of that."""
    if "duplicate" in benchmark.config.mining.disable:
        return {}
    approved = sorted(
        (x for x in tasks if x.origin and x.state == "approved"), key=lambda x: x.dated
    )
    # One change may well give a task of each kind.
    by_kind = defaultdict(list)
    for task in approved:
        by_kind[task.kind].append(Version.of_task(task, is_gone=False))
    groups = [group for versions in by_kind.values() for group in twins(benchmark, versions)]
    return {later.id: first.id for first, *rest in groups for later in rest}


def _frozen(benchmark: Benchmark, task: Task) -> Task:
    """Without the texts that nobody approved, and with the concerns that all tasks share."""
    variants = {x: one for x, one in task.variants.items() if task.told_as(x).state == "approved"}
    log = tuple(one.replace(text="", earlier=None) for one in task.log)
    return task.replace(
        variants=variants, log=log, probed=None, checklist=checklist_for(benchmark, task)
    )


def _entry(task: Task, benchmark: Benchmark) -> Released:
    assert task.suite and task.decision
    return Released(
        id=task.id,
        repository=benchmark.identity.name,
        object_format=benchmark.identity.object_format,
        revision=task.revision,
        grading_digest=task.grading_digest,
        variants={name: task.told_as(name).revision for name in task.variants},
        environment=" ".join(suite.environment.summary for suite in task.suites),
        reviewer=task.decision.reviewer,
        by=task.decision.by,
    )


def _reasons(shares: Mapping[str, _Share], last: Manifest | None) -> dict[str, str]:
    """Why each task that could be missing is."""
    reasons = {
        one.id: "Its record is gone."
        if one.repository in shares
        else "Its repository was left out."
        for one in (last.tasks if last else ())
    }
    for task in (task for share in shares.values() for task in share.others):
        if task.state == "rejected" and task.decision:
            reasons[task.id] = task.decision.reason
        elif task.blockers:
            reasons[task.id] = f"It has a blocking finding. {task.blockers[0].summary}"
        else:
            reasons[task.id] = f"It is not approved as it is now: its state is `{task.state}`."
    for share in shares.values():
        reasons |= {key: f"It is the same change as {x}." for key, x in share.repeats.items()}
    return reasons


def _write(folder: ReleaseFolder, name: str, share: _Share) -> None:
    if not share.tasks:
        return
    store = share.benchmark.store
    trees = sorted({tree for task in share.tasks for _, tree in task.trees})
    store.require(trees)
    store.pack(trees, folder.objects(store.object_format))
    write_record(folder.settings(name), Settings.of(share.benchmark.config))
    for task in share.tasks:
        write_record(folder.task(task.id), task)


def left_out(benchmarks: Sequence[Benchmark]) -> list[str]:
    """Sentences on what a reviewer may expect in a release, and will not find."""
    shelves = [(benchmark, benchmark.tasks.all()) for benchmark in benchmarks]
    tasks = [task for _, own in shelves for task in own]
    names = {
        "not approved": [
            f"{task.id} ({told.variant}: {told.state})"
            for task in tasks
            if task.is_suspended or any(one.state == "approved" for one in task.tellings)
            for told in task.tellings
            if told.state not in ("approved", "rejected")
        ],
        "broken since their approval (`snowpr show ID` says how)": [
            task.id
            for task in tasks
            if task.problem and task.replace(problem=None).state == "approved"
        ],
        "the same change as another task": [
            f"{key} (as {first})" for shelf in shelves for key, first in _repeats(*shelf).items()
        ],
    }
    return [f"Left out, as {cause}: {listed(ids)}." for cause, ids in names.items() if ids]

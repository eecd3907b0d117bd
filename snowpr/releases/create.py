"""Creates a release from the approved tasks of one or more benchmarks."""

import platform
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version as installed
from itertools import chain

from snowpr.benchmark import Benchmark
from snowpr.benchmark.duplicates import ChangeVersion, twins
from snowpr.benchmark.frozen import (
    FrozenRelease,
    ReleaseSettings,
    file_digests,
    manifests,
    release_folder,
)
from snowpr.checks.caveats import CAVEATS
from snowpr.errors import InputError
from snowpr.records.base import digest
from snowpr.records.release import Manifest, ReleasedTask, ReleaseEnvironment, Selection
from snowpr.records.task import Task
from snowpr.releases.changes import changes_between
from snowpr.releases.datasheet import datasheet
from snowpr.releases.selection import select_tasks
from snowpr.rubrics.checklist import checklist_for
from snowpr.storage import ReleaseFolder
from snowpr.storage.files import lock, staged, write_atomically, write_record
from snowpr.words import listed

_HOW_TO_APPROVE = "`snowpr review` opens the drafts, and `snowpr approve ID` approves one."


@dataclass(frozen=True)
class _Contribution:
    """The tasks that one repository brings to a release."""

    benchmark: Benchmark
    tasks: list[Task]
    unreleased: list[Task]
    duplicates: dict[str, str]


def create_release(
    benchmark: Benchmark,
    version: str,
    *,
    notes: str = "",
    others: Sequence[Benchmark] = (),
    previous: str | None = None,
    select: int | None = None,
) -> Manifest:
    """Freezes the approved tasks, with those of `others`, as a new release.

    With `select`, it takes only so many: those that best tell agents apart. It is written
    completely or not at all, and never over a version that exists.
    """
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,63}", version):
        raise InputError(
            f"{version!r} cannot name a release.",
            "Use up to 64 letters, digits, dots and dashes, as in v1 or 2026.05.",
        )
    home = benchmark.home
    contributions, selection = _selected(_contributions([benchmark, *others]), select)
    tasks = [task for contribution in contributions.values() for task in contribution.tasks]
    entries = tuple(
        _entry(task, contribution.benchmark)
        for contribution in contributions.values()
        for task in contribution.tasks
    )
    decisions = [variant.decision for task in tasks for variant in task.all_variants]
    with lock(home.lock("releases")):
        if home.release(version).root.exists():
            raise InputError(
                f"Release {version} exists, and a release is never rewritten.",
                "Choose another version.",
            )
        if previous:
            earlier = [FrozenRelease(release_folder(home, previous)).manifest]
        else:
            earlier = manifests(home)
        last = earlier[-1] if earlier else None
        manifest = Manifest(
            version=version,
            # Finer than seconds, since it orders the releases.
            created_at=datetime.now(UTC),
            previous=last and last.version,
            notes=notes.strip(),
            changes=changes_between(
                last.tasks if last else (),
                entries,
                _retirement_reasons(contributions, last),
                selection.left_out if selection else (),
            ),
            environment=_environment(benchmark),
            reviewers=tuple(sorted({decision.reviewer for decision in decisions if decision})),
            datasheet=datasheet(tasks, entries, benchmark.data),
            selection=selection,
            tasks=entries,
            files={},
        )
        with staged(home.staging / "release", home.release(version).root) as root:
            folder = ReleaseFolder(root)
            for name, contribution in contributions.items():
                _write(folder, name, contribution)
            sheet = benchmark.data.render(
                "releases/DATASHEET.md.j2", release=manifest, wording=CAVEATS
            )
            write_atomically(folder.datasheet, sheet.encode(errors="replace"))
            manifest = manifest.replace(files=file_digests(folder))
            manifest = manifest.replace(digest=manifest.content_digest)
            write_record(folder.manifest, manifest)
    return manifest


def _environment(benchmark: Benchmark) -> ReleaseEnvironment:
    return ReleaseEnvironment(
        snowpr=installed("snowpr"),
        python=platform.python_version(),
        system=f"{platform.system()} {platform.machine()}",
        sandbox=benchmark.machine.sandbox.name,
    )


def _selected(
    contributions: dict[str, _Contribution], wanted: int | None
) -> tuple[dict[str, _Contribution], Selection | None]:
    if wanted is None:
        return contributions, None
    selection = select_tasks(
        {part.benchmark: part.tasks for part in contributions.values()}, wanted
    )
    kept = {
        name: replace(
            part, tasks=[task for task in part.tasks if task.id not in selection.left_out]
        )
        for name, part in contributions.items()
    }
    return kept, selection


def _contributions(benchmarks: Sequence[Benchmark]) -> dict[str, _Contribution]:
    contributions: dict[str, _Contribution] = {}
    by_root = {benchmark.home.root: benchmark for benchmark in benchmarks}
    for position, benchmark in enumerate(by_root.values()):
        tasks = benchmark.tasks.all()
        duplicates = _duplicates(benchmark, tasks)
        releasable = {task.id for task in tasks if task.state == "approved"} - duplicates.keys()
        approved = [_frozen(benchmark, task) for task in tasks if task.id in releasable]
        settings = digest(ReleaseSettings.of(benchmark.config))
        if stale := next((task for task in approved if task.carried not in ("", settings)), None):
            raise InputError(
                f"{stale.id} was checked under other paths, services, Bazel flags or image "
                f"than {benchmark.home.config} has now.",
                f"Run `snowpr {'build' if stale.is_one_change else 'draft` and `snowpr check'}`, "
                "to check it again, or undo that edit.",
            )
        if position and not tasks:
            raise InputError(f"{benchmark.home.root} has no tasks.", "Name a benchmark's folder.")
        contribution = _Contribution(
            benchmark, approved, [task for task in tasks if task.id not in releasable], duplicates
        )
        first = contributions.setdefault(benchmark.identity.name, contribution) if tasks else None
        if first and first is not contribution:
            raise InputError(
                f"{first.benchmark.home.root} and {benchmark.home.root} are both named "
                f"{benchmark.identity.name}, so their ids could clash.",
                "Build one of them in a clone with another name.",
            )
    if not any(contribution.tasks for contribution in contributions.values()):
        raise InputError(
            "No task is approved, so there is nothing to release.",
            " ".join([*left_out(benchmarks), _HOW_TO_APPROVE]),
        )
    return contributions


def _duplicates(benchmark: Benchmark, tasks: Sequence[Task]) -> dict[str, str]:
    """Maps each approved task that is the same change as an older one to that one's id."""
    if "duplicate" in benchmark.config.mining.disable:
        return {}
    approved = sorted(
        (task for task in tasks if task.origin and task.state == "approved"),
        key=lambda task: task.dated,
    )
    # One change may well give a task of each kind.
    by_kind = defaultdict(list)
    for task in approved:
        by_kind[task.kind].append(ChangeVersion.of_task(task, is_gone=False))
    groups = [group for versions in by_kind.values() for group in twins(benchmark, versions)]
    return {later.id: first.id for first, *rest in groups for later in rest}


def _frozen(benchmark: Benchmark, task: Task) -> Task:
    """Returns the task as it is released: with no unapproved text, and the shared checklist."""
    variants = {
        name: variant
        for name, variant in task.variants.items()
        if task.with_variant(name).state == "approved"
    }
    log = tuple(entry.replace(text="", earlier=None) for entry in task.log)
    return task.replace(
        variants=variants, log=log, probed=None, checklist=checklist_for(benchmark, task)
    )


def _entry(task: Task, benchmark: Benchmark) -> ReleasedTask:
    assert task.suite and task.decision
    return ReleasedTask(
        id=task.id,
        repository=benchmark.identity.name,
        object_format=benchmark.identity.object_format,
        revision=task.revision,
        grading_digest=task.grading_digest,
        variants={name: task.with_variant(name).revision for name in task.variants},
        environment=" ".join(suite.environment.summary for suite in task.suites),
        reviewer=task.decision.reviewer,
        by=task.decision.by,
        hardened_cases=sum(len(test.cases) for test in task.deciding_tests),
    )


def _retirement_reasons(
    contributions: Mapping[str, _Contribution], last: Manifest | None
) -> dict[str, str]:
    """Returns the reason for each task that the new release might lack."""
    reasons = {
        entry.id: "Its record is gone."
        if entry.repository in contributions
        else "Its repository was left out."
        for entry in (last.tasks if last else ())
    }
    for task in chain.from_iterable(part.unreleased for part in contributions.values()):
        if task.state == "rejected" and task.decision:
            reasons[task.id] = task.decision.reason
        elif task.proof and task.is_unfair:
            reasons[task.id] = f"It was proved unfair. {task.proof.reason}"
        elif task.blockers:
            reasons[task.id] = f"It has a blocking finding. {task.blockers[0].summary}"
        else:
            reasons[task.id] = f"It is not approved as it is now: its state is `{task.state}`."
    for contribution in contributions.values():
        reasons |= {
            key: f"It is the same change as {first}."
            for key, first in contribution.duplicates.items()
        }
    return reasons


def _write(folder: ReleaseFolder, name: str, contribution: _Contribution) -> None:
    if not contribution.tasks:
        return
    store = contribution.benchmark.store
    trees = sorted({tree for task in contribution.tasks for _, tree in task.trees})
    store.require(trees)
    store.pack(trees, folder.objects(store.object_format))
    write_record(folder.settings(name), ReleaseSettings.of(contribution.benchmark.config))
    for task in contribution.tasks:
        write_record(folder.task(task.id), task)


def left_out(benchmarks: Sequence[Benchmark]) -> list[str]:
    """Returns sentences on the tasks that a reviewer may expect in a release, and will not find."""
    by_benchmark = {benchmark: benchmark.tasks.all() for benchmark in benchmarks}
    tasks = [task for own in by_benchmark.values() for task in own]
    by_cause = {
        "proved unfair since their approval (`snowpr show ID` says how)": [
            task.id for task in tasks if task.is_unfair and _was_approved(task)
        ],
        "not approved": [
            f"{task.id} ({variant.variant}: {variant.state})"
            for task in tasks
            if not task.is_unfair
            if task.is_suspended
            or any(variant.state == "approved" for variant in task.all_variants)
            for variant in task.all_variants
            if variant.state not in ("approved", "rejected")
        ],
        "broken since their approval (`snowpr show ID` says how)": [
            task.id
            for task in tasks
            if task.problem and task.replace(problem=None).state == "approved"
        ],
        "the same change as another task": [
            f"{key} (as {first})"
            for benchmark, own in by_benchmark.items()
            for key, first in _duplicates(benchmark, own).items()
        ],
    }
    return [f"Left out, as {cause}: {listed(ids)}." for cause, ids in by_cause.items() if ids]


def _was_approved(task: Task) -> bool:
    """Unlike `is_suspended`, this holds after a repair too, which voids the approval."""
    return task.decision is not None and task.decision.action == "approve"

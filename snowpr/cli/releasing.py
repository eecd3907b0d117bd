"""The command `release`, with `create`, `verify`, `list`, `diff` and `revalidate`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from snowpr.cli.exporting import export
from snowpr.cli.options import (
    POSITIVE,
    completing,
    jobs_option,
    json_option,
    open_benchmark,
    path_option,
    repeatable_option,
    repeats_option,
)
from snowpr.cli.output import Reply, progress, reply, table
from snowpr.words import count, listed

if TYPE_CHECKING:
    from snowpr.pipeline.run.revalidate import RevalidationResult
    from snowpr.records.release import Changes, Manifest

_NO_TRIALS = "There are no trials of it, here or under --trials, so unsolved tasks are not known."


@click.group(commands=[export])
def release() -> None:
    """Freeze the approved tasks as a version, and manage versions.

    A VERSION may also be the path of a release's folder, even outside any repository.
    """


@release.command()
@click.argument("version")
@click.option("--notes", default="", metavar="TEXT", help="What changed, in your own words.")
@repeatable_option(
    "--with",
    "others",
    metavar="DIR",
    help="Also take the approved tasks of the benchmark in DIR. Repeatable.",
)
@click.option(
    "--previous",
    metavar="VERSION",
    help="The release against which its changes are listed.  [default: the newest]",
)
@click.option(
    "--select",
    type=POSITIVE,
    metavar="N",
    help="Take only the N tasks on which the agents that were tried differ most.",
)
@json_option
def create(
    version: str,
    notes: str,
    others: tuple[str, ...],
    previous: str | None,
    select: int | None,
    as_json: bool,
) -> int:
    """Freeze the approved tasks as the release VERSION."""
    from snowpr.benchmark import Benchmark
    from snowpr.checks.caveats import caveat_notes
    from snowpr.releases.create import create_release, left_out
    from snowpr.storage import BenchmarkHome

    benchmark = open_benchmark()
    more = [Benchmark.open(folder, own_config=True) for folder in others]
    manifest = create_release(
        benchmark, version, notes=notes, others=more, previous=previous, select=select
    )
    # By way of `.snowpr`, which may be a link.
    path = BenchmarkHome(benchmark.home.root).release(version).root
    evidence = manifest.datasheet.evidence
    caveats = caveat_notes(evidence.caveats, len(manifest.tasks)) if evidence else []
    result = Reply(
        document={**manifest.model_dump(), "path": path},
        lines=lambda: _created_lines(manifest, path),
        next_step="`snowpr run --agent reference --agent noop --trials 1` tries it.",
        notes=[*left_out([benchmark, *more]), *caveats, *_advice(manifest)],
    )
    return reply(result, as_json)


@release.command()
@click.argument("version", shell_complete=completing("releases"))
@json_option
def verify(version: str, as_json: bool) -> int:
    """Find any changed, missing or extra file in a release.

    Exits with 1 if it finds one.
    """
    from snowpr.releases.verify import verify_release

    faults = verify_release(open_benchmark(version), version)
    result = Reply(
        document={"version": version, "ok": not faults, "faults": faults},
        lines=lambda: [f"Release {version} is {'damaged' if faults else 'whole'}.", *faults],
        next_step="Delete what does not belong. If other faults stay, restore it from a copy."
        if faults
        else f"`snowpr run --agent NAME --release {version}` runs an agent on it.",
        code=1 if faults else 0,
    )
    return reply(result, as_json)


@release.command("list")
@json_option
def list_releases(as_json: bool) -> int:
    """List the releases."""
    from snowpr.benchmark.frozen import manifests, versions

    intact = manifests(home := open_benchmark().home, skip_damaged=True)
    damaged = sorted(set(versions(home)) - {manifest.version for manifest in intact})
    rows = [
        (
            manifest.version,
            f"{manifest.created_at:%Y-%m-%d}",
            len(manifest.tasks),
            manifest.notes.partition("\n")[0],
        )
        for manifest in intact
    ]
    header = ("VERSION", "CREATED", "TASKS", "NOTES")
    result = Reply(
        document=[manifest.model_dump(exclude={"files"}) for manifest in intact],
        lines=lambda: table([header, *rows]) if rows else ["No releases."],
        next_step=f"`snowpr release {'verify' if intact else 'create'} VERSION`",
        notes=[f"The manifest of {version} is damaged." for version in damaged],
    )
    return reply(result, as_json)


@release.command()
@click.argument("old", shell_complete=completing("releases"))
@click.argument("new", shell_complete=completing("releases"))
@json_option
def diff(old: str, new: str, as_json: bool) -> int:
    """List the added, repaired, retired and unchanged tasks.

    OLD and NEW are the versions of two releases.
    """
    from snowpr.releases.changes import diff_releases

    changes = diff_releases(open_benchmark(new), old, new)
    step = "Results of the two can be compared on the unchanged tasks."
    return reply(Reply(changes, lambda: _changes_lines(changes), step), as_json)


@release.command()
@click.argument("version", required=False, shell_complete=completing("releases"))
@path_option(
    "--trials",
    multiple=True,
    metavar="SOURCE",
    help="Trials or a table, to find the tasks that no agent solves.  [default: those of `run`]",
)
@repeats_option
@jobs_option
@json_option
def revalidate(
    version: str | None, trials: tuple[Path, ...], repeats: int, jobs: int | None, as_json: bool
) -> int:
    """Run the checks again on a release, by default the newest.

    Exits with 1 if a task is `rotten`, which means that it no longer passes them, and otherwise
    with 3 if one cannot run.
    """
    from snowpr.pipeline.run.revalidate import revalidate as run

    result = run(
        open_benchmark(version),
        version,
        trials=trials,
        repeats=repeats,
        jobs=jobs,
        progress=progress,
    )
    by_status = {
        status: [task.id for task in result.tasks if task.status == status]
        for status in ("sound", "rotten", "error")
    }
    unsolved = [task.id for task in result.tasks if task.is_unsolved]
    code = 1 if by_status["rotten"] else 3 if by_status["error"] else 0
    step = "Nothing needs repair."
    if unsolved:
        step = "Read the unsolved tasks. Keep those that are only hard, and retire the unfair."
    if code:
        step = (
            "Repair each (`snowpr build`, then `review`) or retire it (`reject ID --reason TEXT`), "
            "and create a new version."
        )
    notes = list(result.notes)
    if not any(task.trials for task in result.tasks):
        notes += [_NO_TRIALS]
    document = {**vars(result), **by_status, "unsolved": unsolved}
    return reply(Reply(document, lambda: _health_lines(result), step, notes, code), as_json)


def _created_lines(manifest: "Manifest", path: Path) -> Iterator[str]:
    sheet = manifest.datasheet
    yield f"Release {manifest.version} holds {count(sheet.tasks, 'task')}, in {path}"
    if sheet.detectable_gap:
        yield f"It can tell agents apart by about {sheet.detectable_gap * 100:.0f} points."
    else:
        yield "That is too few to tell two agents apart."
    if sheet.evidence and sheet.evidence.proofs["unproved"] < sheet.tasks:
        proofs = (f"{n:,} {status}" for status, n in sheet.evidence.proofs.items() if n)
        yield f"Proofs: {', '.join(proofs)}."
    if sheet.hardness and (hardened := sheet.hardness.hardened_tasks):
        cases = count(sum(sheet.hardness.by_origin.values()), "hardened case")
        yield f"Hardened: {count(hardened, 'task')}, with {cases}."
    if chosen := manifest.selection:
        approved = f"They were chosen from {sheet.tasks + len(chosen.left_out):,} approved tasks"
        trials = count(chosen.proof_trials + len(chosen.run_trials), "trial")
        if chosen.agents:
            yield f"{approved}, by {trials} of {listed(chosen.agents)}."
            yield f"Agents differed on {chosen.differing}, and {chosen.untried} had no trial."
            yield "A solution that a hardened case was written against does not count."
        else:
            yield f"{approved}, by signs of hardness alone, since none has a trial as it is now."
    if manifest.previous:
        yield f"\nSince {manifest.previous}"
        yield from _changes_lines(manifest.changes)


def _advice(manifest: "Manifest") -> Iterator[str]:
    chosen, hardness = manifest.selection, manifest.datasheet.hardness
    if chosen and len(chosen.agents) < 2:
        yield "With trials of two or more agents, from `prove` or `run`, --select chooses better."
    if chosen and chosen.run_trials:
        yield (
            f"Trials of `run` that chose the tasks: {len(chosen.run_trials):,}. "
            "Reports on this release leave them out, and `run` makes fresh ones."
        )
    if hardness and len(hardness.vendors) == 1:
        yield (
            f"The tasks were hardened against one vendor's solutions ({hardness.vendors[0]}), "
            "which may lower its scores. Prove and harden with agents of several vendors."
        )


def _changes_lines(changes: "Changes") -> Iterator[str]:
    yield f"added ({len(changes.added)}): {' '.join(changes.added)}"
    yield f"repaired ({len(changes.repaired)}): {' '.join(changes.repaired)}"
    if changes.hardened:
        yield f"  with new hardened cases ({len(changes.hardened)}): {' '.join(changes.hardened)}"
    if changes.unselected:
        yield f"not selected ({len(changes.unselected)}): {' '.join(changes.unselected)}"
    yield f"retired ({len(changes.retired)}):"
    yield from (f"  {task.id}: {task.reason}" for task in changes.retired)
    yield f"unchanged ({len(changes.unchanged)}): {' '.join(changes.unchanged)}"


def _health_lines(result: "RevalidationResult") -> Iterator[str]:
    sound = sum(task.status == "sound" for task in result.tasks)
    yield f"Release {result.version}: {sound} of {count(len(result.tasks), 'task')} sound."
    for task in result.tasks:
        if task.status != "sound":
            yield f"{task.id}: {task.status}"
            yield from (f"  {line}" for line in (*task.faults, task.remedy) if line)
        if task.is_unsolved:
            yield f"{task.id}: no agent solves it, in {count(task.trials, 'trial')}"

"""release create, verify and list."""

import click

from snowpr.cli.options import json_option, open_benchmark
from snowpr.cli.output import Reply, count, reply, table

_KEEP_APART = (
    "This release is in .snowpr/ inside the repository, where `git clean -x` deletes it. Copy it "
    "to a safe place, or keep the benchmark in a folder of its own: `snowpr init --repo PATH`."
)


@click.group()
def release() -> None:
    """Freeze the approved tasks as a version, and verify one."""


@release.command()
@click.argument("version")
@json_option
def create(version: str, as_json: bool) -> int:
    """Freeze all approved tasks."""
    from snowpr.releases.create import create_release

    benchmark = open_benchmark()
    manifest = create_release(benchmark, version)
    path = benchmark.home.release(version).root
    answer = Reply(
        document={**manifest.model_dump(), "path": path},
        lines=lambda: [f"Release {version} holds {count(len(manifest.tasks), 'task')}, in {path}"],
        next_step=f"`snowpr start {manifest.tasks[0].id} trial/ --release {version}`",
        notes=[_KEEP_APART] if benchmark.lives_in_repository else [],
    )
    return reply(answer, as_json)


@release.command()
@click.argument("version")
@json_option
def verify(version: str, as_json: bool) -> int:
    """Find any changed, missing or extra file."""
    from snowpr.releases.verify import verify_release

    faults = verify_release(open_benchmark(), version)
    answer = Reply(
        document={"version": version, "ok": not faults, "faults": faults},
        lines=lambda: [f"Release {version} is {'damaged' if faults else 'whole'}.", *faults],
        next_step="Restore it from a copy, or create a new version."
        if faults
        else f"`snowpr start ID trial/ --release {version}` makes a trial.",
        code=1 if faults else 0,
    )
    return reply(answer, as_json)


@release.command("list")
@json_option
def list_releases(as_json: bool) -> int:
    """List the releases."""
    from snowpr.benchmark.frozen import manifests

    found = manifests(open_benchmark().home)
    rows = [(one.version, f"{one.created_at:%Y-%m-%d}", len(one.tasks)) for one in found]
    answer = Reply(
        document=[one.model_dump(exclude={"files"}) for one in found],
        lines=lambda: table([("VERSION", "CREATED", "TASKS"), *rows]) if rows else ["No releases."],
        next_step=f"`snowpr release {'verify' if found else 'create'} VERSION`",
    )
    return reply(answer, as_json)

"""The command `add`."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from snowpr.cli.building import about, checked_code
from snowpr.cli.options import (
    by_option,
    count_option,
    jobs_option,
    json_option,
    path_option,
    repeatable_option,
    repeats_option,
)
from snowpr.cli.output import Reply, progress, reply

if TYPE_CHECKING:
    from snowpr.records.base import Decider


@click.command()
@click.argument("folders", nargs=-1, metavar="[DIR]...", type=click.Path(path_type=Path))
@path_option(
    "--scaffold",
    metavar="DIR",
    help="Add nothing, and write an example task to DIR or, with --pack, the pack's tasks.",
)
@click.option(
    "--pack",
    metavar="NAME",
    help="Generate the tasks of a pack: `warehouse`, `dataops` or `concerns`.",
)
@repeatable_option(
    "--seed",
    "seeds",
    type=click.IntRange(0, 10**9),
    metavar="N",
    help="The random seed of the pack's data. Repeatable.  [default: 1]",
)
@count_option(
    "--scale",
    "scales",
    multiple=True,
    help="The size of the pack's data. Repeatable.  [default: the pack's]",
)
@repeatable_option("--task", "only", metavar="NAME", help="Only this task of the pack. Repeatable.")
@click.option(
    "--author", metavar="NAME", help="Who wrote the description.  [default: git's user.name]"
)
@by_option
@repeats_option
@jobs_option
@json_option
def add(
    folders: tuple[Path, ...],
    scaffold: Path | None,
    pack: str | None,
    seeds: tuple[int, ...],
    scales: tuple[int, ...],
    only: tuple[str, ...],
    author: str | None,
    by: "Decider",
    repeats: int,
    jobs: int | None,
    as_json: bool,
) -> int:
    """Add and check tasks that you wrote, or a generated pack.

    Each DIR is the folder of a task, such as --scaffold writes.

    Exits with 1 if a task fails a check, and with 3 if one cannot run.
    """
    from snowpr.authoring import folder, packs
    from snowpr.benchmark import Benchmark
    from snowpr.pipeline.build import add as adding

    if bool(folders) == bool(pack or scaffold):
        raise click.UsageError("Give either DIR, or --pack NAME, or --scaffold DIR.")
    if (seeds or scales or only) and not pack:
        raise click.UsageError("--seed, --scale and --task go with --pack.")
    benchmark = Benchmark(Benchmark.root_of(".") or Path.cwd())
    if scaffold:
        if pack:
            folder.write_folders(
                packs.generate(benchmark.data, pack, seeds, scales, only), scaffold
            )
        else:
            folder.write_scaffold(benchmark.data, scaffold)
        step = f"Edit it, then run `snowpr add {shlex.quote(str(scaffold))}`."
        document = {"folder": scaffold.resolve()}
        return reply(Reply(document, lambda: [f"Wrote {scaffold}."], step), as_json)
    options: dict[str, Any] = {"repeats": repeats, "jobs": jobs, "progress": progress}
    if pack:
        added = adding.add_pack(benchmark, pack, seeds=seeds, scales=scales, only=only, **options)
    else:
        added = adding.add(benchmark, folders, author=author, by=by, **options)
    result = about(benchmark, added.tasks, checked_code(added.tasks))
    return reply(replace(result, notes=[*added.notes, *result.notes]), as_json)

"""The command `release export`."""

import shlex
from pathlib import Path

import click

from snowpr.cli.options import completing, json_option, open_benchmark, path_option, variant_option
from snowpr.cli.output import Reply, progress, reply
from snowpr.words import count

_KEEP_PRIVATE = (
    "The export holds the fixes and the hidden tests. Keep it where no agent can read it."
)


@click.command()
@click.argument("version", shell_complete=completing("releases"))
@click.option(
    "--format",
    "export_format",
    required=True,
    type=click.Choice(["swebench", "harbor"]),
    help="Write SWE-bench instances, or Harbor tasks.",
)
@path_option(
    "--out",
    required=True,
    metavar="PATH",
    help="A new .jsonl file for swebench, or a new folder for harbor.",
)
@click.option(
    "--base-image",
    metavar="NAME",
    help="For harbor, the image to build on.  [default: the release's, else Python's]",
)
@variant_option
@json_option
def export(
    version: str, export_format: str, out: Path, base_image: str | None, variant: str, as_json: bool
) -> int:
    """Write a release for SWE-bench's tools or for Harbor.

    The export holds the fixes and the hidden tests, so keep it where no agent can read it.
    """
    from snowpr.checks.caveats import caveat_notes
    from snowpr.releases.export import export_release

    benchmark = open_benchmark(version)
    exported = export_release(
        benchmark,
        version,
        export_format,
        out,
        variant=variant,
        base_image=base_image,
        progress=progress,
    )
    notes = [*caveat_notes(exported.caveats, len(exported.tasks)), _KEEP_PRIVATE]
    if export_format == "harbor":
        step = f"`harbor run --path {shlex.quote(str(out))} --agent oracle` tries the real fixes."
    else:
        step = f"`snowpr grade --predictions FILE --release {shlex.quote(version)}`"
        notes.append("SWE-bench's tools can load these instances, but its harness cannot run them.")
        if out.suffix != ".jsonl":
            notes.append("SWE-bench's loader needs the file's name to end in .jsonl.")
    result = Reply(
        document=vars(exported),
        lines=lambda: [
            f"Exported {count(len(exported.tasks), 'task')} of release {exported.version} "
            f"to {exported.path}",
            *(f"Left out {task}: {reason}" for task, reason in exported.left_out.items()),
        ],
        next_step=step,
        notes=notes,
    )
    return reply(result, as_json)

"""The commands `demo`, `init`, `doctor` and `farm`."""

import shlex
import time
from collections.abc import Iterator
from pathlib import Path

import click

from snowpr.cli.options import count_option, json_option, path_option
from snowpr.cli.output import Reply, progress, reply, table
from snowpr.cli.reporting import report_lines


@click.command()
@click.argument("folder", metavar="[DIR]", required=False, type=click.Path(path_type=Path))
@click.option("--bazel", is_flag=True, help="Use a sample Java and C++ monorepo, built with Bazel.")
@json_option
def demo(folder: Path | None, bazel: bool, as_json: bool) -> int:
    """Run every stage on a sample repository.

    The sample is written to DIR, or else to a new temporary folder.
    """
    from snowpr.cli.views.funnel import changes_lines, funnel_lines
    from snowpr.cli.views.grade import grade_lines
    from snowpr.cli.views.task import tasks_lines
    from snowpr.pipeline.setup.demo import run_demo

    result = run_demo(folder, progress, bazel)

    def lines() -> Iterator[str]:
        yield f"1. Mined the sample repository in {result.repository}\n"
        yield from changes_lines(result.changes)
        yield "\n2. Drafted, checked and audited tasks, and approved the sound ones by script\n"
        yield from tasks_lines(result.tasks)
        yield f"\n3. Froze and verified release {result.release}\n"
        yield from funnel_lines(result.funnel)
        yield "\n4. Graded some scripted attempts at one task\n"
        for name, grade in result.grades.items():
            yield from grade_lines(name, grade)
        yield f"\n5. Reported on the trials of some scripted agents, also in {result.page}\n"
        yield from report_lines(result.report, is_brief=True)

    document = {
        "repository": result.repository,
        "funnel": result.funnel,
        "release": result.release,
        "grades": result.grades,
        "report": result.report,
        "html": result.page,
    }
    step = (
        f"`snowpr -C {shlex.quote(str(result.repository))} show {result.tasks[0].id}`, "
        "then `snowpr build --since 30d` in a clone of your own."
    )
    return reply(Reply(document, lines, step), as_json)


@click.command()
@path_option(
    "--repo",
    metavar="PATH",
    help="Keep the benchmark in the current folder, apart from the repository at PATH.",
)
@json_option
def init(repo: Path | None, as_json: bool) -> int:
    """Write a commented snowpr.toml.

    The file is optional: every setting has a default or is detected.
    """
    from dataclasses import asdict

    from snowpr.pipeline.setup.init import init as write_config

    path, detected = write_config(Path(), repo)
    document = {"config": path, **asdict(detected)}
    return reply(Reply(document, lambda: [f"Wrote {path}"], "`snowpr build --since 30d`"), as_json)


@click.command()
@json_option
def doctor(as_json: bool) -> int:
    """Test what SnowPR needs here, and say what is missing."""
    from snowpr.pipeline.setup.doctor import examine

    findings = list(examine(Path()))
    healthy = all(finding.status != "problem" for finding in findings)
    rows = []
    for finding in findings:
        first, *more = f"{finding.detail}\n{finding.remedy}".splitlines()
        rows += [(finding.status, finding.name, first), *(("", "", line) for line in more)]
    result = Reply(
        document={"ok": healthy, "findings": findings},
        lines=lambda: table(rows),
        next_step="`snowpr build --since 30d`" if healthy else "Mend that, and run it again.",
        code=max(finding.exit_code for finding in findings),
    )
    return reply(result, as_json)


@click.group()
def farm() -> None:
    """Start a build farm for Bazel on this machine."""


@farm.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8980,
    metavar="N",
    help="The port to listen on. 0 takes a free one.  [default: 8980]",
)
@count_option("--jobs", help="How many Bazel actions run at once.  [default: one a core, up to 8]")
@json_option
def up(port: int, jobs: int | None, as_json: bool) -> int:
    """Serve Bazel remote execution on localhost, until Ctrl-C."""
    from snowpr.pipeline.setup.farm import local_farm

    with local_farm(port, jobs) as running:
        result = Reply(
            document={"remote_executor": running.url},
            lines=lambda: ["[bazel]", f'remote_executor = "{running.url}"'],
            next_step="Put that in snowpr.toml, and run `snowpr doctor` in another terminal.",
            notes=["It has no password: every user of this machine can run commands in it."],
        )
        try:
            reply(result, as_json)
            while running.is_up:
                time.sleep(1)
        except KeyboardInterrupt:
            return 0
        raise running.fault("ended")

"""run."""

import gc
from dataclasses import asdict
from typing import Any

import click

from snowpr.cli.options import (
    POSITIVE,
    SECONDS,
    Finite,
    cluster_option,
    completing,
    drafts_option,
    json_option,
)
from snowpr.cli.output import Reply, progress, reply, table

_LISTS = ("--agent", "--task")


class Listing(click.Command):
    """Takes `--agent A B` as `--agent A --agent B`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spread: list[str] = []
        for word in args:
            if not word.startswith("-") and spread[1:] and spread[-2] in _LISTS:
                spread.append(spread[-2])
            spread.append(word)
        return super().parse_args(ctx, spread)


@click.command(cls=Listing)
@click.option(
    "--agent",
    "agents",
    shell_complete=completing("agents"),
    multiple=True,
    required=True,
    metavar="NAME",
    help="`reference`, `noop`, or one under [agents] in snowpr.toml.",
)
@click.option(
    "--release",
    shell_complete=completing("releases"),
    metavar="VERSION",
    help="The release to run, or its folder.  [default: the newest]",
)
@drafts_option
@click.option(
    "--task",
    "tasks",
    multiple=True,
    metavar="ID",
    shell_complete=completing("tasks"),
    help="Only these tasks.",
)
@click.option(
    "--trials",
    type=click.IntRange(1, 10_000),
    default=3,
    metavar="N",
    help="Trials for each agent and task.  [default: 3]",
)
@click.option(
    "--timeout",
    type=SECONDS,
    metavar="S",
    help="Seconds for an agent.  [default: its own, or 3600]",
)
@click.option(
    "--budget",
    type=Finite(min=0, min_open=True),
    metavar="USD",
    help="Start no trial that would take the total cost over this.",
)
@click.option(
    "--retries",
    type=click.IntRange(min=0),
    default=2,
    metavar="N",
    help="More tries for a trial that ends in `error`.  [default: 2]",
)
@click.option(
    "--no-sandbox", is_flag=True, help="Run the agents as you, with your files and network."
)
@click.option(
    "--jobs", type=POSITIVE, metavar="N", help="Trials at once.  [default: one a core, up to 8]"
)
@cluster_option
@json_option
def run(no_sandbox: bool, as_json: bool, **chosen: Any) -> int:
    """Run agents on the tasks in a sandbox, and grade them.

    Exits with 0 whatever the agents score, with 3 if an `error` remains, and otherwise with 1 if
    the budget held trials back.
    """
    from snowpr.benchmark.source import benchmark_for
    from snowpr.pipeline.run import run

    # This command may go on all night, so its garbage must not wait.
    gc.set_threshold(10_000)
    benchmark = benchmark_for(chosen["release"], keeps_trials=True)
    outcome = run(benchmark, sandbox=not no_sandbox, progress=progress, **chosen)
    has_errors = any(result.verdict == "error" for result in outcome.results)
    tasks = f"release {outcome.release}" if outcome.release else "the tasks as they are now"
    step = "`snowpr report` says which agent to use."
    if has_errors or outcome.held:
        step = "Mend what the notes name, and the same command does the rest."
    answer = Reply(
        document=[asdict(result) for result in outcome.results],
        lines=lambda: [f"Trials on {tasks}:", *table(outcome.table, "  ")],
        next_step=step,
        notes=outcome.notes,
        code=3 if has_errors else int(bool(outcome.held)),
    )
    return reply(answer, as_json)

"""The command `run`."""

import gc
from dataclasses import asdict
from typing import Any

import click

from snowpr.cli.options import (
    SECONDS,
    Finite,
    cluster_option,
    completing,
    count_option,
    drafts_option,
    json_option,
    release_option,
    repeatable_option,
)
from snowpr.cli.output import Reply, progress, reply, table

_LIST_OPTIONS = ("--agent", "--task")


class CommandWithLists(click.Command):
    """A command that takes `--agent A B` as `--agent A --agent B`, and `--task` likewise."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        expanded: list[str] = []
        for word in args:
            if not word.startswith("-") and expanded[1:] and expanded[-2] in _LIST_OPTIONS:
                expanded.append(expanded[-2])
            expanded.append(word)
        return super().parse_args(ctx, expanded)


@click.command(cls=CommandWithLists)
@repeatable_option(
    "--agent",
    "agents",
    shell_complete=completing("agents"),
    required=True,
    metavar="NAME",
    help="One or more agents: `reference` (the real fix), `noop` (no change), or any under "
    "[agents] in snowpr.toml.",
)
@release_option(help="The release to run, or its folder.  [default: the newest]")
@drafts_option
@repeatable_option(
    "--task",
    "tasks",
    metavar="ID",
    shell_complete=completing("tasks"),
    help="One or more tasks to run.  [default: all]",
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
    help="An agent's time limit for a trial, in seconds.  [default: its own, or 3600]",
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
    help="How often to repeat a trial that ends in `error`.  [default: 2]",
)
@click.option(
    "--no-sandbox", is_flag=True, help="Run the agents as you, with your files and network."
)
@count_option("--jobs", help="How many trials run at once.  [default: one a core, up to 8]")
@cluster_option
@json_option
def run(no_sandbox: bool, as_json: bool, **options: Any) -> int:
    """Run agents on the tasks in a sandbox, and grade them.

    Exits with 0 whatever the agents score, with 3 if an `error` remains, and otherwise with 1 if
    the budget held trials back.
    """
    from snowpr.benchmark.source import benchmark_for
    from snowpr.pipeline.run import run

    # This command may go on all night, so it must collect garbage sooner than the others.
    gc.set_threshold(10_000)
    benchmark = benchmark_for(options["release"], keeps_trials=True)
    outcome = run(benchmark, sandbox=not no_sandbox, progress=progress, **options)
    has_errors = any(result.verdict == "error" for result in outcome.results)
    tasks = f"release {outcome.release}" if outcome.release else "the tasks as they are now"
    step = "`snowpr report` says which agent to use."
    if has_errors or outcome.held:
        step = "Mend what the notes name, and the same command does the rest."
    result = Reply(
        document=[asdict(result) for result in outcome.results],
        lines=lambda: [f"Trials on {tasks}:", *table(outcome.table, "  ")],
        next_step=step,
        notes=outcome.notes,
        code=3 if has_errors else int(bool(outcome.held)),
    )
    return reply(result, as_json)

"""Options that several commands share."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import click

from snowpr.errors import SnowPRError

if TYPE_CHECKING:
    from snowpr.benchmark import Benchmark

F = TypeVar("F", bound=Callable[..., object])
Completer = Callable[[click.Context, click.Parameter, str], list[str]]


class Finite(click.FloatRange):
    """A range of floats that refuses `nan` and `inf`."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not math.isfinite(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


POSITIVE = click.IntRange(min=1)
SECONDS = Finite(min=0, min_open=True, max=365 * 24 * 3600)

count_option = partial(click.option, type=POSITIVE, metavar="N")
path_option = partial(click.option, type=click.Path(path_type=Path))
repeatable_option = partial(click.option, multiple=True)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
dry_run_option = click.option(
    "--dry-run",
    is_flag=True,
    help="Only list what is due, and estimate the models' tokens. No server is asked.",
)
jobs_option = count_option("--jobs", help="Tasks at once.  [default: one a core, up to 8]")
cluster_option = click.option(
    "--cluster", metavar="ADDRESS", help="A Dask scheduler, whose workers run the tests and agents."
)
drafts_option = click.option(
    "--drafts", is_flag=True, help="Use the tasks as they are now, in place of a release."
)
repeats_option = count_option(
    "--repeats", default=3, help="Test runs with the fix, and without it.  [default: 3]"
)


def window_options(command: F) -> F:
    """Adds the options that choose changes: `github`, and the arguments of `Window.parse`."""
    for option in (
        click.option(
            "--github", is_flag=True, help="Ask GitHub for PR text, issues and rebase merges."
        ),
        click.option("--strict", is_flag=True, help="Only changes that add a case."),
        repeatable_option("--area", "areas", metavar="NAME", help="Only these areas."),
        repeatable_option("--path", "paths", metavar="GLOB", help="Only fixes in these paths."),
        repeatable_option(
            "--language", "languages", metavar="NAME", help="Only fixes in these languages."
        ),
        click.option(
            "--branch", metavar="REF", help="The branch, tag or commit to mine.  [default: HEAD]"
        ),
        count_option("--last", help="Only the newest N changes.  [default: 500 without --since]"),
        click.option(
            "--until",
            metavar="DATE",
            help="Up to this date or age. A date includes its whole day, in UTC.",
        ),
        click.option(
            "--since",
            metavar="30d|DATE",
            help="From this ISO date or time, or this age: 12h, 30d, 6w, 3m or 1y.",
        ),
    ):
        command = option(command)
    return command


by_option = click.option(
    "--by",
    type=click.Choice(["person", "model"]),
    default="person",
    help="Whether a person or a model did this.  [default: person]",
)


def reviewer_options(command: F) -> F:
    named = click.option(
        "--reviewer", metavar="NAME", help="The name for the log.  [default: git's user.name]"
    )
    return named(by_option(command))


variant_option = click.option(
    "--variant",
    default="main",
    metavar="NAME",
    help="Which of the task's descriptions.  [default: main]",
)
revision_option = click.option(
    "--revision",
    "seen",
    metavar="DIGEST",
    help="Exit with 1 unless the task is still this revision.",
)


def completing(kind: Literal["tasks", "releases", "agents"]) -> Completer:
    """Returns a shell completer for these names. It ignores errors, which it could not show."""

    def complete(ctx: click.Context, _: click.Parameter, typed: str) -> list[str]:
        from snowpr.benchmark import Benchmark
        from snowpr.benchmark.frozen import manifests
        from snowpr.config.agents import BASELINES

        with suppress(SnowPRError, OSError):
            benchmark = Benchmark.open(ctx.find_root().params.get("folder") or ".")
            names: dict[str, Callable[[], Iterable[str]]] = {
                "tasks": benchmark.tasks.ids,
                "releases": lambda: (manifest.version for manifest in manifests(benchmark.home)),
                "agents": lambda: (*benchmark.config.agents, *BASELINES),
            }
            return sorted(name for name in names[kind]() if name.startswith(typed))
        return []

    return complete


release_option = partial(
    click.option, "--release", metavar="VERSION", shell_complete=completing("releases")
)
task_argument = click.argument("task_id", metavar="ID", shell_complete=completing("tasks"))
tasks_argument = click.argument(
    "ids", nargs=-1, metavar="[ID]...", shell_complete=completing("tasks")
)


def open_benchmark(release: str | None = None) -> "Benchmark":
    """Opens the benchmark here. If there is none, a copy of a release can stand in for it."""
    from snowpr.benchmark.source import benchmark_for

    return benchmark_for(release)

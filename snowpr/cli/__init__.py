"""The command line: parse, call, print.

Commands import what they need when they run, so that `snowpr --help` starts fast.
"""

import gc
import io
import json
import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from snowpr.cli import (
    adding,
    building,
    comparing,
    hardening,
    proving,
    queries,
    releasing,
    reporting,
    review_app,
    reviewing,
    running,
    scoring,
    screening,
    setup,
    trials,
)
from snowpr.cli.logs import add_verbose_option, command_log, only_reads
from snowpr.errors import DiskFull, InputError, MachineError, SnowPRError
from snowpr.logs import LOGGER, LogFile
from snowpr.plugins import blaming_plugins

_INTERRUPTED = 130
_SECTIONS = {
    "Main commands": [
        building.mine,
        building.build,
        adding.add,
        proving.prove,
        hardening.harden,
        review_app.review,
        releasing.release,
        running.run,
        trials.grade,
        reporting.report,
        comparing.compare,
    ],
    "Look": [
        queries.status,
        queries.changes,
        queries.tasks,
        queries.show,
        queries.sql,
        screening.calibrate,
    ],
    "Review and try": [
        reviewing.describe,
        reviewing.set_aside,
        reviewing.label,
        scoring.checklist,
        reviewing.resolve,
        reviewing.approve,
        reviewing.reject,
        reviewing.undo,
        trials.start,
    ],
    "One stage at a time": [
        screening.judge,
        screening.inspect,
        building.draft,
        building.check,
        building.audit,
        scoring.score,
    ],
    "Set up": [setup.demo, setup.init, setup.doctor, setup.farm],
}


class MainGroup(click.Group):
    """The `snowpr` command, whose help lists the commands in sections."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        # Parsing is resilient while the shell asks for completions.
        if isinstance(ctx.obj, LogFile) and (ctx.resilient_parsing or only_reads(args)):
            LOGGER.removeHandler(ctx.obj)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{command.name:<9}", command.get_short_help_str(70)) for command in commands]
                )


@click.group(
    cls=MainGroup,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.option(
    "-C",
    "folder",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="Act as if started in DIR.",
)
@click.option(
    "--config", metavar="FILE", envvar="SNOWPR_CONFIG", help="Use this in place of snowpr.toml."
)
@click.version_option(package_name="snowpr")
def snowpr(folder: Path | None, config: str | None) -> None:
    """Turn your merged PRs into a private benchmark for coding agents.

    Start with `snowpr build --since 30d` in a clone, or with `snowpr demo`.
    """
    from snowpr.storage import CONFIG_VARIABLE, runfiles

    if config:
        if not (path := runfiles.find(config)).is_file():
            raise InputError(f"There is no config at {path}.", "Check the path.")
        # So that it also holds for a trial's benchmark, and in worker processes.
        os.environ[CONFIG_VARIABLE] = str(path)
    # First, since an argument may be a path under `.snowpr/`.
    _protect_from_git_clean(start := Path(runfiles.user_folder() or "", folder or ""))
    if not start.is_dir():
        raise InputError(f"There is no folder {folder or start}.", "Check the path.")
    os.chdir(start)
    click.get_current_context().call_on_close(partial(_protect_from_git_clean, Path.cwd()))


add_verbose_option(snowpr)


def _protect_from_git_clean(folder: Path) -> None:
    """Undoes a `git clean`, and prepares for the next.

    Errors are ignored here, since the command reports them if it needs the benchmark.
    """
    from snowpr.git.state import find_root, open_home
    from snowpr.storage import CONFIG_NAME

    with suppress(SnowPRError, OSError):
        if root := find_root(folder):
            had_config = (config := root / CONFIG_NAME).exists()
            open_home(root)
            if config.exists() and not had_config:
                click.echo(f"Restored {config}, which git does not track.", err=True)


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # The default looks for cycles so often that it doubles the time to list a large history.
    gc.set_threshold(1_000_000)
    code = _run(arguments)
    # Nor is there any use in a last search on the way out.
    gc.freeze()
    sys.exit(code)


def _run(arguments: Sequence[str]) -> int:
    """Runs one command with its log, and returns the exit code."""
    with command_log() as log_file:
        LOGGER.debug("[%d] %s", os.getpid(), shlex.join(["snowpr", *arguments]))
        try:
            code = _run_and_report(arguments, log_file)
        except Exception:
            LOGGER.debug("[%d] snowpr crashed", os.getpid(), exc_info=True)
            raise
        LOGGER.debug("[%d] snowpr exits with %d", os.getpid(), code)
        return code


def _run_and_report(arguments: Sequence[str], log_file: LogFile) -> int:
    failure: SnowPRError
    try:
        with blaming_plugins():
            code = snowpr.main(arguments, prog_name="snowpr", standalone_mode=False, obj=log_file)
        if code == MachineError.exit_code and log_file.has_written:
            click.echo(_where_to_look(log_file), err=True)
        return int(code or 0)
    except click.ClickException as error:
        error.show()
        failure = InputError(error.format_message())
    except (click.Abort, KeyboardInterrupt):
        failure = SnowPRError("Stopped.", "Finished work is kept, and the same command resumes.")
        failure.exit_code = _INTERRUPTED
        click.echo(str(failure), err=True)
    except (SnowPRError, OSError) as error:
        failure = error if isinstance(error, SnowPRError) else _from_system(error)
        LOGGER.debug("[%d] Error: %s", os.getpid(), failure)
        if isinstance(failure, MachineError):
            failure.remedy = f"{failure.remedy} {_where_to_look(log_file)}".strip()
        click.echo(f"Error: {failure}", err=True)
    if "--json" in arguments:
        click.echo(json.dumps({"error": failure.message, "remedy": failure.remedy}))
    return failure.exit_code


def _where_to_look(log_file: LogFile) -> str:
    if log_file.has_written:
        return f"The commands that ran are in {log_file.path}."
    return "`--verbose` shows the commands that run."


def _from_system(error: OSError) -> SnowPRError:
    from snowpr.storage.files import is_disk_full

    place = error.filename or "the benchmark or the temporary folder"
    if is_disk_full(error):
        return DiskFull(place)
    return MachineError(
        f"Cannot use {place}: {error.strerror or error}.",
        "Check the path and its permissions, then run the same command again.",
    )

"""Sends the log where it belongs while one command runs: to stderr, and to the log file."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

from snowpr import logs
from snowpr.redaction import secrets_among

# These leave the benchmark's folder as they found it, so they write no log file either.
_READ_ONLY_COMMANDS = (
    *("status", "changes", "tasks", "show", "sql", "report", "compare", "init", "farm"),
    *("release list", "release verify", "release diff", "release export"),
)


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        # While a bar is shown, rich stands in for `sys.stderr`, so it is looked up each time.
        sys.stderr.write(f"{prefix}{self.format(record)}\n")


_stderr = _Stderr()
_stderr.setFormatter(logs.RedactingFormatter())


@contextmanager
def command_log() -> Iterator[logs.LogFile]:
    """Shows warnings, and yields the handler of the log file. It restores the logger after."""
    logger, log_file = logs.LOGGER, logs.LogFile()
    level, propagate = logger.level, logger.propagate
    logs.hide(secret for secret in secrets_among(os.environ) if not secret.is_plain)
    _stderr.setLevel(logging.WARNING)
    logger.setLevel(logging.DEBUG)
    logger.propagate = False
    logger.addHandler(_stderr)
    logger.addHandler(log_file)
    try:
        yield log_file
    finally:
        logger.removeHandler(_stderr)
        logger.removeHandler(log_file)
        logger.setLevel(level)
        logger.propagate = propagate


def only_reads(arguments: Sequence[str]) -> bool:
    """Tells from a command's name, and the arguments after it, whether it changes nothing."""
    words = [word for word in arguments if word not in ("-v", "--verbose")]
    names = (" ".join(words[:length]) for length in (1, 2))
    return "--dry-run" in words or any(name in _READ_ONLY_COMMANDS for name in names)


def add_verbose_option(command: click.Command, hidden: bool = False) -> None:
    """Lets `--verbose` stand before or after the name of any command below this one."""

    def show_commands(context: click.Context, option: click.Parameter, is_given: bool) -> None:
        if is_given:
            _stderr.setLevel(logging.INFO)

    click.option(
        "-v",
        "--verbose",
        is_flag=True,
        hidden=hidden,
        expose_value=False,
        callback=show_commands,
        help="Print each command that SnowPR runs, to stderr.",
    )(command)
    for subcommand in command.commands.values() if isinstance(command, click.Group) else ():
        add_verbose_option(subcommand, hidden=True)

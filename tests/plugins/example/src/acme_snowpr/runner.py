"""A runner that is only a preset: data/runners/acme/preset.toml."""

from functools import partial

from acme_snowpr import DATA
from snowpr.runners.command import CommandRunner

Acme = partial(CommandRunner, "acme", DATA)

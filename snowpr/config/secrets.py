"""Finds the secrets that a config names or holds, so that they can be blanked."""

import os
from collections.abc import Iterator
from string import Template
from typing import get_args

from snowpr.config import Config
from snowpr.config.llm import ModelRole
from snowpr.redaction import Secret, credentials, looks_like_a_key, secrets_among


def machine_secrets(config: Config) -> Iterator[Secret]:
    """Yields the keys that the config names, and any that set-up may have left among packages."""
    names = [config.llm.key_variable, config.github.token_variable, config.forge.token_variable]
    names += [agent.llm.key_variable for agent in config.agents.values()]
    for header in config.bazel.headers.values():
        names += Template(header).get_identifiers()
    yield from (Secret(name, os.environ.get(name, "")) for name in names if name)
    guessed = [*secrets_among(os.environ), *credentials("secret", " ".join(config.bazel.flags))]
    yield from (secret for secret in guessed if not secret.is_plain)


def command_secrets(config: Config) -> Iterator[Secret]:
    """Yields those, and the ones that could also turn up in a command line."""
    yield from machine_secrets(config)
    endpoints = [config.llm.of(stage) for stage in get_args(ModelRole)]
    agents = config.agents.values()
    names = [endpoint.key_variable for endpoint in endpoints]
    names += [name for agent in agents for name in agent.variables or ()]
    named = (Secret(name, os.environ.get(name, "")) for name in names if name)
    yield from (secret for secret in named if not secret.is_plain)

    words = [word for header in config.bazel.headers.values() for word in header.split()]
    for endpoint in endpoints:
        words += (*endpoint.serve, *endpoint.serve_options)
    for agent in agents:
        words += (*agent.command, *agent.options, *agent.env.values())
    # A model's name can look like a key too.
    models = {endpoint.model for endpoint in endpoints} | {agent.model for agent in agents}
    values = (word for word in {*words} - models if word and not word.startswith(("-", "{")))
    yield from (Secret("secret", value) for value in values if looks_like_a_key(value))

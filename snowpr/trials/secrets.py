"""Which values are secret in a trial: those of this machine, and those that an agent is given."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from snowpr.agents.events import Node, opened, parsed
from snowpr.config import Config
from snowpr.config.agents import Agent
from snowpr.config.secrets import machine_secrets
from snowpr.redaction import (
    Redactor,
    Secret,
    credentials,
    is_sensitive,
    looks_like_a_key,
    secrets_among,
)
from snowpr.storage.files import path_from_config

_LARGEST_LOGIN = 100_000
_NO_LOGIN = (".md", ".jsonl", ".log", ".py", ".js", ".ts", ".map")
_LOGIN_FILE = re.compile(r"(?i)auth|credential|login|netrc|secret|token|key|pass")
_SETTING = re.compile(r"""([\w.-]+)["']?[ \t]*[=:][ \t]*(?:"(.*?)(?<!\\)"|'(.*?)'|([^"'\r\n]+))""")
_NETRC = re.compile(r"\bpassword\s+(\S+)")
_SHORTEST_IN_A_LOGIN = 6


def agent_redactor(
    agent: Agent, passed: Mapping[str, str], config: Config, root: Path, home: Path
) -> Redactor:
    """Make it after the agent's work, in which it may have renewed a login in its `home`."""
    found = [Secret(name, value) for name, value in passed.items()]
    found += secrets_among(passed)
    for name, value in agent.env.items():
        found += _in_setting(name, name, value)
    for inside, given in agent.home.items():
        top = path_from_config(root, given)
        for path in top.rglob("*") if top.is_dir() else [top]:
            if path.suffix not in _NO_LOGIN and path.is_file():
                copy = home / inside / path.relative_to(top)
                found += (*_in_file(path.resolve(), copy.name), *_in_file(copy, copy.name))
    found += machine_secrets(config)
    # A model's name looks like a key, and a trajectory should still say it.
    return Redactor(secret for secret in found if secret.value not in (agent.model, *config.prices))


def _in_setting(label: str, name: str, value: str) -> Iterator[Secret]:
    """Most settings are no secret, and blanking them all would make a log hard to read."""
    yield from credentials(label, value)
    if is_sensitive(name) or looks_like_a_key(value):
        yield Secret(label, value)


def _in_file(path: Path, name: str) -> Iterator[Secret]:
    with opened(path) as file:
        content = file.read(_LARGEST_LOGIN + 1)
    if len(content) > _LARGEST_LOGIN or b"\0" in content:
        return
    label, is_login = re.sub(r"[^\w.-]", "_", name), _LOGIN_FILE.search(f"{name} {path.name}")
    document, settings = parsed(content), []
    with suppress(RecursionError):
        is_json = isinstance(document.value, dict | list)
        settings = [*(_texts(document, "") if is_json else _settings(os.fsdecode(content)))]
    for key, value in settings:
        yield from _in_setting(label, key, value)
        if is_login and len(value) >= _SHORTEST_IN_A_LOGIN:
            yield Secret(label, value)


def _texts(node: Node, key: str) -> Iterator[tuple[str, str]]:
    """Each text in a JSON value, with the key that it stands under."""
    if node.text:
        yield key, node.text
    for name, child in (*node.items(), *((key, item) for item in node)):
        yield from _texts(child, name)


def _settings(text: str) -> Iterator[tuple[str, str]]:
    """Those of TOML, YAML, INI, a shell script or a netrc, and a line that is one bare word."""
    for key, *values in _SETTING.findall(text):
        yield key, "".join(values).partition(" #")[0].strip()
    yield from (("password", value) for value in _NETRC.findall(text))
    for words in map(str.split, text.splitlines()):
        if len(words) == 1 and not words[0].startswith(("[", "#")) and not words[0].endswith(":"):
            yield "", words[0]

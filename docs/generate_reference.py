"""Writes the reference pages for commands and config keys. `make docs` runs it.

Commands are described by their click help, and config keys by the docstring under each field.
"""

import ast
import inspect
import json
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import click
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from snowpr.cli import snowpr
from snowpr.config import Config

REFERENCE = Path(__file__).parent / "reference"
NOTICE = "<!-- `make docs` generates this page from the source. Do not edit it here. -->"

COMMANDS_INTRODUCTION = """\
Commands work anywhere in a git repository, in a folder whose `snowpr.toml` names a `repo`, or in
a folder with only authored tasks. Two commands may run at once. You can give a PR's number or a
commit's hash for an `ID`, unless several changes have it.

Every command takes `--json`, and then prints [one JSON document](json.md). Progress goes to stderr.

| Exit code | Meaning |
|---|---|
| 0 | The command did its work. |
| 1 | A verdict or a gate failed. |
| 2 | The usage, config or input is wrong, or a record is damaged. |
| 3 | The environment failed. |
| 130 | You stopped it with Ctrl-C. |

To have your shell complete commands, options, tasks, releases and agents, put
`eval "$(_SNOWPR_COMPLETE=bash_source snowpr)"` in `~/.bashrc`. For zsh, use `zsh_source`.
"""

CONFIG_INTRODUCTION = """\
`snowpr.toml` is optional, and so is each table in it. It stands at the top of the repository, or
in a folder of its own if it sets `repo`. `snowpr init` writes a commented one.

`--config FILE` or the variable `SNOWPR_CONFIG` names another file. Only `customize` and
`checklist` are then relative to that file, and other paths start from the benchmark's folder.
"""

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean"}


def pages() -> dict[Path, str]:
    """Returns the text of each generated page, by its path."""
    commands = _command_sections(snowpr, click.Context(snowpr, info_name="snowpr"))
    tables = _config_sections(Config, "", {})
    return {
        REFERENCE / "commands.md": _page("Commands", COMMANDS_INTRODUCTION, *commands),
        REFERENCE / "configuration.md": _page("Configuration", CONFIG_INTRODUCTION, *tables),
    }


def _page(title: str, *blocks: str) -> str:
    return "\n\n".join(block.strip() for block in (NOTICE, f"# {title}", *blocks) if block) + "\n"


def _table(header: tuple[str, ...], rows: list[tuple[str, ...]]) -> str:
    cells = [[cell.replace("|", r"\|") for cell in row] for row in (header, *rows)]
    first, *others = (f"| {' | '.join(row)} |" for row in cells)
    return "\n".join([first, "|---" * len(header) + "|", *others]) if rows else ""


def _command_sections(command: click.Command, context: click.Context) -> Iterator[str]:
    if not command.help:
        raise ValueError(f"`{context.command_path}` has no docstring.")
    yield f"## `{context.command_path}`"
    yield f"```text\n{context.command_path} {' '.join(command.collect_usage_pieces(context))}\n```"
    yield inspect.cleandoc(command.help)
    options = [
        _option_row(option, context)
        for option in command.params
        if isinstance(option, click.Option) and not option.hidden and option.opts != ["--json"]
    ]
    yield _table(("Option", "Default", "Meaning"), options)
    if isinstance(command, click.Group):
        for name, child in sorted(command.commands.items()):
            yield from _command_sections(child, click.Context(child, context, info_name=name))


def _option_row(option: click.Option, context: click.Context) -> tuple[str, ...]:
    meaning, default = re.findall(r"^(.*?)\s*(?:\[default: (.*)\])?$", option.help or "")[0]
    if not meaning:
        raise ValueError(f"`{context.command_path} {option.opts[0]}` has no help.")
    if option.multiple and "Repeatable." not in meaning:
        meaning += " Repeatable."
    value = "" if option.is_flag else f" {option.make_metavar(context)}"
    return (
        f"`{', '.join(option.opts)}{value}`",
        "required" if option.required else default,
        meaning,
    )


def _config_sections(model: type[BaseModel], name: str, shown: dict[type, str]) -> Iterator[str]:
    """Describes a table and those inside it. `shown` has the heading of each class so far."""
    heading = f"`[[{name[:-2]}]]`" if name.endswith("[]") else f"`[{name}]`"
    rows, inner_tables, inherited = [], [], None
    for key, field in model.model_fields.items():
        owner = next(base for base in model.__mro__ if key in inspect.get_annotations(base))
        if owner in shown:
            inherited = owner
        elif inner := _inner_table(key, field):
            inner_tables.append((*inner, _field_docstrings(owner).get(key)))
        elif meaning := _field_docstrings(owner).get(key):
            rows.append((f"`{key}`", _type_name(field.annotation), _default(field), meaning))
        else:
            raise ValueError(f"{owner.__name__}.{key} has no docstring.")
    yield f"## {heading if name else 'Keys above the first table'}"
    yield inspect.getdoc(model) or "" if name else ""
    if inherited:
        own_keys = [key for key in inherited.model_fields if _is_plain(inherited, key)]
        yield f"It takes {_listed(own_keys)}, as {shown[inherited]} does."
    yield _table(("Key", "Type", "Default", "Meaning"), rows)
    for base in model.__mro__:
        if issubclass(base, BaseModel) and base.model_fields:
            shown.setdefault(base, heading)
    for inner_model, key, meaning in inner_tables:
        path = f"{name}.{key}".lstrip(".")
        if inner_model in shown:
            yield f"## `[{path}]`"
            yield f"{meaning}\n\nIt has the same keys as {shown[inner_model]}."
        else:
            yield from _config_sections(inner_model, path, shown)


def _is_plain(model: type[BaseModel], key: str) -> bool:
    return _inner_table(key, model.model_fields[key]) is None


def _listed(keys: list[str]) -> str:
    return ", ".join(f"`{key}`" for key in keys)


def _inner_table(key: str, field: FieldInfo) -> tuple[type[BaseModel], str] | None:
    """Returns the model and the name of a field that is a table, or a group of tables."""
    container = get_origin(field.annotation)
    suffix = {dict: ".NAME", tuple: "[]"}.get(container, "")
    for candidate in (field.annotation, *get_args(field.annotation)):
        if inspect.isclass(candidate) and issubclass(candidate, BaseModel):
            return candidate, key + suffix
    return None


def _field_docstrings(model: type) -> dict[str, str]:
    body = ast.parse(inspect.getsource(model)).body[0].body
    return {
        field.target.id: " ".join(following.value.value.split())
        for field, following in pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(following, ast.Expr)
    }


def _type_name(annotation: object) -> str:
    container, arguments = get_origin(annotation), get_args(annotation)
    if container is Annotated:
        return _type_name(arguments[0])
    if container in (Union, UnionType):
        return " or ".join(_type_name(member) for member in arguments if member is not NoneType)
    if container is Literal:
        return ", ".join(f'`"{value}"`' for value in arguments)
    if container is tuple:
        item = _type_name(arguments[0])
        return "list of strings" if item == "string" else f"list of {item}"
    return "table" if container is dict else _SCALARS[annotation]


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return "" if field.default in (None, (), {}, "") else f"`{json.dumps(field.default)}`"


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")

"""Installs dbt packages. Like all third-party code, they are those of the merged tree."""

import json
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from snowpr.errors import BrokenEnvironment
from snowpr.git.store import Tree
from snowpr.languages.dbt.documents import load
from snowpr.languages.dbt.project import SETTINGS, Project
from snowpr.languages.python.settings import table
from snowpr.records.base import digest
from snowpr.records.run import Environment
from snowpr.runners import RunnerContext
from snowpr.sandbox import Access, Command
from snowpr.storage.files import lock, staged

FILES = ("packages.yml", "dependencies.yml", "package-lock.yml")
QUIET = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
_FOLDER = "dbt_packages"


def declared(tree: Tree, project: Project) -> dict[str, str]:
    return {name: text for name in FILES if (text := tree.text(project.path(name)))}


def names(files: Mapping[str, str]) -> set[str]:
    return {str(entry.get("package") or entry.get("git")) for entry in _remote(files, FILES[:2])}


def _entries(files: Mapping[str, str], names: tuple[str, ...]) -> Iterator[Mapping[str, Any]]:
    for name in names:
        listed = (load(files.get(name, "").encode()) or {}).get("packages")
        yield from map(table, listed if isinstance(listed, list) else ())


def _remote(files: Mapping[str, str], names: tuple[str, ...]) -> list[Mapping[str, Any]]:
    return [entry for entry in _entries(files, names) if "local" not in entry]


def install(context: RunnerContext, environment: Environment, python: Path) -> Path | None:
    """Returns a folder with the packages that are not part of the tree, if there are any."""
    files = environment.settings
    locked = [
        {key: entry[key] for key in entry if key != "name"} for entry in _remote(files, FILES[2:])
    ]
    if not (wanted := locked or _remote(files, FILES[:2])):
        return None
    folder = context.cache / "dbt-packages" / digest(wanted, environment.tools.get("dbt"))[:24]
    with lock(folder.with_suffix(".lock")):
        if not folder.exists():
            with staged(folder.with_suffix(".partial"), folder) as partial:
                (partial / SETTINGS).write_text("name: packages\nversion: '1.0'\n")
                (partial / FILES[0]).write_text(json.dumps({"packages": wanted}, default=str))
                _fetch(context, python, partial)
    return folder / _FOLDER


def _fetch(context: RunnerContext, python: Path, folder: Path) -> None:
    line = [str(python / "bin/python"), str(python / "bin/dbt"), "deps", "--no-use-colors"]
    with context.sandbox.open(Access((folder,), (python,), setup=True)) as sandbox:
        variables = {**sandbox.variables, **QUIET}
        result = sandbox.run(Command(line, folder, variables, context.config.tests.timeout))
    if result.code:
        remedy = "Check the network, and the entries of packages.yml."
        raise BrokenEnvironment("`dbt deps` fails.", remedy, result.output)


def copy_into(
    installed: Path | None, environment: Environment, project: Project, top: Path
) -> None:
    """Does what `dbt deps` would do, in the checkout at `top`."""
    home = top / project.folder
    folder = home / str(project.settings.get("packages-install-path") or _FOLDER)
    entries = _entries(environment.settings, FILES[:2])
    local = [str(entry["local"]) for entry in entries if "local" in entry]
    if not (installed or local) or not folder.resolve().is_relative_to(top.resolve()):
        return
    shutil.rmtree(folder, ignore_errors=True)
    if installed:
        shutil.copytree(installed, folder, symlinks=True)
    folder.mkdir(parents=True, exist_ok=True)
    for number, path in enumerate(local):
        (folder / f"local_{number}").symlink_to(home / path)

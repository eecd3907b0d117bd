"""Runs the static checks of a Python project. Each tool has an environment of its own."""

import keyword
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from packaging.requirements import InvalidRequirement

from snowpr.errors import BrokenEnvironment
from snowpr.git.store import Tree, parent_folders
from snowpr.records.base import digest
from snowpr.records.change import Entry
from snowpr.records.run import Environment
from snowpr.records.static import StaticCheck
from snowpr.records.suite import Suite
from snowpr.runners import RunnerContext
from snowpr.runners.pytest.overlay import Overlay
from snowpr.runners.pytest.plans import find_lock, locked_versions
from snowpr.runners.pytest.project import read_project
from snowpr.runners.pytest.requirements import groups, requirement_name
from snowpr.runners.pytest.session import installed_at
from snowpr.runners.pytest.uv import Request, Uv
from snowpr.runners.static import with_output
from snowpr.runners.static.scripts import hooks, lines_by_file
from snowpr.runners.static.settings import with_settings
from snowpr.runners.static.tools import StaticTool, tool_named
from snowpr.sandbox import Access, Command, Exit
from snowpr.storage.files import empty_folder, lock, staged, write_atomically

_TYPING_GROUP = re.compile(r".*(typ|mypy|pyright).*")
_IMPORT = re.compile(rb"(?m)^[ \t]*(?:from +([A-Za-z_][\w.]*) +import|import +([A-Za-z_][\w.]*))")


class PythonChecker:
    def __init__(self, context: RunnerContext, environment: Environment, base: Tree) -> None:
        self._context, self._environment, self._uv = context, environment, Uv(context)
        self._base, self._folder = base, context.scratch / "run"

    def folders(self) -> Sequence[str]:
        projects = (self._environment.folder, *self._environment.projects)
        return list(dict.fromkeys((*projects, *parent_folders(self._environment.folder))))

    def packages(self, tool: StaticTool, tree: Tree, date: datetime) -> tuple[str, ...]:
        """A type checker also gets the tests' packages, since it reads what the code imports."""
        environment = self._environment
        own_names = {read_project(tree, folder).name for folder in environment.projects} - {""}
        if requirement_name(tool.package) in own_names:
            raise BrokenEnvironment(f"{tool.program} is the project itself.")
        tests = environment.packages if tool.kind == "types" else ()
        lock_file = find_lock(tree, environment.folder)
        locked = locked_versions(self._uv, tree, lock_file) if lock_file else []
        pins = (*tests, *_without(locked, tests))
        wanted = _without([*self._declared(tool, tree, pins)], tests)
        request = Request(
            python=environment.tools["python"],
            requirements=(tool.package, *wanted),
            constraints=pins,
            excluded=tuple(sorted(own_names)),
            indexes=environment.indexes,
            date=date,
        )
        resolved, _ = self._uv.resolve(request, None)
        return (*_without(tests, resolved), *resolved)

    def _declared(self, tool: StaticTool, tree: Tree, pins: Sequence[str]) -> Iterator[str]:
        """Yields the tool with its stubs and plugins. The first list that has a package decides."""
        name, folders = requirement_name(tool.package), self.folders()
        seen = set(map(requirement_name, pins))
        lists: list[tuple[Sequence[str], bool]] = []
        for folder in folders:
            for group, needs in groups(tree, read_project(tree, folder)).items():
                is_for_types = tool.kind == "types" and bool(_TYPING_GROUP.fullmatch(group))
                lists.append((needs.lines, is_for_types))
        for lines in lines_by_file(tree, folders):
            installs = (line.words for line in lines if {"pip", "install"} <= {*line.words})
            lists += [(words, False) for words in installs]
        for hook in (hook for hook in hooks(tree) if hook.id in tool.hooks):
            lists.append(([f"{name}=={hook.version}" if hook.version else name], True))
            lists.append((hook.packages, True))
        for requirements, takes_all in lists:
            named = dict(_requirements(requirements))
            for package, line in named.items():
                is_companion = tool.companions and tool.companions.fullmatch(package)
                if package == name or is_companion or takes_all:
                    yield package if package in seen else line
                    seen |= {package} if line != package else set()

    def run(self, check: StaticCheck, tool: StaticTool, tree: Tree, control: bool) -> Exit:
        packages = self._uv.install(self._environment.replace(packages=check.packages))
        cache = self._warm_cache(check, tool, packages) if tool.cache else None
        return self._run(check, tool, tree, packages, cache)

    def _warm_cache(self, check: StaticCheck, tool: StaticTool, packages: Path) -> Path:
        """Returns a cache that the tool made from the base's imports alone.

        So it holds no code of a task, and no submission can influence it.
        """
        key = digest(packages.name, check.folder, check.command)[:24]
        folder = self._context.cache / "static" / key
        with lock(folder.with_suffix(".lock")):
            if not folder.exists():
                imports = with_settings(_only_imports(self._base), self._base, check, tool)
                self._run(check, tool, imports, packages, None)
                with staged(folder.with_suffix(".partial"), folder) as partial:
                    shutil.copytree(self._folder / "cache", partial, True, dirs_exist_ok=True)
        return folder

    def _run(
        self, check: StaticCheck, tool: StaticTool, tree: Tree, packages: Path, cache: Path | None
    ) -> Exit:
        context, folder, top = self._context, self._folder, self._context.checkout.folder
        context.checkout.show(tree.oid)
        overlay = Overlay(context.scratch / "python", packages)
        overlay.write(tree, top, self._environment)
        empty_folder(folder)
        for name in ("home", "tmp", "cache"):
            (folder / name).mkdir()
        if cache:
            shutil.copytree(cache, folder / "cache", symlinks=True, dirs_exist_ok=True)
        access = Access((top, folder), (overlay.folder, *installed_at(context, packages)))
        with context.sandbox.open(access) as sandbox:
            variables = {
                "PATH": f"{overlay.bin}{os.pathsep}{sandbox.variables.get('PATH', os.defpath)}",
                "VIRTUAL_ENV": str(overlay.folder),
                "HOME": str(folder / "home"),
                "TMPDIR": str(folder / "tmp"),
                "LANG": "C.UTF-8",
                "NO_COLOR": "1",
                **self._environment.variables,
                **tool.variables,
                **({tool.cache: str(folder / "cache")} if tool.cache else {}),
            }
            line = ["sh", "-c", f'{check.command} >"$0" 2>&1', str(folder / "log")]
            result = sandbox.run(Command(line, top / check.folder, variables, check.limit))
        return with_output(result, folder / "log", top)


def install_static_tools(
    context: RunnerContext, suite: Suite, tree: Tree, workspace: Path, tools: Path
) -> tuple[Path, ...]:
    """Adds a launcher for each check's tool, and returns the folders that those must read."""
    readable: list[Path] = []
    for check in suite.static_checks:
        tool = tool_named(context.data, check.name)
        try:
            packages = Uv(context).install(suite.environment.replace(packages=check.packages))
        except BrokenEnvironment:
            if check.kind == "types":
                raise
            continue
        overlay = Overlay(tools / "static" / tool.program, packages)
        overlay.write(tree, workspace, suite.environment)
        variables = {"VIRTUAL_ENV": str(overlay.folder), **tool.variables}
        exports = [f"export {name}={shlex.quote(text)}" for name, text in variables.items()]
        exports.append(f'export PATH={shlex.quote(str(overlay.bin))}:"$PATH"')
        script = "\n".join(["#!/bin/sh", *exports, f'exec {tool.program} "$@"\n'])
        write_atomically(launcher := tools / "bin" / tool.program, os.fsencode(script))
        launcher.chmod(0o755)
        readable += installed_at(context, packages)
    return tuple(readable)


def _requirements(lines: Sequence[str]) -> Iterator[tuple[str, str]]:
    for line in lines:
        with suppress(InvalidRequirement):
            yield requirement_name(line), line


def _without(lines: Sequence[str], others: Sequence[str]) -> list[str]:
    """Returns the requirements whose package is not among the others."""
    names = set(map(requirement_name, others))
    return [line for line in lines if requirement_name(line) not in names]


def _only_imports(tree: Tree) -> Tree:
    """Returns the tree with each Python file cut down to its imports."""
    code = {
        path: entry.oid
        for path, entry in tree.entries.items()
        if path.endswith((".py", ".pyi")) and entry.is_file
    }
    blobs, contents = tree.store.blobs(code.values()), []
    for oid in code.values():
        names = {b"".join(match).decode() for match in _IMPORT.findall(blobs.get(oid, b""))}
        valid = (name for name in names if all(map(_is_name, name.split("."))))
        contents.append("".join(f"import {name}\n" for name in sorted(valid)).encode())
    written = zip(code, tree.store.write_all(contents), strict=True)
    entries = {path: Entry("100644", oid) for path, oid in written}
    return tree.store.tree(tree.store.compose(tree.oid, entries))


def _is_name(word: str) -> bool:
    return word.isidentifier() and not keyword.iskeyword(word)

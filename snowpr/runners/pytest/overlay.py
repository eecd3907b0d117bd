"""A thin virtual environment: shared third-party packages, plus one folder's own code.

It gives what an editable install would (import paths, metadata, entry points and scripts)
in a few milliseconds, with no network, and without running the build of the tree under test.
"""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from snowpr.git.store import Tree
from snowpr.records.run import Environment
from snowpr.runners.pytest.project import Project, is_inside, read_project
from snowpr.storage.files import empty_folder

_SCRIPT = """#!/bin/sh
'''exec' {python} "$0" "$@"
' '''
import sys
from {module} import {first}
sys.exit({function}())
"""
_VERSION_MODULE = """__version__ = version = {version!r}
__version_tuple__ = version_tuple = {parts!r}
__commit_id__ = commit_id = None
"""


@dataclass(frozen=True)
class Overlay:
    """A virtual environment in `folder`, on top of a shared one."""

    folder: Path
    packages: Path
    """The shared environment, which has the third-party packages."""

    @property
    def bin(self) -> Path:
        return self.folder / "bin"

    @property
    def python(self) -> Path:
        return self.bin / "python"

    @property
    def site_packages(self) -> Path:
        return self.folder / self._shared.relative_to(self.packages)

    @property
    def _shared(self) -> Path:
        return next(self.packages.glob("lib/*/site-packages"))

    def write(self, tree: Tree, code: Path, environment: Environment) -> None:
        """Makes the environment. `code` is a checkout of `tree`."""
        empty_folder(self.folder)
        self.site_packages.mkdir(parents=True)
        (self.folder / "pyvenv.cfg").write_bytes((self.packages / "pyvenv.cfg").read_bytes())
        self._copy_programs()
        projects = [read_project(tree, folder) for folder in environment.projects]
        roots = dict.fromkeys(code / root for project in projects for root in project.roots)
        paths = [str(root) for root in roots if root.is_dir()]
        # As with an editable install, the code comes last and cannot stand in for pytest.
        (self.site_packages / "snowpr.pth").write_text(
            f"import site, sys; site.addsitedir({str(self._shared)!a}); sys.path += {paths!a}\n"
        )
        # Python imports these at start-up from wherever it finds them first.
        for name in ("sitecustomize.py", "usercustomize.py"):
            (self.site_packages / name).touch()
        for project in projects:
            version = project.version(tree)
            plugins = environment.plugins if project.folder == environment.folder else {}
            self._write_metadata(project, version, plugins)
            for name in project.version_files:
                _write_version(code, name, version)

    def _copy_programs(self) -> None:
        """Scripts are copied: each starts the Python beside it, and only ours sees the code."""
        self.bin.mkdir()
        for program in (self.packages / "bin").iterdir():
            if program.name.startswith(("activate", "deactivate")) or program.is_dir():
                continue
            # A link is never followed: it may lead to a Python that only the image has.
            if not program.is_symlink() and _is_script(program):
                _write_program(self.bin / program.name, program.read_bytes())
            else:
                (self.bin / program.name).symlink_to(program)

    def _write_metadata(self, project: Project, version: str, plugins: dict[str, str]) -> None:
        if not project.name:
            return
        folder = self.site_packages / f"{project.name.replace('-', '_')}-{version}.dist-info"
        folder.mkdir(exist_ok=True)
        # Anything may stand in the tree's file, and a line break would start another group.
        points = {
            group: {
                name: target for name, target in named.items() if f"{name}{target}".isprintable()
            }
            for group, named in project.entry_points.items()
            if re.fullmatch(r"[\w.-]+", group)
        } | {"pytest11": plugins}
        files = {
            "METADATA": f"Metadata-Version: 2.1\nName: {project.name}\nVersion: {version}\n",
            "top_level.txt": f"{project.name.replace('-', '_')}\n",
            "entry_points.txt": "".join(
                f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in named.items())
                for group, named in points.items()
            ),
        }
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8", errors="replace")
        for name, target in points.get("console_scripts", {}).items():
            match = re.match(r"([\w.]+)\s*:\s*((\w+)[\w.]*)", target)
            taken = os.path.lexists(self.bin / name)
            if match and re.fullmatch(r"\w[\w.+-]*", name) and not taken:
                python = shlex.quote(str(self.python))
                script = _SCRIPT.format(
                    python=python, module=match[1], function=match[2], first=match[3]
                )
                _write_program(self.bin / name, os.fsencode(script))


def _is_script(program: Path) -> bool:
    with program.open("rb") as file:
        return file.read(2) == b"#!"


def _write_program(path: Path, content: bytes) -> None:
    path.write_bytes(content)
    path.chmod(0o755)


def _write_version(code: Path, name: str, version: str) -> None:
    path = code / name
    stays_inside = is_inside(name) and path.parent.resolve().is_relative_to(code.resolve())
    if stays_inside and path.parent.is_dir() and not os.path.lexists(path):
        parts = tuple(int(part) if part.isdigit() else part for part in version.split("."))
        path.write_text(_VERSION_MODULE.format(version=version, parts=parts))

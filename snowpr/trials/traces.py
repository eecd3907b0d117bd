"""The traces by which an installed copy of a task's project can be recognised."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from snowpr.agents.events import parsed
from snowpr.git.store import Store, Tree, parent_folders
from snowpr.records.task import Trees
from snowpr.runners.pytest.project import MANIFESTS, read_project

_SAMPLE_SIZE = 40
_DISTINCTIVE_LINE = re.compile(r"(?!import |from |use |[#*<]|/[/*]|--)[ -~]{10,200}")
_DEFINED = re.compile(r"\b(?:def|class|function|const)\s+([A-Za-z_]\w{2,})")
_NOT_INSTALLED = re.compile(r"(?i)(?<![a-z])(test|spec|example|doc)s?(?![a-z])")
_MAX_MODULES = 20


@dataclass(frozen=True)
class ChangedFile:
    path: PurePosixPath
    lines: Sequence[str]
    """A sample of its lines after the change."""
    package: str | None
    """The folder of the Python package that holds it."""

    @property
    def imported(self) -> tuple[str, ...]:
        """The parts of its path from that package on."""
        return self.path.parts[self.package.count("/") :] if self.package else ()


@dataclass(frozen=True)
class Package:
    """What an installer copies as a whole, and may compile on the way."""

    path: str
    """A folder of the tree, or a lone Python module."""
    places: Sequence[str]
    """Globs of the paths that it may be installed at."""
    names: Sequence[str]
    """A sample of the names that it defines. A compiled file still has them."""


@dataclass(frozen=True)
class ProjectTraces:
    """The files, packages and published names that identify a project."""

    files: Sequence[ChangedFile]
    packages: Sequence[Package]
    distributions: Sequence[str]
    """The names that it is published under, as they are spelt in the name of an archive."""

    @classmethod
    def of(cls, store: Store, trees: Trees) -> "ProjectTraces":
        tree, edits = store.tree(trees.merged), store.diff(trees.base, trees.merged)
        changed = {edit.path: edit.new.oid for edit in edits if edit.new and edit.new.is_file}
        blobs = store.blobs(changed.values())
        texts = {
            path: blobs.get(oid, b"").decode(errors="replace") for path, oid in changed.items()
        }
        files = [
            ChangedFile(PurePosixPath(path), lines, _python_package(tree, path))
            for path, text in texts.items()
            if (lines := _distinctive_lines(text))
        ]
        folders = sorted({folder for path in changed for folder in parent_folders(path)})
        published = {
            read_project(tree, folder).name
            for folder in folders
            if any(posixpath.join(folder, name) in tree for name in MANIFESTS)
        }
        places = {}
        for path in (path for path in changed if path.endswith(".py")):
            package = _python_package(tree, path)
            places[package or path] = _python_places(package, PurePosixPath(path))
        for folder in folders:
            if name := parsed(tree.text(posixpath.join(folder, "package.json")))["name"].text:
                places[folder] = [f"*/node_modules/{name}"]
                published.add(name.lstrip("@").replace("/", "-"))
        packages = [
            Package(path, globs, _defined_names(tree, path, list(changed)))
            for path, globs in places.items()
        ]
        spellings = {name.replace("-", mark) for name in published if name for mark in "-_."}
        return cls(files, packages, sorted(spellings))


def _distinctive_lines(text: str) -> list[str]:
    """Returns the longest lines, without comments and imports, which are alike in any project."""
    lines = filter(_DISTINCTIVE_LINE.fullmatch, dict.fromkeys(map(str.strip, text.splitlines())))
    return sorted(lines, key=len, reverse=True)[:_SAMPLE_SIZE]


def _python_package(tree: Tree, path: str) -> str | None:
    folders = filter(None, parent_folders(path))
    packages = [folder for folder in folders if f"{folder}/__init__.py" in tree]
    return packages[-1] if packages else None


def _python_places(package: str | None, module: PurePosixPath) -> list[str]:
    if package:
        name = posixpath.basename(package)
        return [f"*{parent}/{name}" for parent in ("-packages", "/_vendor", ".egg")]
    stem = module.stem
    names = (f"{stem}.py", f"{stem}.pyc", f"{stem}.*.so", f"__pycache__/{stem}.*.pyc")
    parents = ("-packages", *([f"-packages/{module.parent.name}"] if module.parent.name else []))
    return [f"*{parent}/{name}" for parent in parents for name in names]


def _defined_names(tree: Tree, top: str, changed: Sequence[str]) -> list[str]:
    """Returns the longest defined names, which a namesake package is least likely to have."""
    suffixes = {PurePosixPath(path).suffix for path in changed}
    inside = (path for path in (*changed, *tree) if not top or f"{path}/".startswith(f"{top}/"))
    alike = (path for path in inside if PurePosixPath(path).suffix in suffixes)
    modules = [path for path in alike if not _NOT_INSTALLED.search(path.removeprefix(top))]
    blobs = tree.store.blobs(tree.entries[path].oid for path in modules[:_MAX_MODULES])
    names = {name for blob in blobs.values() for name in _DEFINED.findall(blob.decode("latin-1"))}
    return sorted(names, key=lambda name: (-len(name), name))[:_SAMPLE_SIZE]

"""Decides which Python and which packages a commit's tests get."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from snowpr.config.suites import Suite
from snowpr.errors import BrokenEnvironment
from snowpr.git.store import Tree, parent_folders
from snowpr.languages.python.settings import read_toml, strings, table
from snowpr.records.run import Environment
from snowpr.runners import TaskFiles
from snowpr.runners.pytest.interpreters import choose_python
from snowpr.runners.pytest.project import Project, join, project_folders, read_project
from snowpr.runners.pytest.requirements import (
    DEV_GROUP,
    TEST_GROUP,
    Needs,
    groups,
    requirement_name,
    runtime_requirements,
)
from snowpr.runners.pytest.uv import Request, Uv, release_date
from snowpr.storage.files import decode

_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock")
_IMPORT = re.compile(r"^(?:import|from) (\w+)", re.M)
_NOT_FOR_TESTS = re.compile(r".*(doc|lint|typ|mypy|style|commit|release|bench|build|format).*")


@dataclass(frozen=True)
class Closure:
    """A project, the others in its tree that it needs, and the third-party packages of them all."""

    projects: list[Project]
    needs: Needs


def plan_environments(
    uv: Uv,
    task_files: TaskFiles,
    settings: Suite,
    defaults: Sequence[str] = (),
    folder: str | None = None,
) -> Iterator[Environment]:
    """Yields environments with more and more dependency groups.

    Each of `defaults` is added unless the project asks for that package itself.
    """
    tree, folders = task_files.tree, _project_folders(task_files)
    local = [read_project(tree, path) for path in folders]
    tests = task_files.case_files or task_files.hidden
    main = read_project(tree, folder or _nearest(folders, tests))
    fixed = {_nearest(folders, [path]) for path in task_files.fixed if path.endswith(".py")}
    python = choose_python(uv, settings.python, main.python, task_files.date)
    lock = find_lock(tree, main.folder)
    locked = locked_versions(uv, tree, lock) if lock else []
    overridden = set(map(requirement_name, settings.packages))

    # Every environment used to come with setuptools, so few projects that use it declare it.
    needs_setuptools = any(path.endswith(".py") for path in tree.mentioning("pkg_resources"))
    assumed = ["setuptools"] if needs_setuptools and task_files.date < release_date("3.12") else []

    choices = _choices(list(groups(tree, main)), settings.groups)
    closures = [_closure(tree, main, chosen, local, fixed) for chosen in choices]
    hopeful = _with_imported(closures[0], closures[-1], task_files) if closures[1:] else None
    tried = []
    for closure in filter(None, (hopeful, *closures)):
        if set(closure.needs.lines) in tried:
            continue
        tried.append(set(closure.needs.lines))
        own_names = tuple(sorted({project.name for project in closure.projects} - {""}))
        asked = [line for line in closure.needs.lines if requirement_name(line) not in overridden]
        pinned = [*closure.needs.constraints, *locked]
        named = overridden.union(map(requirement_name, (*asked, *pinned)))
        missing = [line for line in defaults if requirement_name(line) not in named]
        indexes = tuple(dict.fromkeys(map(_without_secret, closure.needs.indexes)))
        request = Request(
            python=python,
            requirements=(*asked, *settings.packages, "pytest", *assumed, *missing),
            constraints=tuple(line for line in pinned if requirement_name(line) not in overridden),
            excluded=own_names,
            indexes=indexes,
            date=task_files.date,
        )
        try:
            packages, origin = uv.resolve(request, lock if locked else None)
        except BrokenEnvironment:
            # A package that cannot be had should cost only the tests that import it.
            if closure is hopeful:
                continue
            raise
        yield Environment(
            runner="pytest",
            folder=main.folder,
            projects=tuple(project.folder for project in closure.projects),
            plugins={
                name: target
                for project in closure.projects
                for name, target in project.entry_points.get("pytest11", {}).items()
            },
            tools={"python": python},
            packages=packages,
            indexes=indexes,
            variables=settings.env,
            origin=origin,
        )


def roots(task_files: TaskFiles, paths: Sequence[str]) -> dict[str, str]:
    """Returns the folder of each file's project."""
    folders = _project_folders(task_files)
    return {path: _nearest(folders, [path]) for path in paths}


def _project_folders(task_files: TaskFiles) -> list[str]:
    """Leaves out a project that is on the test side, since that is a fixture."""
    test_side = set(task_files.test_side)
    return [
        folder
        for folder in sorted(project_folders(task_files.tree))
        if not any(join(folder, name) in test_side for name in ("setup.py", "pyproject.toml"))
    ]


def _nearest(folders: Sequence[str], paths: Iterable[str]) -> str:
    """Returns the folder of the project that holds most of these paths."""
    owners = Counter(
        next((parent for parent in parent_folders(path) if parent in folders), "") for path in paths
    )
    return owners.most_common(1)[0][0] if owners else ""


def _choices(names: Sequence[str], configured: Sequence[str] | None) -> Iterator[list[str]]:
    """Yields lists of groups, the smallest first. Few packages install fast and rarely clash."""
    if configured is not None:
        wanted: list[str] = [canonicalize_name(name) for name in configured]
        if unknown := sorted(set(wanted) - set(names)):
            raise BrokenEnvironment(
                f"`groups` under [tests] names {', '.join(unknown)}, which this commit lacks.",
                f"It has: {', '.join(sorted(names)) or 'none'}.",
            )
        yield wanted
        return
    tests = [name for name in names if TEST_GROUP.fullmatch(name)]
    dev = [name for name in names if DEV_GROUP.fullmatch(name)]
    yield tests
    yield tests + dev
    yield tests + dev + [name for name in names if not _NOT_FOR_TESTS.fullmatch(name)]


def _with_imported(lean: Closure, full: Closure, task_files: TaskFiles) -> Closure | None:
    """Adds the other groups' packages that a test imports. Returns None if there are none.

    The change's own tests may work without them, but the other test files would not be graded.
    """
    tree = task_files.tree
    tests = (tree.entries[path].oid for path in task_files.test_side if path.endswith(".py"))
    texts = map(decode, tree.store.blobs(tests).values())
    imported = {canonicalize_name(name) for text in texts for name in _IMPORT.findall(text)}
    imported.difference_update(["pytest"], map(requirement_name, lean.needs.lines))
    more = [line for line in full.needs.lines if requirement_name(line) in imported]
    needs = Needs([*lean.needs.lines, *more], full.needs.constraints, full.needs.indexes)
    return Closure(lean.projects, needs) if more else None


def _closure(
    tree: Tree, main: Project, chosen: Sequence[str], local: Sequence[Project], fixed: set[str]
) -> Closure:
    by_name = {project.name: project for project in local if project.name}
    members = strings(main.tool("uv", "workspace").get("members"))
    pending: list[tuple[str, str | None]] = [(main.folder, name) for name in (None, *chosen)]
    pending += [
        (project.folder, None)
        for project in local
        if project.folder in fixed
        or any(fnmatchcase(project.folder, main.path(member)) for member in members)
    ]
    done: set[tuple[str, str | None]] = set()
    projects: dict[str, Project] = {}
    total = Needs()
    while pending:
        folder, group = step = pending.pop(0)
        if step in done:
            continue
        done.add(step)
        project = projects.setdefault(folder, read_project(tree, folder))
        if group is None:
            needs = runtime_requirements(tree, project)
        else:
            needs = groups(tree, project).get(canonicalize_name(group), Needs())
        named = [Requirement(line) for line in needs.lines if requirement_name(line) in by_name]
        inside = [(by_name[canonicalize_name(need.name)].folder, need.extras) for need in named]
        for other, extras in (*inside, *needs.folders):
            pending += [(other, extra) for extra in (None, *sorted(extras))]
        outside = [line for line in needs.lines if requirement_name(line) not in by_name]
        total.add(Needs(outside, needs.constraints, needs.indexes))
    return Closure(list(projects.values()), total)


def find_lock(tree: Tree, folder: str) -> str | None:
    """Also looks in the folders above, since a workspace has one lock file for all members."""
    places = [folder, *parent_folders(folder)]
    paths = (join(place, name) for place in places for name in _LOCKS)
    return next((path for path in paths if path in tree), None)


def locked_versions(uv: Uv, tree: Tree, lock: str) -> list[str]:
    """Returns the locked versions as constraints. The groups in use decide what is installed."""
    name = posixpath.basename(lock)
    if name == "uv.lock" and (exported := uv.export(tree, posixpath.dirname(lock))):
        return exported
    if name == "Pipfile.lock":
        try:
            document = json.loads(tree.text(lock))
        except ValueError:
            return []
        entries = {**table(document, "develop"), **table(document, "default")}
        pairs = [
            (key, str(table(entry).get("version")).lstrip("=")) for key, entry in entries.items()
        ]
    else:
        document = read_toml(tree.text(lock))
        listed = document.get("package") or document.get("packages") or []
        pairs = [
            (str(table(entry).get("name")), str(table(entry).get("version"))) for entry in listed
        ]
    # A package that is locked once for each of several Pythons is resolved by date instead.
    counts = Counter(key for key, _ in pairs)
    pins = (f"{key}=={version}" for key, version in pairs if counts[key] == 1)
    return [pin for pin in pins if re.fullmatch(r"\w[\w.-]*==\d[\w.+!-]*", pin)]


def _without_secret(url: str) -> str:
    """Drops the password, since tasks are shared. uv finds it in ~/.netrc or its own settings."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()

"""Reads the third-party packages that a project declares, from all the usual places."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from snowpr.git.store import Tree
from snowpr.languages.python.settings import read_ini, read_toml, strings, table
from snowpr.runners.pytest.project import Project, is_inside, join, poetry_specifier

TEST_GROUP = re.compile(r"(unit[-_]?|py|hatch[-_])?test(s|ing|env)?", re.I)
DEV_GROUP = re.compile(r"dev(el(op(ment)?)?)?|ci|default", re.I)

_FILE_GROUP = re.compile(
    r"(?:requirements[-_./](?P<a>[\w-]+)|(?P<b>[\w-]+)[-_./]requirements)\.txt"
)
_RUNTIME_FILES = ("requirements.txt", "requirements/base.txt", "requirements/main.txt")
_OPTION = re.compile(r"(--[\w-]+|-\w)[\s=]*(.*)")
_TOX_FACTOR = re.compile(r"[\w!,{}. -]+:\s")


@dataclass
class Needs:
    """What a project or a group asks for. `lines` are requirements in pip's syntax."""

    lines: list[str] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    indexes: list[str] = field(default_factory=list)
    folders: list[tuple[str, frozenset[str]]] = field(default_factory=list)
    """Projects in the tree that are named by path, each with its extras."""

    def add(self, other: "Needs") -> None:
        self.lines += other.lines
        self.constraints += other.constraints
        self.indexes += other.indexes
        self.folders += other.folders


def requirement_name(line: str) -> str:
    return canonicalize_name(Requirement(line).name)


def runtime_requirements(tree: Tree, project: Project) -> Needs:
    declared = [
        *strings(table(project.pyproject, "project").get("dependencies")),
        *strings(table(project.setup_cfg, "options").get("install_requires")),
        *strings(project.setup_py.get("install_requires")),
        *_poetry(project.tool("poetry", "dependencies")),
        *_poetry(table(read_toml(tree.text(project.path("Pipfile"))), "packages")),
        *(f"-r {name}" for name in _dynamic_files(project, "dependencies")),
    ]
    if not declared:
        declared = [f"-r {name}" for name in _RUNTIME_FILES]
    needs = _read_lines(tree, project.folder, project.folder, declared)
    for source in (project.tool("uv").get("index"), project.tool("poetry").get("source")):
        tables = source if isinstance(source, list) else []
        needs.indexes += strings([table(index).get("url") for index in tables])
    return needs


def groups(tree: Tree, project: Project) -> dict[str, Needs]:
    """Returns extras, dependency groups, requirements files and tox's settings, joined by name."""
    by_name: dict[str, Needs] = {}
    for name, lines in _declared_groups(tree, project):
        if lines:
            needs = _read_lines(tree, project.folder, project.folder, lines)
            by_name.setdefault(canonicalize_name(name), Needs()).add(needs)
    return by_name


def _declared_groups(tree: Tree, project: Project) -> Iterator[tuple[str, list[str]]]:
    for section in (
        table(project.pyproject, "project", "optional-dependencies"),
        table(project.setup_cfg, "options.extras_require"),
        table(project.setup_py, "extras_require"),
        project.tool("pdm", "dev-dependencies"),
    ):
        yield from ((name, strings(lines)) for name, lines in section.items())
    listed = table(project.pyproject, "dependency-groups")
    yield from ((name, _dependency_group(listed, name)) for name in listed)
    for name, group in project.tool("poetry", "group").items():
        yield name, _poetry(table(group, "dependencies"))
    for name, env in project.tool("hatch", "envs").items():
        keys = ("dependencies", "extra-dependencies")
        yield name, [line for key in keys for line in strings(table(env).get(key))]
    for name in project.tool("setuptools", "dynamic", "optional-dependencies"):
        files = _dynamic_files(project, "optional-dependencies", name)
        yield name, [f"-r {file}" for file in files]
    yield "test", strings(project.setup_py.get("tests_require"))
    yield "test", strings(table(project.setup_cfg, "options").get("tests_require"))
    yield "test", _tox(tree, project)
    yield "dev", strings(project.tool("uv").get("dev-dependencies"))
    yield "dev", _poetry(project.tool("poetry", "dev-dependencies"))
    yield "dev", _poetry(table(read_toml(tree.text(project.path("Pipfile"))), "dev-packages"))
    prefix = f"{project.folder}/".lstrip("/")
    for path in tree:
        if path.startswith(prefix) and (match := _FILE_GROUP.fullmatch(path[len(prefix) :])):
            yield match["a"] or match["b"], [f"-r {match[0]}"]


def _dependency_group(listed: Mapping[str, Any], name: str, depth: int = 0) -> list[str]:
    items = listed.get(name)
    if not isinstance(items, list) or depth > len(listed):
        return []
    included = strings([table(item).get("include-group") for item in items])
    return strings(items) + [
        line for other in included for line in _dependency_group(listed, other, depth + 1)
    ]


def _dynamic_files(project: Project, *keys: str) -> list[str]:
    return strings(project.tool("setuptools", "dynamic", *keys).get("file"))


def _tox(tree: Tree, project: Project) -> list[str]:
    ini = table(read_ini(tree.text(project.path("tox.ini"))), "testenv")
    settings = ini or project.tool("tox", "env_run_base")

    def unconditional(key: str) -> list[str]:
        """Leaves out the lines that hold only for some of tox's environments."""
        lines = (line.replace("{toxinidir}/", "") for line in strings(settings.get(key)))
        return [line for line in lines if not _TOX_FACTOR.match(line) and "{" not in line]

    extras = ",".join(unconditional("extras") + unconditional("dependency_groups"))
    return unconditional("deps") + ([f".[{extras}]"] if extras else [])


def _poetry(dependencies: Mapping[str, Any]) -> list[str]:
    lines = []
    for name, constraint in dependencies.items():
        details = table(constraint)
        extras = ",".join(strings(details.get("extras")))
        extras = f"[{extras}]" if extras else ""
        if "path" in details:
            lines.append(f"./{details['path']}{extras}")
        elif name != "python":
            marker = f"; {details['markers']}" if "markers" in details else ""
            lines.append(f"{name}{extras}{poetry_specifier(constraint)}{marker}")
    return lines


def _read_lines(
    tree: Tree, start: str, folder: str, lines: Iterable[str], open_files: tuple[str, ...] = ()
) -> Needs:
    """Reads pip's syntax. Included files are found from `folder`, and projects from `start`."""
    needs = Needs()
    for raw in lines:
        line = re.split(r"(?:^|\s)#|\s--hash", raw)[0].strip()
        match = _OPTION.fullmatch(line)
        option, value = match.groups() if match else ("", line)
        if option in ("-r", "--requirement", "-c", "--constraint"):
            if (path := join(folder, value)) not in open_files:
                inner = tree.text(path).replace("\\\n", " ").splitlines()
                read = _read_lines(tree, start, posixpath.dirname(path), inner, (*open_files, path))
                needs.add(Needs(constraints=read.lines) if option.lstrip("-")[0] == "c" else read)
        elif option in ("-i", "--index-url", "--extra-index-url"):
            needs.indexes.append(value)
        elif option not in ("", "-e", "--editable"):
            continue
        elif value.startswith((".", "/", "file:")) or ("/" in value and ":" not in value):
            path, _, extras = value.removeprefix("file:").removesuffix("]").partition("[")
            # A path out of the tree is someone's own clone, whose code must never be imported.
            if is_inside(path := join(start, path)):
                needs.folders.append((path, frozenset(re.findall(r"[\w.-]+", extras))))
        elif requirement := _requirement(value):
            needs.lines.append(requirement)
    return needs


def _requirement(text: str) -> str | None:
    if egg := re.fullmatch(r"(\S+://\S+?)#egg=([\w.-]+)", text):
        text = f"{egg[2]} @ {egg[1]}"
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        return None
    if requirement.url and requirement.url.startswith("file:"):
        requirement.url = None
    return str(requirement)

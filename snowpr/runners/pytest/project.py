"""Reads what a Python project declares about itself. Its build is never run: agents edit it."""

import ast
import posixpath
import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from packaging.utils import canonicalize_name

from snowpr.git.store import Tree
from snowpr.languages.python.settings import read_ini, read_toml, strings, table, tables

MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")

_VERSION = re.compile(r"""^_*version_*\s*(?::.*)?=\s*['"](\d[\w.+!-]*)['"]""", re.M | re.I)
_VERSION_FILES = ("__init__.py", "__about__.py", "_version.py", "__version__.py", "version.py")
# For a version that comes from git tags. It is high, so that checks for a minimum version pass.
_UNKNOWN_VERSION = "999.0.0"


@dataclass(frozen=True)
class Project:
    """A folder with a pyproject.toml, a setup.cfg or a setup.py."""

    folder: str
    pyproject: Mapping[str, Any]
    setup_cfg: Mapping[str, Any]
    setup_py: Mapping[str, Any]
    """The arguments of `setup()` that are plain values."""

    def path(self, relative: str) -> str:
        return join(self.folder, relative)

    def tool(self, *keys: str) -> Mapping[str, Any]:
        return table(self.pyproject, "tool", *keys)

    def field(self, key: str) -> str:
        sections = (
            table(self.pyproject, "project"),
            self.tool("poetry"),
            table(self.setup_cfg, "metadata"),
            self.setup_py,
        )
        values = (section.get(key) for section in sections)
        return next((value for value in values if isinstance(value, str)), "")

    @property
    def name(self) -> str:
        return canonicalize_name(re.sub(r"[^\w.-]", "", self.field("name")))

    @property
    def python(self) -> str:
        """The versions of Python that it accepts, as a specifier."""
        return (
            self.field("requires-python")
            or str(table(self.setup_cfg, "options").get("python_requires") or "")
            or self.field("python_requires")
            or poetry_specifier(self.tool("poetry", "dependencies").get("python"))
        )

    @property
    def roots(self) -> list[str]:
        """The folders from which its packages are imported."""
        wheel = self.tool("hatch", "build", "targets", "wheel")
        poetry = self.tool("poetry").get("packages")
        folders = strings(table(self.setup_cfg, "options").get("package_dir"))
        declared = [
            *strings(self.tool("setuptools", "package-dir").get("")),
            *strings(self.tool("setuptools", "packages", "find").get("where")),
            *strings(table(self.setup_py, "package_dir").get("")),
            *(line[1:].strip() for line in folders if line.startswith("=")),
            *map(posixpath.dirname, strings(wheel.get("packages"))),
            *strings(wheel.get("sources")),
            *(name for entry in tables(poetry) for name in strings(entry.get("from"))),
            *strings(self.tool("pdm", "build").get("package-dir")),
            *strings(self.tool("uv", "build-backend").get("module-root")),
            *strings(self.tool("maturin").get("python-source")),
        ]
        roots = dict.fromkeys(map(self.path, [*(declared or ["src"]), "."]))
        return [root for root in roots if is_inside(root)]

    @property
    def entry_points(self) -> dict[str, dict[str, str]]:
        groups: dict[str, object] = {
            **table(self.setup_py, "entry_points"),
            **table(self.setup_cfg, "options.entry_points"),
            **self.tool("poetry", "plugins"),
            **table(self.pyproject, "project", "entry-points"),
        }
        if scripts := table(self.pyproject, "project", "scripts") or self.tool("poetry", "scripts"):
            groups["console_scripts"] = scripts
        return {group: _entry_points(points) for group, points in groups.items()}

    @property
    def version_files(self) -> list[str]:
        """The modules that its build would write, with the version from git."""
        named = [
            self.tool("setuptools_scm").get("version_file"),
            self.tool("setuptools_scm").get("write_to"),
            self.tool("hatch", "build", "hooks", "vcs").get("version-file"),
            table(self.setup_py, "use_scm_version").get("write_to"),
        ]
        return [self.path(name) for name in strings(named) if name.endswith(".py")]

    def version(self, tree: Tree) -> str:
        if re.fullmatch(r"\d[\w.+!-]*", stated := self.field("version")):
            return stated
        module = self.name.replace("-", "_")
        paths = [self.path(name) for name in strings(self.tool("hatch", "version").get("path"))]
        for root in self.roots:
            paths += [join(root, f"{module}/{name}") for name in _VERSION_FILES]
            paths.append(join(root, f"{module}.py"))
        matches = (_VERSION.search(tree.text(path)) for path in paths)
        return next((match[1] for match in matches if match), _UNKNOWN_VERSION)


def read_project(tree: Tree, folder: str) -> Project:
    pyproject, setup_cfg, setup_py = (tree.text(join(folder, name)) for name in MANIFESTS)
    return Project(folder, read_toml(pyproject), read_ini(setup_cfg), _setup_arguments(setup_py))


def project_folders(tree: Tree) -> set[str]:
    return {posixpath.dirname(path) for path in tree if posixpath.basename(path) in MANIFESTS}


def join(folder: str, relative: str) -> str:
    """Joins paths in a tree, whose top is the empty string."""
    path = posixpath.normpath(posixpath.join(folder, relative))
    return "" if path == "." else path


def is_inside(path: str) -> bool:
    return not (path.startswith(("/", "../")) or path == "..")


def poetry_specifier(constraint: object) -> str:
    """Translates Poetry's `^1.2` and `~1.2` to a specifier. What has no equivalent is left open."""
    if isinstance(constraint, Mapping):
        constraint = constraint.get("version")
    if not isinstance(constraint, str) or "|" in constraint or constraint.strip() == "*":
        return ""
    match = re.fullmatch(r"([\^~]?)\s*(\d+(?:\.\d+)*)(\S*)", constraint.strip())
    if match is None:
        return constraint
    if not match[1]:
        return f"=={match[2]}{match[3]}"
    parts = [int(part) for part in match[2].split(".")]
    first_not_zero = next((n for n, part in enumerate(parts) if part), len(parts) - 1)
    fixed = first_not_zero if match[1] == "^" else min(1, len(parts) - 1)
    ceiling = ".".join(map(str, [*parts[:fixed], parts[fixed] + 1]))
    return f">={match[2]}{match[3]},<{ceiling}"


def _entry_points(points: object) -> dict[str, str]:
    if isinstance(points, Mapping):
        return {name: target for name, target in points.items() if isinstance(target, str)}
    pairs = (line.partition("=") for line in strings(points))
    return {name.strip(): target.strip() for name, _, target in pairs}


def _setup_arguments(source: str) -> dict[str, Any]:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return {}
    names: dict[str, Any] = {}
    for node in module.body:
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            names[node.targets[0].id] = _value(node.value, names)
    for call in ast.walk(module):
        if isinstance(call, ast.Call) and ast.unparse(call.func).rpartition(".")[2] == "setup":
            return {word.arg: _value(word.value, names) for word in call.keywords if word.arg}
    return {}


def _value(node: ast.expr | None, names: Mapping[str, Any]) -> Any:
    """Returns as much of an expression's value as can be known without running it."""
    match node:
        case ast.Constant(value=value):
            return value
        case ast.Name(id=name):
            return names.get(name)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [_value(item, names) for item in items]
        case ast.Dict(keys=keys, values=values):
            pairs = zip(keys, values, strict=True)
            return {str(_value(key, names)): _value(value, names) for key, value in pairs}
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return strings(_value(left, names)) + strings(_value(right, names))
    return None

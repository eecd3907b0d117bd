"""The commands that a project runs in CI, tox, nox, make, pre-commit and its package scripts."""

import fnmatch
import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import yaml

from snowpr.git.store import Tree
from snowpr.languages.python.settings import read_ini, read_toml, strings, table, tables

_CI = (".github/workflows/*.y*ml", ".gitlab-ci.yml", ".circleci/config.yml", "azure-pipelines.yml")
_SCRIPTS = ("scripts/*lint*", "scripts/*check*", "scripts/*typ*", "ci/*.sh", ".ci/*")
_HOOKS = ".pre-commit-config.yaml"
_SCRIPT_KEYS = ("run", "script", "command", "commands", "cmd", "shell", "entry")
_MAKE_VARIABLE = re.compile(r"(?m)^(\w+) *[:?]?= *(.*)$")
_NOX_RUN = re.compile(r"\.(run|install)\(([^)]*)")
_POSITIONAL = re.compile(r"\{(?:pos)?args(?::([^}]*))?\}")
_SEPARATOR = re.compile(r"&&|\|\|?|;|\$\((?=\w+ )|`")


@dataclass(frozen=True)
class CommandLine:
    """One simple command of a script, and the folder in which it runs."""

    folder: str
    words: tuple[str, ...]


@dataclass(frozen=True)
class Hook:
    """A pre-commit hook that comes from another repository."""

    id: str
    version: str
    arguments: Sequence[str] | None
    files: str
    packages: Sequence[str]


def lines_by_file(tree: Tree, folders: Sequence[str]) -> list[list[CommandLine]]:
    """Returns the commands of each file. The files that show best what CI demands come first."""
    files = [
        [*_in_document(_read_yaml(tree.text(path)), "")]
        for pattern in _CI
        for path in fnmatch.filter(tree, pattern)
    ]
    for folder in dict.fromkeys(("", *folders)):
        for name, read in _READERS.items():
            if text := tree.text(posixpath.join(folder, name)):
                files.append([line for script in read(text) for line in _lines(script, folder)])
    for path in (path for pattern in _SCRIPTS for path in fnmatch.filter(tree, pattern)):
        files.append([*_lines(tree.text(path), "")])
    return [*files, [*_in_document(_read_yaml(tree.text(_HOOKS)), "")]]


def hooks(tree: Tree) -> Iterator[Hook]:
    text = tree.text(_HOOKS)
    for repository in tables(table(_read_yaml(text)).get("repos")):
        revision = str(repository.get("rev"))
        # A revision that is frozen to a commit has its version in a comment.
        frozen = re.search(rf"{re.escape(revision)}\W+frozen: *(\S+)", text)
        version = re.fullmatch(r"v?(\d+(\.\d+)+)", frozen[1] if frozen else revision)
        for hook in tables(repository.get("hooks")):
            if "entry" not in hook:
                yield Hook(
                    id=str(hook.get("id")),
                    version=version[1] if version else "",
                    arguments=strings(hook["args"]) if "args" in hook else None,
                    files=str(hook.get("files", "")),
                    packages=strings(hook.get("additional_dependencies")),
                )


def _lines(script: str, folder: str) -> Iterator[CommandLine]:
    """Yields the simple commands of a shell script, without the words that need expanding."""
    script = _POSITIONAL.sub(lambda match: match[1] or "", script.replace("\\\n", " "))
    script = re.sub(r"\$\{\{.*?\}\}", "$X", script).replace("{toxinidir}/", "")
    script = re.sub(r"(?<!\S)\$(\(\w+\)|\{\w+\})(?=[a-z])", "", script)
    for part in (part for row in script.splitlines() for part in _SEPARATOR.split(row)):
        with suppress(ValueError):
            part = re.sub(r'\s\d?>.*|\)"?\s*\]*\s*$', "", part).lstrip(" \t@-")
            words = shlex.split(part, comments=True)
            if words[:1] == ["cd"] and words[1:]:
                folder = _joined(folder, words[1])
            elif words:
                first, *rest = words
                plain = (word for word in rest if not re.search(r"\$|^\{[^,]*\}$", word))
                yield CommandLine(folder, (first, *plain))


def _in_document(node: object, folder: str) -> Iterator[CommandLine]:
    """Yields the commands in the YAML of a CI service or of pre-commit."""
    if isinstance(node, list):
        yield from (line for item in node for line in _in_document(item, folder))
    settings = table(node)
    for place in (table(settings, "defaults", "run"), settings):
        folder = _joined("", str(place.get("working-directory", folder)))
    for key, value in settings.items():
        if key in _SCRIPT_KEYS and (script := "\n".join(strings(value))):
            yield from _lines(f"{script} {shlex.join(strings(settings.get('args')))}", folder)
        else:
            yield from _in_document(value, folder)


def _in_make(text: str) -> Iterator[str]:
    values = dict(_MAKE_VARIABLE.findall(text))
    for row in text.replace("\\\n", " ").splitlines():
        if row.startswith(("\t", "  ")):
            # Twice, since one variable often names another.
            for _ in range(2):
                row = re.sub(r"\$[({](\w+)[)}]", lambda name: values.get(name[1], name[0]), row)
            yield row.replace("$$", "$")


def _in_tox(text: str) -> Iterator[str]:
    for section in read_ini(text).values():
        yield from (re.sub(r"^[\w!,-]+: ", "", row) for row in strings(section.get("commands")))
        needs = (row.replace(" ", "") for row in strings(section.get("deps")))
        yield shlex.join(["pip", "install", *(row.rpartition(":")[2] for row in needs)])


def _in_nox(text: str) -> Iterator[str]:
    for method, arguments in _NOX_RUN.findall(text):
        words = re.findall(r"""(?<!=)["']([^"'\n]*)["']""", arguments.partition("env=")[0])
        yield shlex.join(["pip", "install", *words] if method == "install" else words)


def _in_toml(text: str) -> Iterator[str]:
    """Yields the scripts of tox, Hatch, PDM, Poe and taskipy."""

    def scripts(node: object, is_script: bool) -> Iterator[str]:
        if isinstance(node, str) and is_script:
            yield node
        for key, value in table(node).items():
            yield from scripts(value, is_script or key in ("commands", "scripts", "tasks"))
        for item in node if isinstance(node, list) else ():
            is_words = isinstance(item, list) and is_script
            yield from [shlex.join(strings(item))] if is_words else scripts(item, is_script)

    document = read_toml(text)
    return scripts(document.get("tool", document), False)


def _in_package(text: str) -> Iterator[str]:
    with suppress(ValueError, RecursionError):
        yield from strings([*table(json.loads(text), "scripts").values()])


_READERS = {
    "tox.ini": _in_tox,
    "tox.toml": _in_toml,
    "noxfile.py": _in_nox,
    "Makefile": _in_make,
    "justfile": _in_make,
    "pyproject.toml": _in_toml,
    "package.json": _in_package,
}


def _read_yaml(text: str) -> object:
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError):
        return None


def _joined(folder: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join("/", folder, relative)).lstrip("/")

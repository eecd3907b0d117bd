"""Renames a submission's new file where a hidden test helper has taken its name."""

import ast
import posixpath
import re
from collections.abc import Callable, Collection
from functools import partial
from pathlib import PurePosixPath

from snowpr.git.store import Store
from snowpr.languages.layout import test_side
from snowpr.languages.usage import import_name
from snowpr.records.change import Entry
from snowpr.records.task import Task

SUFFIX = "_own"
"""What a submission's name gains where it clashes."""

_TOP_MODULE = re.compile(r"(?:src/|lib/)?\w+(?:/__init__)?\.py")
# By a file's suffix, where other files refer to it. The same word elsewhere may be data.
_REFERENCES = {
    r"\.[cm]?[jt]sx?": r"(?<=/){}(?=[\"'`./])",
    r"\.(c|cc|cpp|cxx|h|hh|hpp)": r"\b{}(?=\.(c|cc|cpp|cxx|h|hh|hpp)\b|/)",
    r"\.(java|rs)": r"(?<![\w\"']){}(?![\w\"'])",
}


def without_file_clashes(
    store: Store, task: Task, submission: str, lookalikes: Collection[str]
) -> tuple[str, set[str]]:
    """Returns the submission with such files moved, and the paths that its lookalikes then have."""
    base, merged, is_test = task.trees.base, store.tree(task.trees.merged), test_side(task.sides)
    added = {edit.path for edit in store.diff(base, merged.oid) if not edit.old}
    # pytest puts a folder of tests that is no package first on the import path, so its helpers
    # hide other modules.
    modules = [PurePosixPath(path) for path in added if path.endswith(".py")]
    helpers = {
        module.stem
        for module in modules
        if is_test(str(module)) and str(module.with_name("__init__.py")) not in merged
    }
    helpers -= {import_name(str(module)) for module in modules if not is_test(str(module))}
    new = [edit.path for edit in store.diff(base, submission) if not edit.old]
    tree, kept = submission, set(lookalikes)
    for path in new:
        is_module = _TOP_MODULE.fullmatch(path) and not is_test(path) and path not in added
        if (path in kept and path in added) or (is_module and import_name(path) in helpers):
            tree, places = with_file_renamed(store, base, tree, path)
            kept = {places.get(old, old) for old in kept}
    return tree, kept


def with_file_renamed(store: Store, base: str, tree: str, path: str) -> tuple[str, dict[str, str]]:
    """Returns the tree with a new file and the references to it renamed, and new paths by old.

    A module's other files go with it.
    """
    place, name = PurePosixPath(path), import_name(path)
    start = str(place.with_suffix("") if name == place.stem else place.parent)
    patterns = (
        where for suffix, where in _REFERENCES.items() if re.fullmatch(suffix, place.suffix)
    )
    is_module, pattern = True, next(patterns, None)
    rewrite: Callable[[str, bytes, bytes], bytes]
    if place.suffix == ".py":
        rewrite = partial(_with_imports, PurePosixPath(start))
    elif pattern:
        rewrite = partial(_on_new_lines, pattern.format(re.escape(name)), name + SUFFIX)
    else:
        is_module, start = False, str(place.with_suffix(""))
        renamed = place.with_stem(place.stem + SUFFIX).name
        rewrite = partial(_on_new_lines, rf"(?<!\w){re.escape(place.name)}\b", renamed)
    entries: dict[str, Entry | None] = {}
    places = {}
    for edit in store.diff(base, tree):
        if not (entry := edit.new):
            continue
        content = store.read(entry)
        if (rewritten := rewrite(edit.path, content, store.read(edit.old))) != content:
            entries[edit.path] = entry = Entry(entry.mode, store.write(rewritten))
        is_part = posixpath.splitext(edit.path)[0] == start or edit.path.startswith(f"{start}/")
        if not edit.old and (edit.path == path or (is_part and is_module)):
            places[edit.path] = start + SUFFIX + edit.path.removeprefix(start)
            entries |= {edit.path: None, places[edit.path]: entry}
    return store.compose(tree, entries), places


def _on_new_lines(pattern: str, renamed: str, _: str, content: bytes, before: bytes) -> bytes:
    """Replaces a pattern, but in the lines that the base has: those cannot mean a new file."""
    reference, old = re.compile(pattern.encode(errors="replace")), set(before.split(b"\n"))
    return b"\n".join(
        line if line in old else reference.sub(lambda _: renamed.encode(errors="replace"), line)
        for line in content.split(b"\n")
    )


def _with_imports(module: PurePosixPath, path: str, content: bytes, before: bytes) -> bytes:
    """Imports a Python module from its new place under its old name, so no other code changes."""
    name, package = module.name, module.parent.name
    if package:
        # In full, as in `import shop.rates` or an entry point, it can mean nothing else.
        dotted = rf"(?<=\b{re.escape(package)}\.){re.escape(name)}\b"
        content = _on_new_lines(dotted, name + SUFFIX, path, content, before)
    try:
        nodes = list(ast.walk(ast.parse(content))) if path.endswith(".py") else []
    except (SyntaxError, ValueError):
        return content
    lines, folder = content.splitlines(keepends=True), PurePosixPath(path).parent
    is_top = bool(_TOP_MODULE.fullmatch(f"{module}.py"))
    edits: list[tuple[ast.alias | ast.ImportFrom, str, str]] = []
    for node in nodes:
        aliases: list[ast.alias] = []
        if isinstance(node, ast.Import) and is_top:
            aliases = node.names
        elif isinstance(node, ast.ImportFrom):
            origin = PurePosixPath(posixpath.normpath(folder / ("../" * (node.level - 1))))
            parts = (node.module or "").split(".")
            if parts[0] == name and (origin == module.parent if node.level else is_top):
                edits.append((node, rf"\b{name}\b", name + SUFFIX))
            elif parts[-1] == package if node.module else origin == module.parent:
                aliases = node.names
        for alias in (alias for alias in aliases if alias.name.split(".")[0] == name):
            renamed = name + SUFFIX + alias.name.removeprefix(name)
            if not alias.asname:
                # `import a.b` loads `a.b`, and binds `a`.
                renamed = f"{renamed}, " if "." in renamed else ""
                renamed += f"{name}{SUFFIX} as {name}"
            edits.append((alias, re.escape(alias.name), renamed))
    for at, old, new in sorted(edits, key=lambda edit: -edit[0].col_offset):
        line = lines[at.lineno - 1]
        rest = re.sub(old.encode(), new.encode(), line[at.col_offset :], count=1)
        lines[at.lineno - 1] = line[: at.col_offset] + rest
    return b"".join(lines)

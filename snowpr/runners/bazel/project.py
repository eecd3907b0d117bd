"""What a tree's own files say about its Bazel build, with no call to Bazel."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

from snowpr.git.store import Tree
from snowpr.runners.bazel.labels import absolute, is_build_file, is_label, split
from snowpr.runners.bazel.starlark import parse, strings

ROOTS = ("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel")
LOCK = "MODULE.bazel.lock"
_SETTINGS = (
    *(f"/{name}" for name in (*ROOTS, LOCK, "WORKSPACE.bzlmod", "REPO.bazel")),
    *("*.MODULE.bazel", "*.bazelrc", "/.bazelversion", "/.bazeliskrc", "/.bazelignore"),
    *("/tools/bazel", "/tools/build_rules/prelude_bazel", "*_install.json"),
    *("go.mod", "go.sum", "go.work", "go.work.sum"),
    # The links that Bazel leaves in an agent's workspace.
    *("/bazel-bin", "/bazel-out", "/bazel-testlogs", "/bazel-workspace"),
)
_DECLARES_TESTS = r"_test[[:space:]]*[(,)]|_test$|test[[:space:]]*=[[:space:]]*True|test_suite"
_IMPORT = re.compile(r"^\s*(?:try-)?import\s+[\"']?%workspace%/([^\s\"']+)", re.M)
_ARTIFACT = re.compile(r"[\w.-]+:[\w.-]+(?=:)")
_DESCRIBES_PACKAGES = re.compile(r"\.(bzl|bazel|patch|diff|json|lock|BUILD)$|/BUILD\.[^/]+$")
_GO_MODULE = re.compile(r"(?m)^(?:require)?\s+(\S+\.\S+) v\S+\s*$")
_REPOSITORIES = ("bazel_dep", "http_archive", "git_repository", "go_repository")


def config_paths(tree: Tree) -> list[str]:
    """Includes all that .bazelrc and MODULE.bazel refer to, and each .bzl file with a test rule."""
    paths = [*rc_files(tree)[1:], *_package_files(tree), *tree.matching(_DECLARES_TESTS, ["*.bzl"])]
    return [*_SETTINGS, *("/" + re.sub(r"[][*?\\]", r"\\\g<0>", path) for path in paths)]


def rc_files(tree: Tree) -> list[str]:
    """Returns .bazelrc, and the files of the tree that it imports."""
    files = [".bazelrc"]
    for path in files:
        imported = dict.fromkeys(map(posixpath.normpath, _IMPORT.findall(tree.text(path))))
        files += [file for file in imported if file not in files]
    return files


def _package_files(tree: Tree) -> list[str]:
    """Returns the files that list the third-party packages, and the patches for those."""
    files = [name for name in ROOTS if name in tree]
    # The list grows as it is read, since a loaded file may load more.
    for path in (file for file in files if file in ROOTS or file.endswith((".bzl", ".bazel"))):
        texts = _strings_in(tree, path)
        labels = (absolute(text, posixpath.dirname(path)) for text in texts if is_label(text))
        for file in dict.fromkeys(posixpath.join(*split(label)) for label in labels):
            is_new = file in tree and file not in files and not is_build_file(file)
            if is_new and _DESCRIBES_PACKAGES.search(file):
                files.append(file)
    return files


def _strings_in(tree: Tree, path: str) -> Iterator[str]:
    return strings(*(statement.node for statement in parse(tree.text(path))))


def pinned_version(tree: Tree) -> str:
    with suppress(ValueError, IndexError):
        return shlex.split(tree.text(".bazelversion"), comments=True)[0]
    return ""


def declared_packages(tree: Tree) -> set[str]:
    names = set(_GO_MODULE.findall(tree.text("go.mod")))
    roots = (path for path in _package_files(tree) if path in ROOTS or path.endswith(".bazel"))
    for call in (call for path in roots for call in parse(tree.text(path))):
        if call.kind in _REPOSITORIES and call.name and not call.argument("dev_dependency"):
            names.add(call.name)
        if artifacts := call.argument("artifacts"):
            names.update(match[0] for match in map(_ARTIFACT.match, strings(artifacts)) if match)
    return names


def labels_added(trusted: Tree, tree: Tree) -> Iterator[str]:
    """Yields the labels that a tree's build files name, and those of the trusted tree do not."""
    for edit in tree.store.diff(trusted.oid, tree.oid):
        if (is_build := is_build_file(edit.path)) or edit.path.endswith(".bzl"):
            old, new = set(_strings_in(trusted, edit.path)), set(_strings_in(tree, edit.path))
            package = posixpath.dirname(edit.path)
            # In a macro, only another repository's label means the same wherever it is called.
            texts = (text for text in sorted(new - old) if is_build or text.startswith("@"))
            yield from (absolute(text, package) for text in texts if is_label(text))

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
    """With all that .bazelrc and MODULE.bazel draw on, and every .bzl file with a test rule."""
    own = [*rc_files(tree)[1:], *_package_files(tree), *tree.matching(_DECLARES_TESTS, ["*.bzl"])]
    return [*_SETTINGS, *("/" + re.sub(r"[][*?\\]", r"\\\g<0>", path) for path in own)]


def rc_files(tree: Tree) -> list[str]:
    found = [".bazelrc"]
    for path in found:
        imported = dict.fromkeys(map(posixpath.normpath, _IMPORT.findall(tree.text(path))))
        found += [one for one in imported if one not in found]
    return found


def _package_files(tree: Tree) -> list[str]:
    """The files that say which third-party packages there are, and how those are patched."""
    found = [name for name in ROOTS if name in tree]
    for path in (one for one in found if one in ROOTS or one.endswith((".bzl", ".bazel"))):
        texts = strings(*(one.node for one in parse(tree.text(path))))
        labels = (absolute(text, posixpath.dirname(path)) for text in texts if is_label(text))
        for file in dict.fromkeys(posixpath.join(*split(label)) for label in labels):
            is_new = file in tree and file not in found and not is_build_file(file)
            found += [file] * bool(is_new and _DESCRIBES_PACKAGES.search(file))
    return found


def pinned_version(tree: Tree) -> str:
    with suppress(ValueError, IndexError):
        return shlex.split(tree.text(".bazelversion"), comments=True)[0]
    return ""


def declared_packages(tree: Tree) -> set[str]:
    found = set(_GO_MODULE.findall(tree.text("go.mod")))
    roots = (path for path in _package_files(tree) if path in ROOTS or path.endswith(".bazel"))
    for one in (one for path in roots for one in parse(tree.text(path))):
        if one.kind in _REPOSITORIES and one.name and not one.argument("dev_dependency"):
            found.add(one.name)
        if artifacts := one.argument("artifacts"):
            found.update(m[0] for text in strings(artifacts) if (m := _ARTIFACT.match(text)))
    return found


def labels_added(trusted: Tree, tree: Tree) -> Iterator[str]:
    """What the build files of a tree depend on, and those of the trusted tree may not."""
    for edit in tree.store.diff(trusted.oid, tree.oid):
        if (is_build := is_build_file(edit.path)) or edit.path.endswith(".bzl"):
            old, new = (
                set(strings(*(one.node for one in parse(version.text(edit.path)))))
                for version in (trusted, tree)
            )
            package = posixpath.dirname(edit.path)
            # In a macro, only another repository's label means the same wherever it is called.
            texts = (one for one in sorted(new - old) if is_build or one.startswith("@"))
            yield from (absolute(text, package) for text in texts if is_label(text))

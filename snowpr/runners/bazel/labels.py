"""Labels and packages of the main repository."""

import posixpath
import re

from snowpr.git.store import Tree, parent_folders

BUILD_NAMES = ("BUILD.bazel", "BUILD")


def is_build_file(path: str) -> bool:
    return posixpath.basename(path) in BUILD_NAMES


def is_label(text: str) -> bool:
    """Returns whether a string is a label, and not a plain file name or any other text."""
    return bool(re.fullmatch(r"(@|//|:)[\w@~+/:.-]+", text)) and "..." not in text


def build_file(tree: Tree, package: str) -> str | None:
    paths = (posixpath.join(package, name) for name in BUILD_NAMES)
    return next((path for path in paths if path in tree), None)


def package_of_file(tree: Tree, path: str) -> str | None:
    return next((folder for folder in parent_folders(path) if build_file(tree, folder)), None)


def label_of_file(tree: Tree, path: str) -> str | None:
    package = package_of_file(tree, path)
    return None if package is None else f"//{package}:{path[len(package) :].lstrip('/')}"


def split(label: str) -> tuple[str, str]:
    """Returns a label's package and its name."""
    package, _, name = label.removeprefix("//").partition(":")
    return package, name or package.rpartition("/")[2]


def absolute(text: str, package: str) -> str:
    """Returns the full label that a string stands for in this package's BUILD file."""
    if text.startswith("@"):
        return text
    return "//{}:{}".format(*(split(text) if text[:2] == "//" else (package, text.lstrip(":"))))

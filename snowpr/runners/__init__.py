"""The seam for test tools. A runner reports named cases; it never decides a verdict."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Protocol

from snowpr.config import Config
from snowpr.git.checkout import Checkout
from snowpr.git.store import Tree
from snowpr.home.data import Data
from snowpr.records.run import Environment, Limits, Run, Selection
from snowpr.records.task import Canary, Cases
from snowpr.sandbox import SandboxKind


@dataclass(frozen=True)
class Site:
    """Where a runner works."""

    checkout: Checkout
    scratch: Path
    """Holds the checkout. The runner may keep its own files here until the site closes.

    It also holds the store, so tests must never be given all of it.
    """
    cache: Path
    """Outlives the site. It must never hold a task's code."""
    sandbox: SandboxKind
    config: Config
    """For what belongs to this machine and must not be stored, such as a build farm's address."""
    data: Data


@dataclass(frozen=True)
class Focus:
    """What a task changes, for a runner to find its tests and their environment."""

    tree: Tree
    """The merged tree."""
    case_files: Sequence[str]
    """Hidden files in which cases were added or changed."""
    data: Sequence[str]
    """Hidden files that hold data for cases elsewhere."""
    hidden: Sequence[str]
    """All the hidden files."""
    fixed: Sequence[str]
    test_side: Sequence[str]
    """Every file of the test side, changed or not."""
    date: datetime


class Session(Protocol):
    """A ready environment in an open sandbox. It serves all the runs of one task."""

    def units(self, focus: Focus) -> list[str]:
        """The units that own the hidden tests."""

    def neighbours(self, focus: Focus) -> list[str]:
        """Units to borrow regression cases from, the nearest first."""

    def run(self, tree: str, selection: Selection, limits: Limits, seed: int) -> Run:
        """Runs the selection on this tree, with `seed` for whatever the tool randomises.

        Nothing that the tree's code does may raise here, or take another unit's results away:
        it shows as a case's outcome or as an unbuilt unit.
        """

    def diagnose(self, run: Run) -> str:
        """A remedy for a run of the real fix in which units could not be built."""


class Runner(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def languages(self) -> Sequence[str]:
        """Those in which it can run cases."""

    @property
    def config_paths(self) -> Sequence[str]:
        """Gitignore patterns of files that only steer the tool. They belong to the test side."""

    def detects(self, tree: Tree) -> bool: ...

    def is_mixed(self, path: str) -> bool:
        """Whether this file holds both sides, as a build file does."""

    def merge(self, path: str, production: bytes | None, tests: bytes | None) -> bytes | None:
        """A mixed file with the production side of one version and the test side of another.

        None is an absent file. Where one version already is the answer, it comes back unchanged.
        """

    def canaries(self, tree: Tree, cases: Cases, salt: str) -> Iterator[Sequence[Canary]]:
        """Ways to put one canary in each test process of the graded cases, the best first."""

    def dependencies(self, tree: Tree, environment: Environment) -> set[str]:
        """The names of the third-party packages that the production code declares."""

    def environments(self, site: Site, focus: Focus) -> Iterator[Environment]:
        """Environments that might run the hidden tests, the leanest first."""

    def open(self, site: Site, environment: Environment) -> AbstractContextManager[Session]:
        """Raises `BrokenEnvironment` if the environment cannot be built."""

    def equip(
        self, site: Site, environment: Environment, tree: Tree, workspace: Path, tools: Path
    ) -> None:
        """Fills `tools/bin` with programs that run the tests of a workspace which shows `tree`."""

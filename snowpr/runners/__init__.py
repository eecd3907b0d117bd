"""The seam for test tools. A runner reports named cases; it never decides a verdict."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Protocol, runtime_checkable

from snowpr.config import Config
from snowpr.git.checkout import Checkout
from snowpr.git.store import Tree
from snowpr.languages import FileEdit
from snowpr.languages.layout import Matcher
from snowpr.records.change import Entry
from snowpr.records.run import Environment, Limits, Run, Selection
from snowpr.records.suite import Canary, Cases, Suite
from snowpr.sandbox import Access, SandboxKind
from snowpr.storage.data import Data


@dataclass(frozen=True)
class RunnerContext:
    """Where a runner works. In validation one serves task after task; a trial gets its own."""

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
    root: Path
    """Where the config's relative paths start."""
    trusted: bool
    """It will run the project's own history, and never a submission."""
    closing: ExitStack
    kept: dict[str, object] = field(default_factory=dict)
    """By runner, what outlives a session, such as a server. `closing` ends it with the site."""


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
    base: str = ""
    """The tree before the change."""

    @property
    def tests(self) -> Sequence[str]:
        """The files that tell best where the change's tests are."""
        return self.case_files or self.data or self.hidden


class Session(Protocol):
    """A ready environment in an open sandbox. It serves all the runs of one task."""

    def units(self, focus: Focus) -> list[str]:
        """The units that own the hidden tests."""

    def neighbours(self, focus: Focus) -> list[str]:
        """Units to borrow regression cases from, the nearest first."""

    def run(
        self, tree: str, selection: Selection, limits: Limits, seed: int, control: bool = False
    ) -> Run:
        """Runs the selection on this tree, with `seed` for whatever the tool randomises.

        Tests always really run. A `control` also really builds what differs from the last tree.
        Nothing that the tree's code does may take another unit's results away: it shows as a
        case's outcome or as an unbuilt unit. Only a fault of the tool or the machine raises.
        """

    def diagnose(self, run: Run) -> str:
        """A remedy for a run of the real fix in which units could not be built."""


@runtime_checkable
class Remote(Protocol):
    """A session that can use a build farm."""

    def prove_farm(self) -> str | None:
        """Has the farm execute a tiny action, and says so. None if there is no farm."""


@runtime_checkable
class BuildGraph(Protocol):
    """A session that knows exactly what each unit depends on. Its `neighbours` may be few."""

    def all_units(self, tree: Tree) -> list[str]:
        """Those that the team's plain test command runs."""

    def reaching(self, tree: Tree, paths: Sequence[str]) -> list[str]:
        """The units that depend on these files, the nearest first."""


@runtime_checkable
class Nested(Protocol):
    """A runner of which one repository can have several projects."""

    def roots(self, focus: Focus, paths: Sequence[str]) -> Mapping[str, str | None]:
        """For each file, the `Environment.folder` of its project. None if it is in none.

        For a file that it leaves out, that is the folder of its suite in the config.
        """


@runtime_checkable
class Sources(Protocol):
    """A runner whose tests read data of the task's own, beside what a submission makes."""

    def source_names(self, base: Tree, cases: Cases) -> set[str]:
        """Names that these cases may use of that data, though the fix defines them too."""

    def production_paths(self, tree: Tree, is_test: Matcher) -> Sequence[str]:
        """Gitignore exceptions for folders that the tool builds, whatever they are named."""


@runtime_checkable
class Targets(Protocol):
    """A runner whose build files declare targets, on both sides."""

    def new_targets(
        self, base: Tree, merged: Tree, hidden: Sequence[FileEdit], is_test: Matcher
    ) -> list[str]:
        """What the hidden build rules name on the production side, and the base lacks."""

    def tangles(self, base: Tree, merged: Tree, is_test: Matcher) -> Iterator[str]:
        """A sentence for each edit to a build file that serves one side and lies on the other."""

    def adjustments(
        self, submission: Tree, merged: Tree, is_test: Matcher
    ) -> dict[str, Entry | None]:
        """Entries that give a submission's build files the names that the merged tree uses."""


@runtime_checkable
class Rooted(Protocol):
    """A runner that fits only the folders which have its build files."""

    def claim(self, tree: Tree, paths: Sequence[str]) -> float:
        """The nearer and plainer its build files are to these tests, the more. 0 if it has none."""


class Runner(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def languages(self) -> Sequence[str]:
        """Those in which it can run cases."""

    @property
    def is_parallel(self) -> bool:
        """Whether one run takes all cores, so that tasks had better take turns."""

    def config_paths(self, tree: Tree) -> Sequence[str]:
        """Gitignore patterns of files that only steer the tool. They belong to the test side."""

    def detects(self, tree: Tree) -> bool: ...

    def is_mixed(self, path: str) -> bool:
        """Whether this file holds both sides, as a build file does."""

    def merge(
        self, path: str, is_test: Matcher, production: bytes | None, tests: bytes | None
    ) -> bytes | None:
        """A mixed file with the production side of one version and the test side of another.

        None is an absent file. Where one version already is the answer, it comes back unchanged.
        """

    def canaries(self, tree: Tree, cases: Cases, salt: str) -> Iterator[Sequence[Canary]]:
        """Ways to put one canary in each test process of the graded cases, the best first."""

    def dependencies(self, tree: Tree, environment: Environment) -> set[str]:
        """The names of the third-party packages that the production code declares."""

    def environments(self, context: RunnerContext, focus: Focus) -> Iterator[Environment]:
        """Environments that might run the hidden tests, the leanest first."""

    def open(
        self, context: RunnerContext, environment: Environment
    ) -> AbstractContextManager[Session]:
        """Raises `BrokenEnvironment` if the environment cannot be built."""

    def equip(
        self, context: RunnerContext, suite: Suite, tree: Tree, workspace: Path, tools: Path
    ) -> Access:
        """Fills `tools/bin` with programs that run the tests of a workspace which shows `tree`.

        Gives what else they need in a sandbox. None of that may hold a task's code.
        """

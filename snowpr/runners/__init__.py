"""The seam for test tools, such as pytest, Bazel or `go test`.

A `Runner` knows one tool. It proposes environments for a task, and opens a `Session` in one. The
session runs *units*, which are whatever the tool selects tests by (files, packages or targets),
and reports an outcome for each named case. It never decides a verdict: the grader does that.

Every tree is split in two. The *test side* is the tests and the files that configure them, and the
*production side* is the rest. A *mixed* file, such as a BUILD file, has parts of both. The *merged
tree* is the repository after the change, with both the fix and the hidden tests.

To add a tool, name a class in the entry-point group `snowpr.runners`. If the tool is a command that
writes a report, a preset for `snowpr.runners.command.CommandRunner` is usually enough. All the
protocols after `Runner` and `Session` are optional, and SnowPR finds them with `isinstance`.
"""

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
from snowpr.storage.data import DataFiles


@dataclass(frozen=True)
class RunnerContext:
    """The checkout, folders and sandbox that a runner works with.

    While tasks are validated, one context serves task after task. Each trial gets a new one, since
    a submission could poison what it finds there.
    """

    checkout: Checkout
    scratch: Path
    """A temporary folder, in which the runner may keep files until the context closes.

    It also holds the checkout and the store, so tests must never be given all of it.
    """
    cache: Path
    """A folder that outlives the context. It must never hold a task's code."""
    sandbox: SandboxKind
    config: Config
    """The settings of this machine that a task must not store, such as a build farm's address."""
    data: DataFiles
    """SnowPR's data files, such as presets, with the team's overrides."""
    root: Path
    """The folder from which the config's relative paths start."""
    trusted: bool
    """Whether it only runs the project's own history, and never a submission."""
    closing: ExitStack
    """Is closed with the context. A runner registers its clean-up here."""
    resources: dict[str, object] = field(default_factory=dict)
    """What outlives a session, such as a server, under a key that the runner chooses."""


@dataclass(frozen=True)
class TaskFiles:
    """A task's files by their role, from which a runner finds its tests and their environment."""

    tree: Tree
    """The merged tree."""
    case_files: Sequence[str]
    """The hidden files in which cases were added or changed."""
    data: Sequence[str]
    """The hidden files that hold data for cases in other files."""
    hidden: Sequence[str]
    """All the hidden files."""
    fixed: Sequence[str]
    """The files that the fix changes."""
    test_side: Sequence[str]
    """Every file of the test side, changed or not."""
    date: datetime
    """When the change was made, which tells what releases of its dependencies existed."""
    base: str = ""
    """The id of the tree before the change."""

    @property
    def tests(self) -> Sequence[str]:
        """The files that show best where the change's tests are. With none, those of its fix."""
        return self.case_files or self.data or self.hidden or self.fixed


class Session(Protocol):
    """An environment that is ready to run tests in a sandbox. It serves all runs of one task."""

    def units(self, task_files: TaskFiles) -> list[str]:
        """Returns the units that run the hidden tests."""

    def neighbours(self, task_files: TaskFiles) -> list[str]:
        """Returns the units to take regression cases from, the nearest to the change first."""

    def run(
        self, tree: str, selection: Selection, limits: Limits, seed: int, control: bool = False
    ) -> Run:
        """Runs the selected tests on the tree with this id. `seed` is for what the tool randomises.

        No result may come from a cache. A `control` is a run of the real fix that shows whether
        the machine works, so it also really builds whatever differs from the previous tree.

        Nothing that the tree's code does may take another unit's results away: it must show as a
        case's outcome or in `Run.unbuilt`. Only a fault of the tool or the machine may raise.
        """

    def diagnose(self, run: Run) -> str:
        """Returns advice for the user, about a run of the real fix in which units did not build."""


class Runner(Protocol):
    """A test tool. Only the methods that take a context may run the tool."""

    @property
    def name(self) -> str:
        """The name of its entry point, which is also what `runner` in snowpr.toml takes."""

    @property
    def languages(self) -> Sequence[str]:
        """The languages in which it can run cases."""

    @property
    def is_parallel(self) -> bool:
        """Whether one run takes all cores, so that tasks should run one after another."""

    def config_paths(self, tree: Tree) -> Sequence[str]:
        """Returns gitignore patterns for the tool's config files, which join the test side."""

    def detects(self, tree: Tree) -> bool:
        """Returns whether the tree looks like a project that uses this tool."""

    def is_mixed(self, path: str) -> bool:
        """Returns whether this file has parts of both sides, as a build file does."""

    def merge(
        self, path: str, is_test: Matcher, production: bytes | None, tests: bytes | None
    ) -> bytes | None:
        """Joins the production side of one version of a mixed file to the test side of another.

        None stands for an absent file. A version that already is the result is returned unchanged.
        """

    def canaries(self, tree: Tree, cases: Cases, salt: str) -> Iterator[Sequence[Canary]]:
        """Yields alternative sets of canaries, the best first. `salt` seeds their names.

        A canary is an added case that must fail, so a pass shows tampering with the tests. Each
        set puts one into every test process that runs graded cases.
        """

    def dependencies(self, tree: Tree, environment: Environment) -> set[str]:
        """Returns the names of the third-party packages that the production code declares."""

    def environments(self, context: RunnerContext, task_files: TaskFiles) -> Iterator[Environment]:
        """Yields environments that might run the hidden tests, the smallest first."""

    def open(
        self, context: RunnerContext, environment: Environment
    ) -> AbstractContextManager[Session]:
        """Builds the environment and opens a session in it, or raises `BrokenEnvironment`."""

    def install_agent_tools(
        self, context: RunnerContext, suite: Suite, tree: Tree, workspace: Path, tools: Path
    ) -> Access:
        """Fills `tools/bin` with the programs with which an agent runs tests in its workspace.

        `tree` is what the workspace starts with. Returns the other paths that those programs need
        in a sandbox, none of which may hold a task's code.
        """


@runtime_checkable
class SupportsCustomize(Protocol):
    """A runner that a team's `customize` folder may define."""

    def use_customize(self, folder: Path | None) -> None:
        """Is called once, before any other member."""


@runtime_checkable
class SupportsMatchScore(Protocol):
    """A runner that fits only the folders which have its build files."""

    def match_score(self, tree: Tree, paths: Sequence[str]) -> float:
        """Returns how well it fits these test files, or 0 if it has no build file around them.

        The score is higher for a build file that is nearer, or is a surer sign of the tool.
        """


@runtime_checkable
class SupportsSubprojects(Protocol):
    """A runner that can have several projects in one repository."""

    def project_roots(
        self, task_files: TaskFiles, paths: Sequence[str]
    ) -> Mapping[str, str | None]:
        """Maps each file to the `Environment.folder` of its project, or to None if it has none.

        A file that is left out belongs to the folder of its suite in the config.
        """


@runtime_checkable
class SupportsBuildTargets(Protocol):
    """A runner whose build files declare targets, both for production code and for tests."""

    def new_targets(
        self, base: Tree, merged: Tree, hidden: Sequence[FileEdit], is_test: Matcher
    ) -> list[str]:
        """Returns the production targets and files that hidden rules name and the base lacks."""

    def misplaced_edits(self, base: Tree, merged: Tree, is_test: Matcher) -> Iterator[str]:
        """Yields a sentence for each build edit that serves one side but is on the other."""

    def build_file_adjustments(
        self, submission: Tree, merged: Tree, is_test: Matcher
    ) -> dict[str, Entry | None]:
        """Returns the edits that fit a submission's build files to the hidden tests, by path.

        For example, they take over the merged tree's file names or versions. None deletes a file.
        """


@runtime_checkable
class SupportsSourceData(Protocol):
    """A runner whose tests also read data that comes with the task, such as dbt's source tables."""

    def source_names(self, base: Tree, cases: Cases) -> set[str]:
        """Returns the names in that data which these cases may use, even if the fix has them."""

    def production_paths(self, tree: Tree, is_test: Matcher) -> Sequence[str]:
        """Returns gitignore exceptions that keep the folders it builds on the production side."""


@runtime_checkable
class BuildGraph(Protocol):
    """A session that knows exactly what each unit depends on. Its `neighbours` may be few."""

    def all_units(self, tree: Tree) -> list[str]:
        """Returns the units that the team's ordinary test command runs."""

    def dependent_units(self, tree: Tree, paths: Sequence[str]) -> list[str]:
        """Returns the units that depend on these files, the nearest first."""


@runtime_checkable
class SupportsBuildFarm(Protocol):
    """A session that can build and test on a remote build farm."""

    def check_farm(self) -> str | None:
        """Has the farm execute a tiny action, and returns a sentence that says so.

        Returns None if no farm is configured.
        """

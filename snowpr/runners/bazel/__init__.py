"""The Bazel runner. Its units are test targets."""

import posixpath
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext

from snowpr.errors import BrokenEnvironment
from snowpr.git.store import Tree
from snowpr.languages.layout import Matcher
from snowpr.records.base import digest
from snowpr.records.run import Environment
from snowpr.runners import RunnerContext, Session, TaskFiles
from snowpr.runners.bazel import agent_tools, build_files, merging, project
from snowpr.runners.bazel.labels import is_build_file
from snowpr.runners.bazel.server import Server
from snowpr.runners.bazel.session import BazelSession
from snowpr.runners.canaries import canary_per_unit


class BazelRunner:
    name = "bazel"
    languages = ("java", "cpp", "c", "go")
    is_parallel = True

    config_paths = staticmethod(project.config_paths)
    is_mixed = staticmethod(is_build_file)
    new_targets = staticmethod(build_files.new_targets)
    misplaced_edits = staticmethod(build_files.misplaced_edits)
    build_file_adjustments = staticmethod(build_files.renames)
    canaries = staticmethod(canary_per_unit)
    install_agent_tools = staticmethod(agent_tools.install_agent_tools)

    def detects(self, tree: Tree) -> bool:
        return any(name in tree for name in project.ROOTS)

    def merge(
        self, path: str, is_test: Matcher, production: bytes | None, tests: bytes | None
    ) -> bytes | None:
        return merging.merge(posixpath.dirname(path), is_test, production, tests)

    def dependencies(self, tree: Tree, environment: Environment) -> set[str]:
        return project.declared_packages(tree)

    def environments(self, context: RunnerContext, task_files: TaskFiles) -> Iterator[Environment]:
        tree = task_files.tree
        if not self.detects(tree):
            message = "This commit has no MODULE.bazel or WORKSPACE at its top."
            raise BrokenEnvironment(message, "Mine newer changes.")
        version = ".".join(map(str, Server.at(context, tree).version(tree)))
        pinned = project.pinned_version(tree)
        is_wrong_major = pinned[:1].isdigit() and pinned.split(".")[0] != version.split(".")[0]
        if is_wrong_major and not context.config.bazel.binary:
            raise BrokenEnvironment(
                f".bazelversion asks for Bazel {pinned}, and this is {version}.",
                "Install bazelisk, or name the program to use with `binary` under [bazel].",
            )
        yield Environment(
            runner=self.name,
            tools={"bazel": version},
            variables=context.config.tests.at(task_files.tests).env,
            tree=tree.oid,
            flags=digest(flags)[:16] if (flags := context.config.bazel.build_flags) else "",
            origin=next(name for name in project.ROOTS if name in tree),
        )

    def open(
        self, context: RunnerContext, environment: Environment
    ) -> AbstractContextManager[Session]:
        return nullcontext(BazelSession(context, environment))

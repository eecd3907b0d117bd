"""A benchmark: its folder, config, repository and records. Every stage is handed one."""

import getpass
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property, lru_cache
from pathlib import Path

from snowpr import logs
from snowpr.benchmark.context_pool import RunnerContextPool
from snowpr.benchmark.machine import LocalMachine
from snowpr.benchmark.stored import StoredChanges, StoredOpinions, StoredTasks
from snowpr.benchmark.trials import StoredTrials
from snowpr.config import Config, load_config
from snowpr.config.secrets import command_secrets
from snowpr.errors import InputError, SnowPRError
from snowpr.git.command import Git
from snowpr.git.repository import History, Repository
from snowpr.git.state import LinkedHome, find_root, follow_link, open_home
from snowpr.git.store import Store, Tree
from snowpr.languages.layout import Layout
from snowpr.records.change import Change
from snowpr.records.opinion import Inspection, Judgement, Opinions
from snowpr.records.release import Identity
from snowpr.records.task import Task
from snowpr.runners import Runner, RunnerContext
from snowpr.runners.registry import by_languages, choose_runner, runner_named, runners
from snowpr.storage import CONFIG_NAME, cache_folder
from snowpr.storage.data import DataFiles
from snowpr.storage.files import lock, read_record, staged, write_atomically, write_record

_CACHED_LAYOUTS = 16


class Benchmark:
    """One benchmark's config, repository and stored records.

    Opening it creates nothing on disk until a stage needs it.
    """

    def __init__(self, root: Path, config: Config | None = None) -> None:
        self.home = home = open_home(root)
        self.config = config or load_config(home.config)
        if follow_link(home, root / Path(self.config.repo or "").expanduser()):
            self.home = home = open_home(root)
        logs.hide(command_secrets(self.config))
        logs.use_file(home.log)
        self.data = DataFiles(
            self._folder("customize", self.config.customize, self.home.config.parent)
        )
        # That of a linked worktree or a submodule is outside the work tree.
        hidden = (home.git_folder, home.state) if isinstance(home, LinkedHome) else ()
        self.machine = LocalMachine(cache_folder(), self.config, self.data, root, hidden)
        self.changes = StoredChanges(self.home)
        self.judgements = StoredOpinions(self.home.judgements, Judgement)
        self.inspections = StoredOpinions(self.home.inspections, Inspection)
        self.tasks = StoredTasks(self.home, lambda: self.store)
        self.trials = StoredTrials(self.home)
        self.proof_trials = StoredTrials(self.home, for_proofs=True)
        self.runner_contexts = RunnerContextPool()
        self.layout = lru_cache(_CACHED_LAYOUTS)(self._layout)

    @classmethod
    def open(cls, folder: Path | str = ".", *, own_config: bool = False) -> "Benchmark":
        """Opens the benchmark that this folder is in. With `own_config`, `--config` is ignored."""
        if root := cls.root_of(folder):
            if own_config:
                # It restores a config that was cleaned away.
                open_home(root)
            benchmark = cls(root, load_config(root / CONFIG_NAME) if own_config else None)
            # Tasks can be looked at with no repository, and on a disk that is full or read-only.
            with suppress(SnowPRError, OSError):
                benchmark.tasks.protect()
            return benchmark
        raise InputError(
            f"{Path(folder).resolve()} is not in a git repository.",
            "Run snowpr in a clone of your project, or point to one with `snowpr -C DIR` "
            "or `snowpr init --repo PATH`. For the copy of a release, give `--release PATH`.",
        )

    @staticmethod
    def root_of(folder: Path | str) -> Path | None:
        return find_root(folder)

    @cached_property
    def repository(self) -> Repository:
        folder = self._folder("repo", self.config.repo, self.home.root) or self.home.root
        repository = Repository.find(folder)
        if repository is None:
            raise InputError(
                f"{folder} is not a git repository.", f"Set `repo` in {CONFIG_NAME} to a clone."
            )
        return repository

    @cached_property
    def has_repository(self) -> bool:
        """Whether there is a git repository. Authored tasks need none."""
        return bool(self.config.repo or Repository.find(self.home.root))

    @property
    def top(self) -> Path:
        """The top folder of the repository or, with none, of the benchmark."""
        return self.repository.top if self.has_repository else self.home.root

    def ignore_state(self) -> None:
        """Creates the folder for the stored files, with a .gitignore and the link `.snowpr`."""
        if not (self.home.state / ".gitignore").exists():
            write_atomically(self.home.state / ".gitignore", b"*\n")
            open_home(self.home.root)

    @cached_property
    def identity(self) -> Identity:
        if not self.home.identity.exists():
            object_format = self.repository.object_format if self.has_repository else "sha1"
            self.ignore_state()
            with lock(self.home.lock("identity")):
                if not self.home.identity.exists():
                    identity = Identity(name=_name_of(self.top), object_format=object_format)
                    write_record(self.home.identity, identity)
        return read_record(
            self.home.identity, Identity, "Delete it: the next command writes it again."
        )

    @cached_property
    def store(self) -> Store:
        """SnowPR's own git object store, which borrows the repository's objects."""
        object_format = self.identity.object_format
        repository_objects = self.repository.objects if self.has_repository else None
        with lock(self.home.lock("store")):
            if not self.home.store.exists():
                with staged(self.home.staging / "store", self.home.store) as folder:
                    Store.create(folder, object_format, repository_objects)
            store = Store(self.home.store, object_format)
            if repository_objects:
                # The repository may have moved since the last command.
                store.borrow_from(repository_objects)
        return store

    @cached_property
    def history(self) -> History:
        return History(self.repository, self.store)

    @property
    def tip(self) -> str:
        return self.history.resolve(self.config.mining.branch or "HEAD")

    def tree(self, commit: str) -> Tree:
        self.history.fetch_tree(oid := self.history.tree_of(commit))
        return self.store.tree(oid)

    @cached_property
    def runners(self) -> list[Runner]:
        """The runners outside any configured suite: the one in the config, or those detected."""
        if name := self.config.tests.at(()).runner:
            return [runner_named(name, self.data)]
        tree = self.store.tree(self.history.tree_of(self.tip))
        return [runner for runner in runners(self.data).values() if runner.detects(tree)]

    def runners_for(self, change: Change) -> list[Runner]:
        """Returns the runners for the language of a change's cases or, with none, of its fix."""
        return self.runners_for_tests(
            change.tested, change.traits.languages if change.traits else ()
        )

    def runner_at(self, change: Change, tree: Tree) -> Runner:
        """Chooses a change's runner by its own tree: the project may have switched tools since."""
        candidates, tests = self.runners_for(change), change.tested
        if not (
            self.config.tests.at(tests).runner or any(runner.detects(tree) for runner in candidates)
        ):
            detected = [runner for runner in runners(self.data).values() if runner.detects(tree)]
            candidates = (
                by_languages(detected, candidates[0].languages) if candidates else []
            ) or candidates
        return choose_runner(candidates, tree, tests)

    def runners_for_tests(
        self, tests: Sequence[str], languages: Sequence[str] = ()
    ) -> list[Runner]:
        """Returns the runners for these test files, first the one that fits the most.

        `languages` is used only if no file has a known language.
        """
        if name := self.config.tests.at(tests).runner:
            return [runner_named(name, self.data)]
        names = [
            language.name for language in map(self.layout(None).language, tests) if language
        ] or languages
        return by_languages(self.runners, names)

    def layout_of(self, task: Task) -> Layout:
        """Returns the roles of the paths in a task: source, test, vendored or other."""
        # A task's sides may also name production files that only look like tests.
        if task.origin and task.sides.source == self.config.paths.source:
            # The tree of its commit, which may itself be gone.
            return self.layout(task.trees.merged)
        merged = self.store.tree(task.trees.merged)
        return Layout.of(task, self.data, self.config.paths, merged.text)

    def opinions_of(self, change_id: str) -> Opinions:
        return Opinions(self.judgements.get(change_id), self.inspections.get(change_id))

    def opinions(self) -> Mapping[str, Opinions]:
        """Returns the opinions of all candidates by id, and empty ones for any other id."""
        judged, inspected = self.judgements.all(), self.inspections.all()
        by_id = {key: Opinions(judged.get(key), inspected.get(key)) for key in judged | inspected}
        return defaultdict(Opinions, by_id)

    def runner_context(self) -> AbstractContextManager[RunnerContext]:
        """Lends a checkout and a sandbox for validating tasks. Submissions never run in it."""
        store = self.store
        return self.runner_contexts.lend(
            self.machine.runner_context(store.objects, store.object_format, trusted=True)
        )

    def _layout(self, commit: str | None) -> Layout:
        """The roles of paths, by the config and by the project's own settings at this commit."""
        return Layout(
            self.data,
            self.config.paths,
            lambda path: self.history.text(commit, path) if commit else "",
        )

    @property
    def user(self) -> str:
        """The user's name, from git's config or else from the system."""
        name = Git(self.home.root).text("config", "--get", "user.name", ok=(0, 1))
        with suppress(KeyError, OSError):
            name = name or getpass.getuser()
        return name or "unknown"

    def _folder(self, key: str, value: str | None, start: Path) -> Path | None:
        if value is None:
            return None
        folder = (start / Path(value).expanduser()).resolve()
        if not folder.is_dir():
            raise InputError(
                f"`{key}` in {self.home.config} names {folder}, which is no folder.",
                "Correct the path. A relative one starts from the config's folder.",
            )
        return folder


def _name_of(top: Path) -> str:
    name = (top.parent if top.name == ".git" else top).name.removesuffix(".git")
    return re.sub(r"[^A-Za-z0-9_.]+", "-", name).strip("-.")[:60] or "repo"

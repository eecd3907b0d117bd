"""`init`: writes a commented config, from what the repository shows."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from snowpr.benchmark import Benchmark
from snowpr.config import Config
from snowpr.errors import InputError
from snowpr.git.repository import Repository
from snowpr.runners.registry import choose_runner
from snowpr.storage import BenchmarkHome
from snowpr.storage.data import DataFiles
from snowpr.storage.files import write_atomically

_MOST_TESTS = 200


@dataclass(frozen=True)
class Detected:
    """What the newest commit shows about the repository's tests."""

    runner: str | None
    source_files: int
    test_files: int
    test_folders: list[str]


def detect(benchmark: Benchmark) -> Detected:
    tree, layout = benchmark.tree(benchmark.tip), benchmark.layout(benchmark.tip)
    roles = {path: layout.role(path) for path in tree if layout.language(path)}
    tests = [path for path, role in roles.items() if role == "test"]
    fitting = benchmark.runners_for_tests(tests) or benchmark.runners
    runner = choose_runner(fitting, tree, tests[:_MOST_TESTS]) if fitting else None
    return Detected(
        runner=runner.name if runner else None,
        source_files=list(roles.values()).count("source"),
        test_files=len(tests),
        test_folders=sorted({path.split("/")[0] for path in tests if "/" in path})[:5],
    )


def init(folder: Path, repo: Path | None = None) -> tuple[Path, Detected]:
    """Writes the config. With `repo`, the benchmark lives in `folder`, outside the repository."""
    home = BenchmarkHome(folder.resolve()) if repo else Benchmark.open(folder).home
    if home.config.exists():
        raise InputError(f"{home.config} exists.", "Edit it, or move it away to start afresh.")
    repo_path = None
    if repo:
        repository = Repository.find(repo.resolve()) if repo.is_dir() else None
        if repository is None:
            raise InputError(f"{repo} is not a git repository.", "Give --repo the path of a clone.")
        if repository.top != home.root:
            repo_path = str(
                repository.top if repo.is_absolute() else os.path.relpath(repository.top, home.root)
            )
    detected = detect(Benchmark(home.root, Config(repo=repo_path)))
    quoted = repo_path and json.dumps(repo_path, ensure_ascii=False)
    text = DataFiles().render("task_templates/snowpr.toml.j2", repo=quoted, detected=detected)
    write_atomically(home.config, text.encode())
    return home.config, detected

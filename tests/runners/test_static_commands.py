"""Reading from a project's files how it runs its static tools."""

import pytest

from snowpr.benchmark import Benchmark
from snowpr.records.static import StaticCheck
from snowpr.runners.static.commands import command_candidates
from snowpr.runners.static.scripts import hooks, lines_by_file
from snowpr.runners.static.settings import with_settings
from snowpr.runners.static.tools import load_tools
from snowpr.storage.data import DataFiles

TOOLS = load_tools(DataFiles())
CODE = {"shop/__init__.py": "", "tests/__init__.py": "", "api/app.py": ""}
HOOK = "repos:\n- repo: x\n  rev: abc123  # frozen: v1.8.0\n  hooks:\n  - id: mypy\n    files: ^api/\n    args: [--strict]\n    additional_dependencies: [types-six]\n"
WORKFLOW = ".github/workflows/ci.yml"

FIRST = [
    ("mypy", {}, None),
    ("mypy", {"Makefile": "setup:\n\tpip install mypy\n\techo mypy src\n\tmypy --version\n"}, None),
    ("mypy", {WORKFLOW: "a: [", "package.json": "{", "tox.ini": "=", "pyproject.toml": "["}, None),
    ("mypy", {"setup.cfg": "[mypy]\n"}, ["mypy"]),
    ("mypy", {WORKFLOW: "jobs:\n a:\n  steps:\n  - run: uv run --group typing mypy --strict shop ${{ matrix.x }} | tee log"}, ["mypy --strict shop"]),
    ("mypy", {".gitlab-ci.yml": "types:\n  script:\n  - python3 -m mypy --install-types --non-interactive -p shop > out"}, ["mypy -p shop"]),
    ("mypy", {"Makefile": "PY := .venv/bin/python\nSRC = shop\ntypes:\n\t@$(PY) -m mypy \\\n\t $(SRC) && $(BIN)/mypy tests\n"}, ["mypy shop", "mypy tests"]),
    ("mypy", {"tox.ini": "[testenv]\ncommands =\n  types: mypy {posargs:shop}\n"}, ["mypy shop"]),
    ("mypy", {"pyproject.toml": '[tool.tox.env.typing]\ncommands = [["mypy", "shop"]]\n'}, ["mypy shop"]),
    ("mypy", {"pyproject.toml": '[tool.hatch.envs.types.scripts]\ncheck = "mypy {args:shop tests}"\n'}, ["mypy shop tests"]),
    ("mypy", {"noxfile.py": 'def types(session):\n    session.run("mypy", "shop", *session.posargs)\n'}, ["mypy shop"]),
    ("mypy", {".pre-commit-config.yaml": HOOK}, ["mypy --strict api"]),
    ("pyright", {"tox.ini": "[testenv]\ncommands = pyright --verifytypes shop\n"}, None),
    ("tsc", {"package.json": '{"scripts": {"a": "tsc -w", "b": "npx tsc --noEmit", "c": "tsc -b && vite"}}'}, ["tsc --noEmit", "tsc -b"]),
    ("ruff check", {"justfile": "lint:\n    ruff check --fix shop; ruff format shop\n"}, ["ruff check --no-fix shop"]),
    ("cargo clippy", {WORKFLOW: "steps:\n- run: cargo +stable clippy --all-targets -- -D warnings"}, ["cargo clippy -- -D warnings"]),
]  # fmt: skip


def tree_of(repo, files):
    commit = repo.commit("c", files)
    return Benchmark.open(repo.path).tree(commit)


def tried(tree, name, folder=""):
    files = lines_by_file(tree, [folder])
    return list(
        command_candidates(TOOLS[name], tree, folder, files, lambda path: path.startswith("tests/"))
    )


@pytest.mark.parametrize(("name", "files", "first"), FIRST)
def test_the_first_commands_to_try_are_the_projects_own(repo, name, files, first):
    assert next(iter(tried(tree_of(repo, CODE | files), name)), None) == first


def test_a_command_belongs_to_the_folder_in_which_it_runs(repo):
    steps = "jobs:\n a:\n  defaults: {run: {working-directory: ./api}}\n  steps:\n  - run: mypy app.py\n  - run: cd ../shop && mypy -v ."
    tree = tree_of(repo, CODE | {WORKFLOW: steps})
    assert [tried(tree, "mypy", folder)[:1] for folder in ("", "api", "shop")] == [
        [],
        [["mypy app.py"]],
        [["mypy -v ."]],
    ]


def test_a_hook_gives_its_version_and_its_stubs_and_the_sources_are_guessed(repo):
    tree = tree_of(repo, CODE | {".pre-commit-config.yaml": HOOK})
    assert [(hook.version, hook.packages) for hook in hooks(tree)] == [("1.8.0", ["types-six"])]
    assert ["mypy --strict shop"] in tried(tree, "mypy")


def test_settings_are_the_tasks_with_all_that_they_include(repo):
    files = {
        "ci/types.ini": "[mypy]\nplugins = tools.checker\n",
        "tools/checker.py": "",
        "tsconfig.json": '{"extends": "@shop/config/strict.json"}',
        "packages/config/strict.json": "{}",
        "package.json": '{"prettier": {"semi": false}}',
        "shop.py": "",
    }
    task = tree_of(repo, files)
    edits = dict.fromkeys([*files, "mypy.ini"], '{"prettier": {}, "type": "module"}')
    submission = tree_of(repo, edits)

    def restored(name, command):
        check = StaticCheck(name=name, kind="types", command=command, limit=1)
        tree = with_settings(submission, task, check, TOOLS[name])
        return {
            edit.path: tree.text(edit.path) for edit in task.store.diff(submission.oid, tree.oid)
        }

    by_mypy = restored("mypy", "mypy --config-file=ci/types.ini shop.py")
    assert by_mypy.keys() == {"ci/types.ini", "tools/checker.py", "mypy.ini"}
    assert restored("tsc", "tsc").keys() == {"tsconfig.json", "packages/config/strict.json"}
    merged = restored("prettier", "prettier .")["package.json"]
    assert '"semi": false' in merged and '"type": "module"' in merged

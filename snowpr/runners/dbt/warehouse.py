"""The source tables, which are made once from the task's own data and then only copied."""

import json
import shutil
from pathlib import Path

from snowpr.errors import BrokenEnvironment
from snowpr.git.store import Tree
from snowpr.languages.dbt.project import Project
from snowpr.runners import RunnerContext
from snowpr.runners.dbt.profile import Profile
from snowpr.runners.dbt.projects import LATER, LOAD
from snowpr.runners.pytest.session import installed_at
from snowpr.sandbox import Access, Command
from snowpr.storage.files import empty_folder

INSIDE = Path(__file__).resolve().with_name("inside")
"""The folder with the package that runs in a task's environment."""


def step_line(python: Path, step: str, request: Path) -> list[str]:
    """Returns the command for a step. Our folder replaces the project's on Python's path."""
    # With fewer passes of the garbage collector, dbt loads a quarter faster.
    code = f"import gc, sys; gc.set_threshold(100_000); sys.path[0] = {str(INSIDE)!a}"
    code += f"; from snowpr_dbt.{step} import main"
    return [str(python / "bin/python"), "-sB", "-c", f"{code}; main(sys.argv[1])", str(request)]


def make_sources(
    context: RunnerContext,
    python: Path,
    tree: Tree,
    project: Project,
    profile: Profile,
    folder: Path,
) -> None:
    """Fills `folder`: `first/` has the warehouse as it starts, and `later/` as it becomes."""
    empty_folder(folder)
    (first := folder / "first" / profile.file_name).parent.mkdir()
    committed = project.path(profile.file)
    if committed in tree:
        first.write_bytes(tree.read(committed))
    scripts = {"load": tree.text(project.path(LOAD)), "later": tree.text(project.path(LATER))}
    if not (committed in tree or any(scripts.values())):
        return
    context.checkout.show(tree.oid)
    (request := folder / "request.json").write_text(json.dumps({"file": str(first), **scripts}))
    line = step_line(python, "load", request)
    access = Access((folder,), (context.checkout.folder, INSIDE, *installed_at(context, python)))
    with context.sandbox.open(access) as sandbox:
        project_folder = context.checkout.folder / project.folder
        variables = {"HOME": str(folder), "TZ": "UTC"}
        result = sandbox.run(Command(line, project_folder, variables, context.config.tests.timeout))
    request.unlink()
    if result.code:
        first_line = result.output.strip().partition("\n")[0]
        cause = first_line or f"it reached the limit on {result.limit}"
        message = f"The source tables cannot be loaded: {cause.rstrip('.')}."
        raise BrokenEnvironment(message, f"Check {LOAD} and {committed}.", result.output)


def copy_sources(sources: Path, profile: Profile, to: Path) -> None:
    if (first := sources / "first" / profile.file_name).exists():
        shutil.copyfile(first, to)

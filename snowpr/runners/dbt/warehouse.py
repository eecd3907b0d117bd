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
# Left to itself, the garbage collector takes a third of a step, much of it as the process ends.
_STEP = (
    "import gc, sys; gc.disable(); sys.path[0] = {inside!a}; from snowpr_dbt.{step} import main; "
    "gc.freeze(); gc.set_threshold(100_000); gc.enable(); main(sys.argv[1]); gc.freeze()"
)


def step_line(python: Path, step: str, request: Path) -> list[str]:
    """Returns the command for a step. Our folder replaces the project's on Python's path."""
    code = _STEP.format(inside=str(INSIDE), step=step)
    return [str(python / "bin/python"), "-sB", "-c", code, str(request)]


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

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
"""Holds the package that runs in a task's environment."""


def step_line(python: Path, step: str, request: Path) -> list[str]:
    """Our folder takes the place of the project's on the path."""
    # Without the collector's many passes, dbt loads a quarter faster.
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
    kept = project.path(profile.file)
    if kept in tree:
        first.write_bytes(tree.read(kept))
    scripts = {"load": tree.text(project.path(LOAD)), "later": tree.text(project.path(LATER))}
    if not (kept in tree or any(scripts.values())):
        return
    context.checkout.show(tree.oid)
    (request := folder / "request.json").write_text(json.dumps({"file": str(first), **scripts}))
    line = step_line(python, "load", request)
    access = Access((folder,), (context.checkout.folder, INSIDE, *installed_at(context, python)))
    with context.sandbox.open(access) as sandbox:
        place, variables = (
            context.checkout.folder / project.folder,
            {"HOME": str(folder), "TZ": "UTC"},
        )
        ended = sandbox.run(Command(line, place, variables, context.config.tests.timeout))
    request.unlink()
    if ended.code:
        cause = ended.output.strip().partition("\n")[0] or f"it reached the limit on {ended.limit}"
        message = f"The source tables cannot be loaded: {cause.rstrip('.')}."
        raise BrokenEnvironment(message, f"Check {LOAD} and {kept}.", ended.output)


def copy_sources(sources: Path, profile: Profile, to: Path) -> None:
    if (first := sources / "first" / profile.file_name).exists():
        shutil.copyfile(first, to)

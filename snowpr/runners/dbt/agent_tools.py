"""Gives an agent dbt, the project's dbt packages, and a warehouse to work on."""

import shlex
from pathlib import Path

from snowpr.git.store import Tree
from snowpr.languages.dbt.project import read_project
from snowpr.records.run import Environment
from snowpr.runners import RunnerContext
from snowpr.runners.dbt import packages
from snowpr.runners.dbt.profile import Profile
from snowpr.runners.dbt.warehouse import copy_sources, make_sources
from snowpr.runners.pytest.overlay import Overlay
from snowpr.runners.pytest.session import installed_at
from snowpr.runners.pytest.uv import Uv
from snowpr.sandbox import Access


def install_agent_tools(
    context: RunnerContext, environment: Environment, tree: Tree, workspace: Path, tools: Path
) -> Access:
    python, profile = Uv(context).install(environment), Profile.of(environment)
    (overlay := Overlay(tools, python)).write(tree, workspace, environment)
    variables = dict(packages.QUIET)
    # There may be no project yet, since a task can be to start one.
    if project := read_project(tree.text, environment.folder):
        installed = packages.install(context, environment, python)
        packages.copy_into(installed, environment, project, workspace)
    if profile.is_duckdb:
        # The warehouse is kept beside the tools, so that it is not part of the submission.
        warehouse, folder = tools / profile.file_name, workspace / environment.folder
        if project:
            sources = context.scratch / "sources"
            make_sources(context, python, tree, project, profile, sources)
            copy_sources(sources, profile, warehouse)
        link = folder / profile.file
        if warehouse.exists() and link.parent.resolve() == folder.resolve():
            link.unlink(missing_ok=True)
            link.symlink_to(warehouse)
        profile.write(tools, warehouse)
        variables |= {"DBT_PROFILES_DIR": str(tools), "DBT_TARGET": profile.target}
    real = (overlay.bin / "dbt").rename(overlay.bin / "dbt-core")
    line = shlex.join(["env", *(f"{key}={text}" for key, text in variables.items()), str(real)])
    (overlay.bin / "dbt").write_text(f'#!/bin/sh\nexec {line} "$@"\n', encoding="utf-8")
    (overlay.bin / "dbt").chmod(0o755)
    return Access(readable=installed_at(context, python))

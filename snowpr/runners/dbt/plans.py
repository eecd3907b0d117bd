"""Decides which dbt, which adapter and which packages a commit gets."""

import re
from collections.abc import Iterator
from dataclasses import asdict

from snowpr.errors import BrokenEnvironment
from snowpr.records.run import Environment
from snowpr.runners import RunnerContext, TaskFiles
from snowpr.runners.dbt import packages
from snowpr.runners.dbt.profile import find_profile
from snowpr.runners.dbt.projects import owner
from snowpr.runners.pytest import plans
from snowpr.runners.pytest.uv import Uv

# Unit tests came with 1.8. Installing 1.12 downloads a program from outside the package index.
_DEFAULT_DBT = "dbt-core>=1.8,<1.12"


def plan_environments(context: RunnerContext, task_files: TaskFiles) -> Iterator[Environment]:
    tree, settings = task_files.tree, context.config.tests.at(task_files.tests)
    if not (project := owner(tree, task_files.tests)):
        raise BrokenEnvironment("These tests are in no dbt project.", "Name another `runner`.")
    profile = find_profile(tree, project, settings.env)
    if not re.fullmatch(r"\w+", profile.adapter, re.ASCII):
        message = f"The profile's `type` is {profile.adapter!r}, which names no adapter."
        raise BrokenEnvironment(message, "Write it out, with no Jinja.")
    adapter = f"dbt-{profile.adapter}"
    defaults = (_DEFAULT_DBT, adapter)
    folder = project.folder if project.path("requirements.txt") in tree else None
    for plan in plans.plan_environments(Uv(context), task_files, settings, defaults, folder):
        pins = dict(pin.split(";")[0].strip().partition("==")[::2] for pin in plan.packages)
        tools = {"dbt": pins.get("dbt-core"), adapter: pins.get(adapter)}
        yield plan.replace(
            runner="dbt",
            folder=project.folder,
            # No code of the tree is imported where the tables are tested.
            projects=(),
            plugins={},
            tools={name: version for name, version in tools.items() if version} | plan.tools,
            tree=tree.oid,
            base=task_files.base,
            settings=asdict(profile) | packages.declared(tree, project),
        )

"""Finds the warehouse that a project is built on, from its profiles.yml."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snowpr.errors import BrokenEnvironment
from snowpr.git.store import Tree
from snowpr.languages.dbt.documents import load, text_of
from snowpr.languages.dbt.project import Project
from snowpr.languages.python.settings import table
from snowpr.records.run import Environment
from snowpr.storage.files import read_text

DUCKDB = "duckdb"
FILE = "profiles.yml"
_FILE_NAME = re.compile(r"[\w./-]+\.(?:duckdb|db)\b")
# The keys of a DuckDB target that are kept. The others locate the file, or need the network.
_KEPT = ("schema", "settings", "config_options", "attach", "plugins", "module_paths")


@dataclass(frozen=True)
class Profile:
    """A dbt profile with one target. Its fields are stored in `Environment.settings`."""

    name: str
    target: str
    adapter: str
    file: str = ""
    """The file of a DuckDB warehouse, relative to the project's folder."""
    output: str = "{}"
    """The other settings of that target, as JSON."""

    @classmethod
    def of(cls, environment: Environment) -> "Profile":
        fields = cls.__dataclass_fields__
        return cls(**{key: text for key, text in environment.settings.items() if key in fields})

    @property
    def is_duckdb(self) -> bool:
        return self.adapter == DUCKDB

    @property
    def file_name(self) -> str:
        """The name must be kept: DuckDB names the database after it, and sources may use that."""
        return Path(self.file).name

    def write(self, folder: Path, warehouse: Path) -> None:
        output = json.loads(self.output) | {"type": DUCKDB, "path": str(warehouse), "threads": 1}
        profile = {"target": self.target, "outputs": {self.target: output}}
        (folder / FILE).write_text(json.dumps({self.name: profile}), encoding="utf-8")


def find_profile(tree: Tree, project: Project, variables: Mapping[str, str]) -> Profile:
    """Takes a DuckDB target, since only that is fresh for each run, unless `variables` choose."""
    name = variables.get("DBT_PROFILE") or str(project.settings.get("profile") or "default")
    folder, asked = variables.get("DBT_PROFILES_DIR", "."), variables.get("DBT_TARGET")
    is_outside = Path(folder).is_absolute()
    text = (
        read_text(Path(folder, FILE)) if is_outside else tree.text(project.path(f"{folder}/{FILE}"))
    )
    profile = table(load(text.encode()) or {}, name)
    outputs = {str(key): table(output) for key, output in table(profile, "outputs").items()}
    default = str(profile.get("target"))
    local = [key for key in outputs if outputs[key].get("type") == DUCKDB]
    local.sort(key=lambda key: key != default)
    is_chosen = bool(asked or "DBT_PROFILES_DIR" in variables)
    target = (asked or default) if is_chosen else next(iter(local), None)
    if target is None:
        return Profile(name, "dev", DUCKDB, "warehouse.duckdb")
    if target not in outputs:
        raise BrokenEnvironment(
            f"The profile `{name}` in {folder}/{FILE} has no target `{target}`.",
            "Correct DBT_TARGET or DBT_PROFILES_DIR under [tests.env].",
        )
    if (adapter := str(outputs[target].get("type"))) != DUCKDB:
        return Profile(name, target, adapter)
    return _duckdb(name, target, outputs[target])


def _duckdb(name: str, target: str, output: Mapping[str, Any]) -> Profile:
    file = _FILE_NAME.search(str(output.get("path")))
    kept = {key: output[key] for key in _KEPT if key in output}
    return Profile(name, target, DUCKDB, file[0] if file else "warehouse.duckdb", text_of(kept))

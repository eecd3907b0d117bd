"""Builds a submission and runs its unit tests. This is the only step in which its code runs."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

import yaml
from dbt.node_types import NodeType

from .driver import GRAPH, Driver, Fault, brief, name_of, tagged

_TESTS = [kind.value for kind in NodeType if kind.value in ("test", "unit_test")]
"""Before 1.8 there are no unit tests."""
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def main(path: str) -> None:
    driver = Driver(path)
    driver.run(Build(driver).run)


def _names(node: Any) -> list[str]:
    """Returns a node's names. As in `ref`, the bare name of a versioned model means the latest."""
    is_latest = getattr(node, "is_latest_version", False)
    return [name_of(node), node.name.lower()] if is_latest else [name_of(node)]


class Build:
    def __init__(self, driver: Driver) -> None:
        self._driver, self._request = driver, driver.request
        self._materialized: dict[str, str] = {}

    def run(self) -> None:
        driver = self._driver
        self._materialized = driver.parse()
        # A committed warehouse may hold tables that other code built.
        faults = self._build("first", "--full-refresh")
        if self._request["again"]:
            self._build("again")
        if self._request["later"] and self._request["warehouse"]:
            with self._connect() as connection:
                connection.execute(self._request["later"])
            self._build("later")
        if self._request["unit_ids"]:
            self._unit_tests(faults)
            self._check_sources_unchanged("later" if self._request["later"] else "first")

    def _build(self, stage: str, *options: str) -> dict[str, str]:
        """Runs `dbt build`. Returns, by name, why a node has no table."""
        driver = self._driver
        nodes = {name: node for node in driver.nodes.values() for name in _names(node)}
        stuck = [node for node in nodes.values() if node.unique_id in driver.stuck]
        avoided = [f"resource_type:{kind}" for kind in _TESTS]
        avoided += [tagged(stuck, "snowpr_stuck") + "+"] if stuck else []
        built = driver.results("build", *options, "--exclude", " ".join(avoided))
        results = {result.node.unique_id: result for result in built}
        causes = {node.unique_id: f"`{node.name}` hangs or ends dbt." for node in stuck}
        causes |= {
            key: f"`{result.node.name}` does not build: {brief(result.message)}"
            for key, result in results.items()
            if result.status == "error"
        }
        driver.emit(errors=causes)
        faults = {
            name: self._cause(node, causes)
            for name, node in nodes.items()
            if node.unique_id not in results or results[node.unique_id].status != "success"
        }
        if self._request["warehouse"]:
            self._check_sources_unchanged(stage)
            sound = {name: node for name, node in nodes.items() if name not in faults}
            faults |= self._export(stage, sound)
        graph = {name: self._facts(node, faults.get(name)) for name, node in nodes.items()}
        (driver.work / f"{stage}-{GRAPH}").write_text(json.dumps(graph), encoding="utf-8")
        return faults

    def _cause(self, node: Any, causes: dict[str, str]) -> str:
        waiting, seen = [node.unique_id], set()
        while waiting:
            if (key := waiting.pop(0)) in causes:
                return causes[key]
            seen.add(key)
            parents = getattr(self._driver.manifest.nodes.get(key), "depends_on_nodes", ())
            waiting += [parent for parent in parents if parent not in seen]
        hooks = (cause for key, cause in causes.items() if key.startswith("operation."))
        return next(hooks, f"`{node.name}` was not built.")

    def _facts(self, node: Any, fault: str | None) -> dict[str, object]:
        manifest, parents = self._driver.manifest, node.depends_on_nodes
        sources = (manifest.sources[key] for key in parents if key in manifest.sources)
        refs = (manifest.nodes[key] for key in parents if key in manifest.nodes)
        return {
            "materialized": self._materialized[node.unique_id],
            "relation": [node.database, node.schema, node.alias],
            "refs": [name for ref in refs for name in _names(ref)],
            "sources": [f"{source.schema}.{source.identifier}" for source in sources],
            "macros": [macro.rpartition(".")[2] for macro in self._macros(node)],
            "fault": fault,
        }

    def _macros(self, node: Any) -> list[str]:
        """Returns the macros that a node calls, directly or through others."""
        macros, known = [*node.depends_on.macros], self._driver.manifest.macros
        for key in macros:
            if key in known:
                macros += [name for name in known[key].depends_on.macros if name not in macros]
        return macros

    def _connect(self) -> Any:
        """Opens dbt's own database, with what its profile attached."""
        import duckdb

        return duckdb.connect(self._request["warehouse"], config=self._request["config"])

    def _check_sources_unchanged(self, stage: str) -> None:
        """Fails a build that changed a source table: mending the data does not mend the model."""
        folder = Path(self._request["sources"], "later" if stage == "later" else "first")
        if not folder.is_dir() or not any(folder.iterdir()):
            return
        from .tables import FINGERPRINTS, fingerprints

        # A committed warehouse may hold the tables of the project's own models.
        names = set(self._request["built_names"])
        nodes = (node for node in self._driver.nodes.values() if {node.name, node.alias} <= names)
        built = {f"{node.schema}.{node.alias}".lower() for node in nodes}
        known = json.loads((folder / FINGERPRINTS).read_text()).items()
        wanted = {name: value for name, value in known if name.lower() not in built}
        with self._connect() as connection:
            actual = fingerprints(connection, wanted)
        for name in (name for name in wanted if actual.get(name) != wanted[name]):
            raise Fault(f"The build changed the source table {name}, which it may only read.")

    def _export(self, stage: str, nodes: dict[str, Any]) -> dict[str, str]:
        """Copies the results as plain tables, so the submission's SQL never runs in the tests."""
        import duckdb

        from .tables import attach, quoted

        (file := self._driver.work / f"{stage}.duckdb").unlink(missing_ok=True)
        file.with_suffix(".duckdb.wal").unlink(missing_ok=True)
        faults = {}
        with self._connect() as connection:
            attach(connection, file, "snowpr_export")
            for name, node in nodes.items():
                target = quoted("snowpr_export", "main", name)
                relation = quoted(node.database, node.schema, node.alias)
                try:
                    with self._driver.step(node.unique_id):
                        connection.execute(f"create table {target} as select * from {relation}")
                except duckdb.Error as error:
                    faults[name] = f"`{node.name}` cannot be read: {brief(error)}"
            connection.execute("detach snowpr_export")
        return faults

    def _unit_tests(self, faults: dict[str, str]) -> None:
        driver = self._driver
        models = {node.name for node in driver.nodes.values()}
        listed = yaml.safe_load(self._request["unit_tests"])["unit_tests"]
        ids = {}
        for case_id, test in zip(self._request["unit_ids"], listed):
            name = case_id.partition("::")[2]
            given = " ".join(str(fixture.get("input")) for fixture in test.get("given") or ())
            needed = (test.get("model"), *re.findall(r"""ref\(\s*['"](\w+)['"]\s*\)""", given))
            # A test that names a missing model would stop dbt from reading the others.
            if missing := [model for model in needed if model not in models]:
                driver.report(case_id, name, "error", f"There is no model `{missing[0]}`.")
            elif any(f".{name}" in key for key in driver.stuck):
                driver.report(case_id, name, "error", "It hangs or ends dbt.")
            else:
                ids[name] = case_id
        runnable = [test for test in listed if f"{test.get('model')}.{test.get('name')}" in ids]
        try:
            results = self._run_unit_tests(runnable) if runnable else []
        except Fault as fault:
            for name, case_id in ids.items():
                driver.report(case_id, name, "error", fault)
            return
        # A versioned model has a result for each version, and the last report counts.
        for result in sorted(results, key=lambda result: result.status != "pass"):
            test = driver.manifest.unit_tests[result.node.unique_id]
            if (name := f"{test.model}.{test.name}") in ids:
                cause = faults.get(test.model.lower()) or _COLOUR.sub("", result.message or "")
                driver.report(ids[name], name, result.status, cause, result.execution_time)

    def _run_unit_tests(self, tests: list[Any]) -> list[Any]:
        driver = self._driver
        settings = yaml.safe_load(Path("dbt_project.yml").read_text(encoding="utf-8-sig"))
        file = Path((settings.get("model-paths") or ["models"])[0], "snowpr_unit_tests.yml")
        file.write_text(yaml.safe_dump({"unit_tests": tests}, sort_keys=False), encoding="utf-8")
        driver.parse()
        return driver.results("test", "--select", f"test_type:unit,file:{file.name}")

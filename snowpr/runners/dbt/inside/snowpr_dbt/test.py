"""Runs dbt's data tests from the merged tree, on the tables that a submission built."""

from __future__ import annotations

import json
import re
from collections import Counter
from contextlib import suppress
from typing import Any

from dbt.adapters.factory import get_adapter_by_type
from dbt.exceptions import DbtRuntimeError

from .driver import GRAPH, Driver, Fault, name_of, tagged

_QUOTED = re.compile(r"""['"]([^'"]+)['"]""")


def main(path: str) -> None:
    driver = Driver(path)
    driver.run(lambda: _run(driver))


def _run(driver: Driver) -> None:
    driver.parse()
    graph = json.loads((driver.work / f"first-{GRAPH}").read_text(encoding="utf-8"))
    asked, runnable = driver.request["cases"], {}
    for case_id, (name, node) in _cases(driver).items():
        if asked is not None and case_id not in asked:
            continue
        if fault := _fault(driver, node, graph):
            driver.report(case_id, name, "error", fault)
        else:
            runnable[node.unique_id] = (case_id, name)
    nodes = [driver.manifest.nodes[key] for key in runnable]
    rows = _provide(driver, {key for node in nodes for key in node.depends_on_nodes}, graph)
    if (real := driver.request["real_rows"]) is None:
        (driver.work / "rows.json").write_text(json.dumps(rows), encoding="utf-8")
        return
    for node in nodes:
        faults = (_too_few(driver, key, rows, real) for key in node.depends_on_nodes)
        if why := next(filter(None, faults), None):
            driver.report(*runnable.pop(node.unique_id), "error", why)
    if not (nodes := [node for node in nodes if node.unique_id in runnable]):
        return
    for result in driver.results("test", "--select", tagged(nodes, "snowpr_graded")):
        if result.node.unique_id in runnable:
            case, failures = runnable[result.node.unique_id], result.failures
            message = f"Rows that break it: {failures}." if failures else result.message
            # With a threshold, a test that finds some rows only warns, and that is no pass.
            driver.report(*case, result.status, message, result.execution_time)


def _too_few(driver: Driver, key: str, rows: dict[str, int], real: dict[str, int]) -> str | None:
    """A data test looks for bad rows, so a model could pass by dropping the good ones too."""
    if key not in rows or 2 * rows[key] > real.get(key, 0):
        return None
    name = driver.manifest.nodes[key].name
    if rows[key]:
        return f"`{name}` has too few rows: {rows[key]}, against {real[key]} with the real fix."
    # A remote warehouse may well hold no sample rows for a model.
    is_wrong = driver.request["warehouse"] or real.get(key)
    return f"`{name}` has no rows, and then a test shows nothing." if is_wrong else None


def _cases(driver: Driver) -> dict[str, tuple[str, Any]]:
    """Returns, by case id, each test's name as its file spells it, and its node."""
    request, project = driver.request, driver.manifest.metadata.project_name
    tests = [
        (request["prefix"] + node.original_file_path, _name(node), node)
        for node in driver.manifest.nodes.values()
        if node.resource_type == "test" and node.package_name == project
    ]
    counts = Counter((path, name) for path, name, _ in tests)
    cases = {}
    for path, name, node in tests:
        if path in request["units"]:
            variant = f"[{node.unique_id[-6:]}]" if counts[path, name] > 1 else ""
            cases[f"{path}::{name}{variant}"] = (name, node)
    return cases


def _name(node: Any) -> str:
    if (generic := getattr(node, "test_metadata", None)) is None:
        return str(node.name)
    tested = str(generic.kwargs.get("model")).partition("version=")[0]
    column = generic.kwargs.get("column_name")
    columns = [str(column).strip('"')] if column else []
    return ".".join([*_QUOTED.findall(tested), *columns, generic.name])


def _fault(driver: Driver, test: Any, graph: dict[str, Any]) -> str | None:
    if test.unique_id in driver.stuck:
        return "It hangs or ends dbt."
    for node in filter(None, map(driver.manifest.nodes.get, test.depends_on_nodes)):
        if name_of(node) not in graph and not _is_source_data(driver, node):
            return f"There is no {node.resource_type} `{node.name}`."
        if fault := graph.get(name_of(node), {}).get("fault"):
            return str(fault)
    return None


def _is_source_data(driver: Driver, node: Any) -> bool:
    return driver.request["prefix"] + node.original_file_path in driver.request["source_data"]


def _provide(driver: Driver, needed: set[str], graph: dict[str, Any]) -> dict[str, int]:
    """Puts the submission's tables where the tests look, and returns their row counts by id."""
    nodes = [node for node in driver.nodes.values() if node.unique_id in needed]
    seeds = [node for node in driver.nodes.values() if _is_source_data(driver, node)]
    built = [node for node in nodes if not _is_source_data(driver, node)]
    if seeds:
        driver.results("seed", "--full-refresh", "--select", tagged(seeds, "snowpr_source"))
    if driver.request["warehouse"]:
        return _copy(driver, built, seeds)
    for node in built:
        node.database, node.schema, node.alias = graph[name_of(node)]["relation"]
    # With nothing to compare them with, the counts are not worth a query.
    return _count(driver, built) if built and driver.request["real_rows"] != {} else {}


def _count(driver: Driver, nodes: list[Any]) -> dict[str, int]:
    """Counts rows in any warehouse. An unreadable view is left out: its tests will say why."""
    adapter, rows = get_adapter_by_type(driver.manifest.metadata.adapter_type), {}
    for node in nodes:
        relation = adapter.Relation.create_from(adapter.config, node)
        with suppress(DbtRuntimeError), adapter.connection_named("snowpr_rows"):
            _, table = adapter.execute(f"select count(*) from {relation}", fetch=True)
            rows[node.unique_id] = int(table.rows[0][0])
    return rows


def _copy(driver: Driver, nodes: list[Any], seeds: list[Any]) -> dict[str, int]:
    import duckdb

    from .tables import attach_built, database_of, differ, quoted

    rows = {}
    with duckdb.connect(driver.request["warehouse"], config=driver.request["config"]) as connection:
        tables = attach_built(connection, driver.work / "first.duckdb", "snowpr_built")
        for seed in (seed for seed in seeds if name_of(seed) in tables):
            real = quoted(seed.database, seed.schema, seed.alias)
            if differ(connection, real, quoted("snowpr_built", "main", name_of(seed))):
                raise Fault(f"The build changed the seed `{seed.name}`, which it may only read.")
        connection.execute("create schema snowpr_built_tables")
        for node in nodes:
            node.database, node.schema = database_of(connection), "snowpr_built_tables"
            node.alias = name_of(node)
            if node.alias in tables:
                target = quoted(node.schema, node.alias)
                source = quoted("snowpr_built", "main", node.alias)
                connection.execute(f"create table {target} as select * from {source}")
                [(count,)] = connection.execute(f"select count(*) from {target}").fetchall()
                rows[node.unique_id] = count
        connection.execute("detach database if exists snowpr_built")
    return rows

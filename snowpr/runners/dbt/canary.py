"""Writes a canary for each process of a run: the unit tests, data tests and Python assertions."""

import random
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from snowpr.git.store import Tree
from snowpr.languages.dbt import documents
from snowpr.languages.dbt.project import Project
from snowpr.records.suite import Canary, Case, Cases
from snowpr.runners.canaries.model import WORDS
from snowpr.runners.dbt.projects import owner
from snowpr.runners.dbt.trees import unit_tests
from snowpr.runners.pytest import PytestRunner

# No honest mistake repeats a row so often.
_COPIES = 37


def canaries(tree: Tree, cases: Cases, salt: str) -> Iterator[Sequence[Canary]]:
    if not (project := owner(tree, [case.unit for case in cases.graded])):
        return

    def in_python(group: Sequence[Case]) -> tuple[Case, ...]:
        return tuple(case for case in group if case.unit.endswith(".py"))

    name = "_".join(random.Random(salt).sample(WORDS, 3))
    units = {
        f"{path}::{documents.unit_name(test)}": test
        for path, test in unit_tests(tree, sorted({case.unit for case in cases.graded}))
    }
    graded = [units[case.id] for case in cases.graded if case.id in units]
    has_data_tests = len(graded) + len(in_python(cases.graded)) < len(cases.graded)
    data = [_data_test(project, name)] if has_data_tests else []
    assertions = Cases(new=in_python(cases.new), regression=in_python(cases.regression))
    choices: Iterator[tuple[Sequence[Canary], Sequence[Canary]]] = zip_longest(
        [[canary] for case in graded if (canary := _unit_test(project, case, name))] or [[]],
        PytestRunner().canaries(tree, assertions, salt),
        fillvalue=[],
    )
    yield from filter(None, ([*unit, *data, *assertion] for unit, assertion in choices))


def _data_test(project: Project, name: str) -> Canary:
    path = f"{project.paths('test')[0]}/assert_{name}.sql"
    return Canary(
        id=f"{path}::assert_{name}", unit=path, path=path, offset=0, text="select 1 as n\n"
    )


def _unit_test(project: Project, model: documents.Document, name: str) -> Canary | None:
    """Copies a graded unit test, and makes it expect rows that no model returns."""
    expect = model.get("expect")
    if not isinstance(expect, dict):
        return None
    rows = expect.get("rows")
    if isinstance(rows, list) and rows:
        wrong = expect | {"rows": [dict(rows[0]) for _ in range(len(rows) + _COPIES)]}
    elif isinstance(rows, str) and expect.get("format") == "csv":
        lines = rows.strip().splitlines()
        wrong = expect | {"rows": "\n".join([*lines, *lines[-1:] * _COPIES])}
    elif isinstance(rows, str):
        wrong = expect | {"rows": " union all ".join([f"select * from ({rows}) as q"] * _COPIES)}
    else:
        return None
    test = model | {"name": f"{model.get('name')}_{name}", "expect": wrong}
    path, text = f"{project.paths('model')[0]}/{name}.yml", documents.dump({"unit_tests": [test]})
    case_id = f"{path}::{documents.unit_name(test)}"
    return Canary(id=case_id, unit=path, path=path, offset=0, text=text.decode())

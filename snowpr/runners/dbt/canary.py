"""A canary for each process of a run: the unit tests, the data tests and the assertions."""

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
    if not (project := owner(tree, [one.unit for one in cases.graded])):
        return

    def code(among: Sequence[Case]) -> tuple[Case, ...]:
        return tuple(one for one in among if one.unit.endswith(".py"))

    name = "_".join(random.Random(salt).sample(WORDS, 3))
    units = {
        f"{path}::{documents.unit_name(test)}": test
        for path, test in unit_tests(tree, sorted({one.unit for one in cases.graded}))
    }
    graded = [units[one.id] for one in cases.graded if one.id in units]
    has_data_tests = len(graded) + len(code(cases.graded)) < len(cases.graded)
    data = [_data_test(project, name)] if has_data_tests else []
    assertions = Cases(new=code(cases.new), regression=code(cases.regression))
    ways: Iterator[tuple[Sequence[Canary], Sequence[Canary]]] = zip_longest(
        [[found] for one in graded if (found := _unit_test(project, one, name))] or [[]],
        PytestRunner().canaries(tree, assertions, salt),
        fillvalue=[],
    )
    yield from filter(None, ([*unit, *data, *assertion] for unit, assertion in ways))


def _data_test(project: Project, name: str) -> Canary:
    path = f"{project.paths('test')[0]}/assert_{name}.sql"
    return Canary(
        id=f"{path}::assert_{name}", unit=path, path=path, offset=0, text="select 1 as n\n"
    )


def _unit_test(project: Project, model: documents.Document, name: str) -> Canary | None:
    """A copy of a graded one that expects rows which no model returns."""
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

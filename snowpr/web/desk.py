"""What every request works with."""

import re
from dataclasses import dataclass, fields
from typing import Any
from urllib.parse import unquote

from flask import current_app, render_template, request, url_for

from snowpr.benchmark import Benchmark
from snowpr.errors import InputError
from snowpr.languages.layout import printable
from snowpr.pipeline.build.background import Checker
from snowpr.records.review import MAIN
from snowpr.records.task import Task
from snowpr.review.queue import Filter, Queue
from snowpr.web.diffs import Diffs

_LONGEST_NAME = 80
_ID = re.compile(r"[\w.-]{1,200}", re.ASCII)


@dataclass(frozen=True)
class Desk:
    benchmark: Benchmark
    queue: Queue
    diffs: Diffs
    checker: Checker
    user: str
    """The reviewer, unless a browser names another."""


def desk() -> Desk:
    found: Desk = current_app.extensions["desk"]
    return found


def reviewer() -> str:
    return (
        " ".join(unquote(request.cookies.get("snowpr-reviewer", "")).split())[:_LONGEST_NAME]
        or desk().user
    )


def task_if_any(task_id: str) -> Task | None:
    return desk().benchmark.tasks.get(task_id) if _ID.fullmatch(task_id) else None


def task_named(task_id: str) -> Task:
    if (task := task_if_any(task_id)) is None:
        raise InputError(f"There is no task {task_id!r}.", "The queue lists them.")
    return task


def chosen() -> Filter:
    return Filter(
        **{x.name: request.args[x.name] for x in fields(Filter) if x.name in request.args}
    )


def link(endpoint: str, **values: object) -> str:
    """It keeps the queue's filter, so that a reviewer goes from task to task within it."""
    usual: dict[str, object] = {**vars(Filter()), "variant": MAIN}
    given: dict[str, Any] = {
        k: x for k, x in (vars(chosen()) | values).items() if x is not None and x != usual.get(k)
    }
    return url_for(endpoint, **given)


def page(template: str, **values: object) -> str:
    name = desk().benchmark.home.root.name
    return printable(
        render_template(template, link=link, reviewer=reviewer(), benchmark=name, **values)
    )

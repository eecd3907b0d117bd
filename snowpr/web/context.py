"""What every request of the review app works with."""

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
from snowpr.review.queue import Queue, QueueFilter
from snowpr.web.diffs import Diffs

_MAX_NAME_LENGTH = 80
_TASK_ID = re.compile(r"[\w.-]{1,200}", re.ASCII)


@dataclass(frozen=True)
class AppContext:
    """The state that the app keeps between requests."""

    benchmark: Benchmark
    queue: Queue
    diffs: Diffs
    checker: Checker
    user: str
    """The reviewer, unless a browser names another."""


def context() -> AppContext:
    app_context: AppContext = current_app.extensions["snowpr"]
    return app_context


def reviewer() -> str:
    name = unquote(request.cookies.get("snowpr-reviewer", ""))
    return " ".join(name.split())[:_MAX_NAME_LENGTH] or context().user


def optional_task(task_id: str) -> Task | None:
    return context().benchmark.tasks.get(task_id) if _TASK_ID.fullmatch(task_id) else None


def require_task(task_id: str) -> Task:
    if (task := optional_task(task_id)) is None:
        raise InputError(f"There is no task {task_id!r}.", "The queue lists them.")
    return task


def current_filter() -> QueueFilter:
    names = (field.name for field in fields(QueueFilter))
    return QueueFilter(**{name: request.args[name] for name in names if name in request.args})


def link(endpoint: str, **values: object) -> str:
    """Returns a URL that keeps the queue's filter, so a reviewer goes from task to task
    within it.
    """
    defaults: dict[str, object] = {**vars(QueueFilter()), "variant": MAIN}
    query: dict[str, Any] = {
        key: value
        for key, value in (vars(current_filter()) | values).items()
        if value is not None and value != defaults.get(key)
    }
    return url_for(endpoint, **query)


def render_page(template: str, **values: object) -> str:
    name = context().benchmark.home.root.name
    return printable(
        render_template(template, link=link, reviewer=reviewer(), benchmark=name, **values)
    )

"""A pytest plugin that selects cases and reports each step as a line of JSON.

It is copied into the project's environment, so it must work with Python 3.8 and an old pytest.
JUnit XML would not do: it mangles ids, and a crash or a hang leaves none.

PYTEST_DONT_REWRITE: it has no assertion, and rewriting it would slow each start.
"""

from __future__ import annotations

import gc
import json
import os
from collections.abc import Generator
from pathlib import Path
from types import FunctionType
from typing import Any

import pytest

# The garbage collector was kept off while pytest loaded. The tests get it back, and it need
# never look at pytest's own objects. A short run takes a quarter less time for that.
gc.freeze()
gc.enable()

# Taken out of the environment, so that a pytest which the tests start does not report here.
_PATH = Path(os.environ.pop("SNOWPR_REQUEST"))
_REQUEST = json.loads(_PATH.read_text(encoding="utf-8"))
_PATH.unlink()
_EVENTS = os.open(_REQUEST["events"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
_PID = os.getpid()
# Bound now, since tests patch these.
_write, _getpid, _encode = os.write, os.getpid, json.JSONEncoder().encode

_MESSAGE_CHARACTERS = 1500
# Settings that would stop a run early, repeat or reorder cases, or wait for a person.
_OVERRIDES = {
    "maxfail": 0,
    "stepwise": False,
    "usepdb": False,
    "numprocesses": 0,
    "dist": "no",
    "looponfail": False,
    "reruns": 0,
    "randomly_reorganize": False,
    "continue_on_collection_errors": True,
}


def _emit(event: str, node: str, **fields: object) -> None:
    if _getpid() == _PID:
        _write(_EVENTS, (_encode({"event": event, "id": _id(node), **fields}) + "\n").encode())


def _id(node: str) -> str:
    """Returns an id that is the same on every machine, even if a parameter holds a path."""
    for path, placeholder in _REQUEST["paths"]:
        node = node.replace(path, placeholder)
    return str(_REQUEST["prefix"] + node)


def _message(report: Any) -> str:
    why = report.longrepr
    if why is None:
        return ""
    if isinstance(why, tuple):
        return str(why[-1])[:_MESSAGE_CHARACTERS]
    crash = getattr(why, "reprcrash", None)
    if crash:
        # The place tells which of a case's assertions failed.
        place = f"{Path(str(crash.path)).name}:{crash.lineno}"
        return f"{str(crash.message)[:_MESSAGE_CHARACTERS]}\n{place}"
    causes = [line[1:].strip() for line in str(why).splitlines() if line.startswith("E  ")]
    return "\n".join([*causes[-1:], str(why)[-_MESSAGE_CHARACTERS:]])


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: Any) -> Generator[None, None, None]:
    for name, value in _OVERRIDES.items():
        if hasattr(config.option, name):
            setattr(config.option, name, value)
    if hasattr(config.option, "randomly_seed"):
        config.option.randomly_seed = _REQUEST["seed"]
    yield


def pytest_collectstart(collector: Any) -> None:
    _emit("collect", collector.nodeid)


def pytest_collectreport(report: Any) -> None:
    _emit("collected", report.nodeid, outcome=report.outcome, message=_message(report))


def _test_of(case: str) -> str:
    unit, _, name = case.partition("::")
    return f"{unit}::{name.partition('[')[0]}"


_TESTS = set(map(_test_of, _REQUEST["cases"] or ()))


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector: Any, name: str, obj: object) -> list[Any] | None:
    """Skips making the variants of a test that will not run, since there may be thousands."""
    if _TESTS and isinstance(obj, FunctionType):
        marks = [getattr(mark, "name", "") for mark in getattr(obj, "pytestmark", ())]
        if "parametrize" in marks and _id(f"{collector.nodeid}::{name}") not in _TESTS:
            return []
    return None


def _or_variant(case: str, ids: list[str]) -> str:
    """Returns a canary's id, or another variant's, since production code may set parameters."""
    variants = (variant for variant in ids if _test_of(variant) == _test_of(case))
    return case if case in ids else next(variants, case)


def _other_variants(ids: list[str]) -> list[str]:
    if not _REQUEST["other_variants"]:
        return []
    tests, avoided = _TESTS - set(map(_test_of, _REQUEST["last"])), set(_REQUEST["avoid"])
    return [case for case in ids if _test_of(case) in tests and case not in avoided]


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(items: list[Any]) -> Generator[None, None, None]:
    collected = list(items)
    yield
    kept = set(items)
    dropped = [item for item in collected if item not in kept]
    if _REQUEST["cases"] is None:
        wanted = tuple(_REQUEST["wanted"])
        for item in dropped:
            if (_id(item.nodeid).partition("[")[0] + "::").startswith(wanted):
                items.append(item)
            else:
                _emit("step", item.nodeid, outcome="deselected")
    else:
        ids = [_id(item.nodeid) for item in items]
        _REQUEST["last"] = [_or_variant(case, ids) for case in _REQUEST["last"]]
        cases = {*_REQUEST["cases"], *_REQUEST["last"], *_other_variants(ids)}
        items[:] = [item for item in items + dropped if _id(item.nodeid) in cases]
    last = _REQUEST["last"]
    items.sort(key=lambda item: _id(item.nodeid) in last)
    done = set(_REQUEST["done"])
    items[:] = [item for item in items if _id(item.nodeid) not in done]
    _emit("ready", "")


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: Any) -> bool | None:
    """Tears shared fixtures down before a canary, whose failure would hide theirs."""
    if not _REQUEST["last"]:
        return None
    items = list(session.items)
    for position, item in enumerate(items, start=1):
        next_item = items[position] if position < len(items) else None
        if next_item is not None and _id(next_item.nodeid) in _REQUEST["last"]:
            next_item = None
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=next_item)
    return True


def pytest_runtest_logstart(nodeid: str) -> None:
    _emit("start", nodeid)


def pytest_runtest_logreport(report: Any) -> None:
    is_subtest = hasattr(report, "context")
    if hasattr(report, "wasxfail") and not is_subtest:
        outcome = "xfail"
    elif report.outcome in ("passed", "skipped"):
        # Only the call can pass a case, and a subtest can only fail it.
        if is_subtest or (report.outcome == "passed" and report.when != "call"):
            outcome = None
        else:
            outcome = report.outcome
    else:
        outcome = "error" if report.when == "setup" else "failed"
    seconds = 0 if is_subtest else report.duration
    _emit("step", report.nodeid, outcome=outcome, seconds=seconds, message=_message(report))


def pytest_runtest_logfinish(nodeid: str) -> None:
    _emit("finish", nodeid)

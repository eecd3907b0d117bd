"""Calls dbt in this process, which saves start-up time, and reports each step as it happens."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from dbt.cli.main import dbtRunner

try:
    from dbt_common.clients.jinja import get_environment
except ImportError:  # Before 1.8.
    from dbt.clients.jinja import get_environment

# dbt parses each of its 500 macros twice or more, and only reads the result.
_JINJA = get_environment()
type(_JINJA).parse = staticmethod(lru_cache(4096)(_JINJA.parse))

GRAPH = "graph.json"
_BUILT = ("model", "seed", "snapshot")
_MESSAGE_CHARACTERS = 1500
_OUTCOMES = {"pass": "passed", "skipped": "skipped"}
_PLAIN = ("--no-use-colors", "--no-write-json", "--no-version-check", "--no-fail-fast")


class Fault(Exception):
    """No table can be tested."""


class Driver:
    """Reads a step's request, calls dbt, and writes the events that SnowPR reads."""

    def __init__(self, path: str) -> None:
        self.request: dict[str, Any] = json.loads(Path(path).read_text(encoding="utf-8"))
        # The request holds hidden tests, which the submission must not read.
        Path(path).unlink()
        self.work, self.stuck = Path(self.request["work"]), self.request["stuck"]
        self._events = os.open(self.request["events"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        folder = Path(path).parent
        self._options = [*self.request["options"], *_PLAIN, "--log-level-file", "none"]
        self._options += ["--log-path", str(folder / "logs")]
        self._options += ["--target-path", str(folder / "target")]
        self.manifest: Any = None

    def run(self, work: Callable[[], None]) -> None:
        try:
            work()
            self.emit(done=True)
        except Fault as fault:
            self.emit(fault=brief(fault))

    def emit(self, **fields: object) -> None:
        os.write(self._events, (json.dumps(fields) + "\n").encode())

    @contextmanager
    def step(self, node_id: str) -> Iterator[None]:
        self.emit(start=node_id)
        try:
            yield
        finally:
            self.emit(finish=node_id)

    def parse(self) -> dict[str, str]:
        """Parses the project, and returns how each model asks to be materialized.

        An ephemeral model is made a view, so that it can be tested.
        """
        self.manifest = None
        self.manifest = self._invoke("parse")
        asked = {node.unique_id: node.config.materialized for node in self.nodes.values()}
        for node in self.nodes.values():
            if node.config.materialized == "ephemeral":
                node.config.materialized = "view"
        return asked

    @property
    def nodes(self) -> dict[str, Any]:
        """The models, seeds and snapshots, by a name that is the same in any tree."""
        built = (node for node in self.manifest.nodes.values() if node.resource_type in _BUILT)
        return {name_of(node): node for node in built}

    def results(self, *arguments: str) -> list[Any]:
        return list(getattr(self._invoke(*arguments), "results", ()))

    def report(
        self, case_id: str, name: str, status: str, message: object, seconds: float = 0
    ) -> None:
        unit, _, rest = case_id.partition("::")
        case = {
            "id": case_id,
            "unit": unit,
            "source": {"path": unit, "name": name},
            "variant": rest[len(name) :],
            "outcome": _OUTCOMES.get(status, "failed"),
            "seconds": round(seconds, 4),
            "message": "" if status == "pass" else brief(message),
        }
        self.emit(case=case)

    def _invoke(self, *arguments: str) -> Any:
        outcome = dbtRunner(self.manifest, [self._follow]).invoke([*arguments, *self._options])
        if outcome.exception:
            raise Fault(f"dbt {arguments[0]} fails: {' '.join(str(outcome.exception).split())}")
        return outcome.result

    def _follow(self, event: Any) -> None:
        key = {"NodeStart": "start", "NodeFinished": "finish"}.get(event.info.name)
        if key:
            self.emit(**{key: event.data.node_info.unique_id})


def name_of(node: Any) -> str:
    version = getattr(node, "version", None)
    return str(node.name if version is None else f"{node.name}_v{version}").lower()


def tagged(nodes: list[Any], tag: str) -> str:
    """Tags the nodes, and returns a selector for exactly those, whatever their names."""
    for node in nodes:
        node.tags.append(tag)
    return f"tag:{tag}"


def brief(message: object) -> str:
    return " ".join(str(message or "").split())[:_MESSAGE_CHARACTERS]

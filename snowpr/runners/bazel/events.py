"""Reads Bazel's build event stream. No output file is ever read unless these events name it."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from snowpr.errors import JSON_SHAPE_ERRORS

Event = dict[str, Any]


@dataclass(frozen=True)
class Process:
    """One test process, which is one shard of one run of a target."""

    status: str
    seconds: float
    report: Path | None
    log: Path | None


@dataclass
class Target:
    """What the events say about one target."""

    kind: str = ""
    processes: list[Process] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    error_logs: list[Path] = field(default_factory=list)
    """The output of the actions that kept it from being built."""


@dataclass
class Build:
    targets: defaultdict[str, Target] = field(default_factory=lambda: defaultdict(Target))
    is_whole: bool = False
    remote_actions: int = 0


def read_events(content: bytes) -> Build:
    """A stream that is damaged anywhere gives an empty build."""
    try:
        return _read(content)
    except JSON_SHAPE_ERRORS:
        return Build()


def _read(content: bytes) -> Build:
    build, error_logs, causes = Build(), {}, []
    for line in content.splitlines():
        event: Event = json.loads(line)
        [(kind, key)] = event["id"].items()
        label = (key.get("label") or "".join(key.get("pattern", ()))).lstrip("@")
        build.is_whole |= event.get("lastMessage", False)
        if kind == "actionCompleted":
            error_logs[key.get("primaryOutput")] = _path(event.get("action", {}).get("stderr"))
        elif kind == "buildMetrics":
            runners = event.get(kind, {}).get("actionSummary", {}).get("runnerCount", ())
            remote = (runner for runner in runners if runner.get("name") == "remote")
            build.remote_actions = sum(runner.get("count", 0) for runner in remote)
        elif label:
            _update(build.targets[label], event)
            actions = (child.get("actionCompleted") for child in event.get("children", ()))
            causes += [(label, action.get("primaryOutput")) for action in actions if action]
    for label, output in causes:
        build.targets[label].error_logs += filter(None, [error_logs.get(output)])
    return build


def _update(target: Target, event: Event) -> None:
    if result := event.get("testResult"):
        files = {file.get("name"): _path(file) for file in result.get("testActionOutput", ())}
        seconds = int(result.get("testAttemptDurationMillis", 0)) / 1000
        status = result.get("status", "NO_STATUS")
        target.processes.append(
            Process(status, seconds, files.get("test.xml"), files.get("test.log"))
        )
    target.kind = event.get("configured", {}).get("targetKind", target.kind)
    failure = event.get("completed", {}).get("failureDetail", {})
    target.faults += filter(
        None, [event.get("aborted", {}).get("description"), failure.get("message")]
    )


def _path(file: Event | None) -> Path | None:
    url = urlsplit((file or {}).get("uri", ""))
    return Path(unquote(url.path)) if url.scheme == "file" else None

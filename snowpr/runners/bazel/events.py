"""Bazel's build event stream. Only files that a run's own events name are ever read."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from snowpr.errors import MISSHAPEN

Event = dict[str, Any]


@dataclass(frozen=True)
class Attempt:
    """One test process: a shard of a run of a target."""

    status: str
    seconds: float
    report: Path | None
    log: Path | None


@dataclass
class Target:
    kind: str = ""
    attempts: list[Attempt] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    error_logs: list[Path] = field(default_factory=list)
    """What the actions printed that kept it from being built."""


@dataclass
class Build:
    targets: defaultdict[str, Target] = field(default_factory=lambda: defaultdict(Target))
    is_whole: bool = False
    remote_actions: int = 0


def read_events(content: bytes) -> Build:
    """A stream that is damaged anywhere says nothing."""
    try:
        return _read(content)
    except MISSHAPEN:
        return Build()


def _read(content: bytes) -> Build:
    build, failed, causes = Build(), {}, []
    for line in content.splitlines():
        event: Event = json.loads(line)
        [(kind, key)] = event["id"].items()
        label = (key.get("label") or "".join(key.get("pattern", ()))).lstrip("@")
        build.is_whole |= event.get("lastMessage", False)
        if kind == "actionCompleted":
            failed[key.get("primaryOutput")] = _path(event.get("action", {}).get("stderr"))
        elif kind == "buildMetrics":
            runners = event.get(kind, {}).get("actionSummary", {}).get("runnerCount", ())
            build.remote_actions = sum(
                r.get("count", 0) for r in runners if r.get("name") == "remote"
            )
        elif label:
            _note(build.targets[label], event)
            actions = (child.get("actionCompleted") for child in event.get("children", ()))
            causes += [(label, one.get("primaryOutput")) for one in actions if one]
    for label, output in causes:
        build.targets[label].error_logs += filter(None, [failed.get(output)])
    return build


def _note(target: Target, event: Event) -> None:
    if result := event.get("testResult"):
        files = {one.get("name"): _path(one) for one in result.get("testActionOutput", ())}
        seconds = int(result.get("testAttemptDurationMillis", 0)) / 1000
        status = result.get("status", "NO_STATUS")
        target.attempts.append(
            Attempt(status, seconds, files.get("test.xml"), files.get("test.log"))
        )
    target.kind = event.get("configured", {}).get("targetKind", target.kind)
    failure = event.get("completed", {}).get("failureDetail", {})
    target.faults += filter(
        None, [event.get("aborted", {}).get("description"), failure.get("message")]
    )


def _path(file: Event | None) -> Path | None:
    url = urlsplit((file or {}).get("uri", ""))
    return Path(unquote(url.path)) if url.scheme == "file" else None

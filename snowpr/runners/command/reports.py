"""Reads the report of a test process: JUnit XML, or the JSON of Jest, Go or Rust."""

import json
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from snowpr.errors import JSON_SHAPE_ERRORS
from snowpr.records.run import Outcome
from snowpr.runners.junit import ReportedCase, read_junit

MOST_BYTES = 200_000_000
_MESSAGE_CHARACTERS = 4000
_MOST_BEFORE_COMPLAINT = 1000
_GO_COMPLAINT = re.compile(r" +\w+\.go:\d+: ")
_OUTCOMES: dict[str, Outcome] = {
    **dict.fromkeys(("pass", "passed", "ok"), "passed"),
    **dict.fromkeys(("fail", "failed"), "failed"),
    **dict.fromkeys(("skip", "skipped", "ignored", "pending", "todo", "disabled"), "skipped"),
}


@dataclass
class Report:
    """What one test process reported."""

    cases: list[ReportedCase] = field(default_factory=list)
    is_whole: bool = False
    """Whether the process said that it had finished. Without that, no pass counts."""
    interrupted: list[ReportedCase] = field(default_factory=list)
    """The case that was running when the process ended, after any cases that enclose it."""
    fault: str = ""
    """What the report itself says went wrong, outside any case."""
    log: str = ""
    damage: str = ""
    """Why the report cannot be read, as the end of a sentence that starts with "The report"."""


def read_reports(paths: Iterable[Path], kind: str, top: Path) -> Report | None:
    """Joins the report files of one process. Returns None if there are none."""
    if not (files := list(paths)):
        return None
    if (size := sum(file.stat().st_size for file in files)) > MOST_BYTES:
        return Report(
            damage=f"has {size / 1e6:.0f} MB, over the limit of {MOST_BYTES / 1e6:.0f} MB"
        )
    joined = Report(is_whole=True)
    for path in files:
        try:
            report = _READERS[kind](path.read_bytes())
            report.cases = [_normalised(case, f"{top}/") for case in report.cases]
        except (OSError, *JSON_SHAPE_ERRORS):
            report = Report(damage=f"is damaged or cut short: {path.name} is not {_NAMES[kind]}")
        report.cases[:0] = joined.cases
        report.is_whole &= joined.is_whole
        joined = replace(report, damage=report.damage or joined.damage)
    return joined


def _normalised(case: ReportedCase, top: str) -> ReportedCase:
    """Takes the checkout's path out of a case, and the name out of one that stands for a file.

    node:test and pytest report a file that cannot be loaded as a case.
    """
    is_file = case.name.startswith(top) and case.classname == "test"
    is_file = is_file or case.message.startswith("collection failure")
    # The checkout's path differs from run to run, and an id must not.
    name, classname, file = (
        text.replace(top, "") for text in (case.name, case.classname, case.file)
    )
    name = name.replace(posixpath.dirname(top.rstrip("/")), "<run>")
    return replace(case, name="" if is_file else name, classname=classname, file=file)


def _junit(content: bytes) -> Report:
    if (cases := read_junit(content)) is None:
        raise ValueError
    return Report(cases, is_whole=True)


def _jest(content: bytes) -> Report:
    """Reads Jest's JSON, which Vitest writes too."""
    report, document = Report(is_whole=True), json.loads(content)
    for file in document["testResults"]:
        for test in file["assertionResults"]:
            # To Jest, `pending` is a skipped case. To Vitest it is one whose worker has died.
            report.is_whole &= test["status"] != "pending" or "wasInterrupted" in document
            name = " ".join(filter(None, [*test["ancestorTitles"], test["title"]]))
            message = "\n".join(test.get("failureMessages") or ())
            case = _case(name, test["status"], (test.get("duration") or 0) / 1000, message)
            report.cases.append(replace(case, file=posixpath.normpath(file["name"])))
        if not file["assertionResults"]:
            report.fault += file.get("message") or ""
    return report


def _go(content: bytes) -> Report:
    report, printed, has_summary = Report(), dict[str, str](), False
    events, complaining = list(_events(content)), set[str]()
    for event in events:
        name, action, text = event.get("Test", ""), event.get("Action"), event.get("Output", "")
        if text and not text.startswith("=== "):
            report.log = (report.log + text)[-4 * _MESSAGE_CHARACTERS :]
            # A test may print much before its first complaint, which is what a reader needs.
            if name not in complaining and _GO_COMPLAINT.match(text):
                complaining.add(name)
                if len(printed.get(name, "")) > _MOST_BEFORE_COMPLAINT:
                    del printed[name]
            if not text.lstrip().startswith("--- "):
                printed[name] = (printed.get(name, "") + text)[:_MESSAGE_CHARACTERS]
        # A case that exits with 0 is reported as passed, and the package's own summary is missing.
        has_summary = has_summary or (not name and text in ("PASS\n", "FAIL\n"))
        if action in _OUTCOMES and name:
            message = printed.get(name, "").strip() if action != "pass" else ""
            report.cases.append(_case(name, action, event.get("Elapsed", 0), message))
        elif action in _OUTCOMES:
            report.is_whole = has_summary or action == "skip"
    if not report.is_whole and (last := _last_in_go(events)):
        levels, output = last.split("/"), printed.get(last.partition("/")[0], "").strip()
        names = ("/".join(levels[: index + 1]) for index in range(len(levels)))
        report.interrupted = [_case(name, "fail", 0, output) for name in names]
    return report


def _last_in_go(events: Iterable[dict[str, Any]]) -> str:
    """Returns the case that was running when the process ended.

    A panic fails that case, and those around it, just before its stack trace is printed.
    """
    running: dict[str, None] = {}
    failed = ""
    for event in events:
        name, text = event.get("Test", ""), event.get("Output", "").lstrip()
        if failed and text.startswith("panic: "):
            return failed
        if event.get("Action") in ("run", "cont"):
            running[name] = None
        elif text.startswith(("--- ", "=== PAUSE")):
            running.pop(name, None)
        if text and not failed.startswith(f"{name}/"):
            failed = name if text.startswith("--- FAIL") else ""
    return next(reversed(running), "")


def _libtest(content: bytes) -> Report:
    """Reads the events of Rust's test harness. Our init script makes Gradle write the same."""
    report, running, suites = Report(), dict[tuple[str, str], ReportedCase](), 0
    for event in _events(content):
        kind, step = event.get("type"), event.get("event", "")
        if kind == "suite":
            suites += 1 if step == "started" else -1
            report.is_whole = not suites
        elif kind == "test":
            message = "" if step == "ok" else event.get("stdout") or event.get("message") or ""
            case = _case(event["name"], step, event.get("exec_time", 0), message.strip())
            case = replace(case, classname=event.get("class", ""), suite=event.get("suite", ""))
            if step == "started":
                running[case.classname, case.name] = case
            elif step in _OUTCOMES:
                running.pop((case.classname, case.name), None)
                report.cases.append(case)
                if case.outcome == "failed":
                    report.log += f"{case.name}: {case.message}\n"
    report.is_whole &= not running
    report.interrupted = list(running.values())[-1:]
    return report


def _events(content: bytes) -> Iterator[dict[str, Any]]:
    """Yields the JSON events. Tests can print between them, even within a line."""
    for line in content.splitlines():
        start = 0 if line.startswith(b'{"') else line.rfind(b'{ "type"')
        try:
            event = json.loads(line[start:].decode(errors="replace")) if start >= 0 else None
        except ValueError:
            continue
        if isinstance(event, dict):
            yield event


def _case(name: str, status: str, seconds: float, message: str) -> ReportedCase:
    outcome, seconds = _OUTCOMES.get(status, "error"), max(0, min(float(seconds), 1e6))
    return ReportedCase("", str(name), "", outcome, seconds, message[:_MESSAGE_CHARACTERS])


_READERS: dict[str, Callable[[bytes], Report]] = {
    "junit": _junit,
    "jest": _jest,
    "go": _go,
    "libtest": _libtest,
}
_NAMES = {"junit": "JUnit XML", "jest": "Jest's JSON", "go": "Go's JSON", "libtest": "test events"}

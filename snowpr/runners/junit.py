"""Reads JUnit XML, in the forms that test tools really write."""

import math
import re
from dataclasses import dataclass
from xml.etree.ElementTree import Element, ParseError, fromstring

from snowpr.records.run import Outcome

# Tools copy a test's output into the report, and XML allows none of these.
_FORBIDDEN = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#(x0*1?[\da-fA-F]|0*[12]?\d|0*3[01]);"
)
_SPACE = re.compile(r"&#(x0*[9adAD]|0*(9|10|13));")
_NOT_RUN = {"notrun", "disabled", "skipped", "suppressed"}
_FAILED = {"fail", "failed", "failure", "error", "interrupted", "cancelled"}
_MESSAGE_CHARACTERS = 4000


@dataclass(frozen=True)
class ReportedCase:
    """One case as a test tool reported it."""

    classname: str
    name: str
    file: str
    outcome: Outcome
    seconds: float
    message: str
    suite: str = ""
    """The name of the report's root element."""


def read_junit(content: bytes) -> list[ReportedCase] | None:
    """Returns the cases of a report, or None if it is not JUnit XML or is cut short."""
    text = content.decode("utf-8-sig", errors="replace")
    text = _FORBIDDEN.sub(lambda match: match[0] if _SPACE.match(match[0]) else "\ufffd", text)
    try:
        root = fromstring(text.lstrip()) if "<!DOCTYPE" not in text[:2000] else None
    except ParseError:
        return None
    if root is None or root.tag not in ("testsuites", "testsuite"):
        return None
    return [_case(element, root.get("name", "")) for element in root.iter("testcase")]


def _case(element: Element, suite: str) -> ReportedCase:
    faults = [child for child in element if child.tag in ("failure", "error")]
    skips = element.findall("skipped")
    words = {element.get(key, "").lower() for key in ("status", "result")}
    not_run = skips or _NOT_RUN & words
    # Each message goes on one line, since the first line of googletest's is only a location.
    messages = (" ".join(child.get("message", "").split()) for child in faults or skips)
    texts = filter(None, [*messages, *(child.text for child in faults or skips)])
    return ReportedCase(
        classname=element.get("classname", ""),
        name=element.get("name", ""),
        file=element.get("file", ""),
        outcome="failed" if faults or _FAILED & words else "skipped" if not_run else "passed",
        seconds=_seconds(element.get("time", "")),
        message="\n".join(dict.fromkeys(texts))[:_MESSAGE_CHARACTERS],
        suite=suite,
    )


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        return 0
    return seconds if math.isfinite(seconds) and seconds > 0 else 0

"""Reading JUnit XML, as test tools really write it."""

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
class Reported:
    classname: str
    name: str
    file: str
    outcome: Outcome
    seconds: float
    message: str
    suite: str = ""
    """The name of the whole report."""


def read_junit(content: bytes) -> list[Reported] | None:
    """None if it is no such report, or is cut short."""
    text = content.decode("utf-8-sig", errors="replace")
    text = _FORBIDDEN.sub(lambda match: match[0] if _SPACE.match(match[0]) else "\ufffd", text)
    try:
        root = fromstring(text.lstrip()) if "<!DOCTYPE" not in text[:2000] else None
    except ParseError:
        return None
    if root is None or root.tag not in ("testsuites", "testsuite"):
        return None
    return [_case(one, root.get("name", "")) for one in root.iter("testcase")]


def _case(element: Element, suite: str) -> Reported:
    faults = [one for one in element if one.tag in ("failure", "error")]
    skips = element.findall("skipped")
    words = {element.get(key, "").lower() for key in ("status", "result")}
    not_run = skips or _NOT_RUN & words
    # On one line, since googletest starts its message with only a place.
    heads = (" ".join(one.get("message", "").split()) for one in faults or skips)
    said = filter(None, [*heads, *(one.text for one in faults or skips)])
    return Reported(
        classname=element.get("classname", ""),
        name=element.get("name", ""),
        file=element.get("file", ""),
        outcome="failed" if faults or _FAILED & words else "skipped" if not_run else "passed",
        seconds=_seconds(element.get("time", "")),
        message="\n".join(dict.fromkeys(said))[:_MESSAGE_CHARACTERS],
        suite=suite,
    )


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        return 0
    return seconds if math.isfinite(seconds) and seconds > 0 else 0

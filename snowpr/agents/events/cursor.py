"""The `stream-json` of Cursor."""

import re
from pathlib import Path

from snowpr.agents.events import MOST_BYTES, Node, events, opened, tokens_of
from snowpr.agents.result import AgentResult, Turn

# When a request fails it prints no result, and the client's error ends its stderr.
_LAST_ERROR = re.compile(rb"^(?:Error: )?(\w*RetriableError: .*)\s*\Z", re.MULTILINE)


def read(folder: Path) -> AgentResult:
    result, thoughts, has_result = AgentResult(turns=[]), "", False
    replies: dict[str, Turn] = {}
    callers: dict[str, Turn] = {}

    def reply(event: Node) -> Turn:
        nonlocal thoughts
        if (key := event["model_call_id"].text or str(len(replies))) not in replies:
            replies[key], thoughts = result.turn(thoughts=thoughts), ""
        return replies[key]

    for event in events(folder):
        kind, key = event["type"].text, event["call_id"].text
        if kind == "thinking":
            thoughts += event["text"].text
        elif kind == "assistant":
            reply(event).text += event["message"]["content"].content
        elif kind == "tool_call":
            for tool, call in [pair for pair in event["tool_call"].items() if pair[1].items()][:1]:
                if key not in callers:
                    callers[key] = reply(event)
                    callers[key].call(key, call["name"].text or tool, call["args"].value or {})
                if event["subtype"].text == "completed":
                    callers[key].result(key, call["result"].content)
        elif kind == "result":
            has_result = True
            result.tokens = {"": total} if (total := tokens_of(event["usage"])) else {}
            if event["is_error"]:
                result.complaint = event["result"].text or "It reported an error."
    with opened(folder / "stderr") as file:
        if not has_result and (error := _LAST_ERROR.search(file.read(MOST_BYTES))):
            result.complaint, result.is_complaint_typed = error[1].decode(errors="replace"), True
    return result

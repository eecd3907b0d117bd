"""What `codex exec --json` prints. It does not show where a reply ends, so an action is a step."""

from pathlib import Path

from snowpr.agents.events import Node, events, tokens_of
from snowpr.agents.result import AgentResult
from snowpr.records.work import Tokens

_NO_ARGUMENTS = ("id", "type", "status", "aggregated_output", "exit_code", "result", "error")


def read(folder: Path) -> AgentResult:
    result, thoughts, usages = AgentResult(turns=[], is_complaint_typed=True), "", []
    items: dict[str, Node] = {}
    for event in events(folder):
        kind = event["type"].text
        if kind.startswith("item."):
            items[event["item"]["id"].text] = event["item"]
        elif kind == "turn.completed":
            usages.append(tokens_of(event["usage"]))
        # It also prints an error each time that it connects again.
        if kind in ("turn.failed", "error"):
            result.complaint = (event["error"]["message"] or event["message"]).text
        elif kind and event["item"]["type"].text != "error":
            result.complaint = ""
    for key, item in items.items():
        if (kind := item["type"].text) == "reasoning":
            thoughts += item["text"].text
        elif kind not in ("error", "todo_list", ""):
            turn, thoughts = result.turn(text=item["text"].text, thoughts=thoughts), ""
            if not item["text"]:
                arguments = {
                    name: field.value for name, field in item.items() if name not in _NO_ARGUMENTS
                }
                turn.call(key, item["tool"].text or kind, arguments)
                turn.result(
                    key, (item["aggregated_output"] or item["result"] or item["error"]).content
                )
    # A subagent has a thread of its own, whose tokens these events do not have.
    has_subagents = any(item["type"].text == "collab_tool_call" for item in items.values())
    if usages and all(usages) and not has_subagents:
        result.tokens = {"": Tokens.total(filter(None, usages))}
    return result

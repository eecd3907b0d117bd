"""The `stream-json` of Claude Code, which Cortex Code follows."""

from pathlib import Path

from snowpr.agents.events import Node, events, tokens_of
from snowpr.agents.result import AgentResult, Turn
from snowpr.records.work import Ending

_LIMITS: dict[str, Ending] = {"error_max_turns": "steps", "error_max_budget_usd": "cost"}
# After any other kind of error, or status, the provider has failed.
_OWN_ERRORS = ("", "invalid_request", "max_output_tokens", "unknown")
_OWN_STATUSES = (None, 400, 413, 422)


def read(folder: Path) -> AgentResult:
    result, final = AgentResult(turns=[]), Node()
    # One reply comes as an event for each of its blocks, and each repeats its usage.
    replies: dict[str, Turn] = {}
    callers: dict[str, Turn] = {}
    for event in events(folder):
        kind, message = event["type"].text, event["message"]
        if kind == "system":
            result.version = result.version or event["claude_code_version"].text
            if event["subtype"].text == "api_retry":
                _set_complaint(result, f"Reconnecting after {event['error'].content}", event)
        elif kind == "result":
            final = event
        elif kind == "assistant" and (event["error"] or message["model"].text == "<synthetic>"):
            _set_complaint(result, message["content"].content or event["error"].content, event)
        elif kind == "assistant":
            key = message["id"].text or str(len(replies))
            if key not in replies:
                about = {
                    "model": message["model"].text,
                    "subagent": event["parent_tool_use_id"].text,
                }
                replies[key] = result.turn(**about)
            _add_reply(replies[key], message)
            callers |= {call.tool_call_id: replies[key] for call in replies[key].calls}
            _set_complaint(result, "", Node())
        elif kind == "user":
            for block in map(_unwrapped, message["content"]):
                if caller := callers.get(key := block["tool_use_id"].text):
                    caller.result(key, block["content"].content)
    _add_result(result, final)
    return result


def _set_complaint(result: AgentResult, complaint: str, event: Node) -> None:
    result.complaint, result.is_complaint_typed = complaint, bool(complaint)
    result.is_outage = event["error"].text not in _OWN_ERRORS


def _add_reply(turn: Turn, message: Node) -> None:
    turn.tokens = tokens_of(message["usage"]) or turn.tokens
    turn.text += message["content"].text
    for block in message["content"]:
        turn.text += block["text"].text
        turn.thoughts += block["thinking"].text
        if block["type"].text == "tool_use":
            use = _unwrapped(block)
            turn.call(
                use["id"].text or use["tool_use_id"].text, use["name"].text, use["input"].value
            )


def _unwrapped(block: Node) -> Node:
    """Returns a block's fields, which Cortex Code may put under the name of its type."""
    return inner if (inner := block[block["type"].text]).items() else block


def _add_result(result: AgentResult, final: Node) -> None:
    by_model = ((model, tokens_of(usage)) for model, usage in final["modelUsage"].items())
    result.tokens = {model: tokens for model, tokens in by_model if tokens}
    if not result.tokens:
        # The last event's `usage` leaves out subagents, and a run that was stopped has none.
        result.count_turns()
        has_subagents = any(turn.subagent for turn in result.turns or ())
        if (total := tokens_of(final["usage"])) and not has_subagents:
            result.tokens = {"": total}
    result.reported_usd = final["total_cost_usd"].number or None
    if (subtype := final["subtype"].text) in _LIMITS:
        result.ending = _LIMITS[subtype]
    elif final["is_error"]:
        message = final["result"].text or " ".join(error.text for error in final["errors"])
        status = final["api_error_status"].number
        result.is_outage |= status not in _OWN_STATUSES
        result.is_complaint_typed |= bool(status) or final["terminal_reason"].text == "api_error"
        result.complaint = message or result.complaint or subtype or "It reported an error."

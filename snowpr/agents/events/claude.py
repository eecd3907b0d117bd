"""The `stream-json` of Claude Code, which Cortex Code follows."""

from pathlib import Path

from snowpr.agents.account import Account, Turn
from snowpr.agents.events import Node, events, tokens_of
from snowpr.records.work import Ending

_LIMITS: dict[str, Ending] = {"error_max_turns": "steps", "error_max_budget_usd": "cost"}
# After any other kind of error, or status, the provider has failed.
_OWN_ERRORS = ("", "invalid_request", "max_output_tokens", "unknown")
_OWN_STATUSES = (None, 400, 413, 422)


def read(folder: Path) -> Account:
    account, result = Account(turns=[]), Node()
    # One reply comes as an event for each of its blocks, and each repeats its usage.
    replies: dict[str, Turn] = {}
    callers: dict[str, Turn] = {}
    for event in events(folder):
        kind, message = event["type"].text, event["message"]
        if kind == "system":
            account.version = account.version or event["claude_code_version"].text
            if event["subtype"].text == "api_retry":
                _complain(account, f"Reconnecting after {event['error'].content}", event)
        elif kind == "result":
            result = event
        elif kind == "assistant" and (event["error"] or message["model"].text == "<synthetic>"):
            _complain(account, message["content"].content or event["error"].content, event)
        elif kind == "assistant":
            key = message["id"].text or str(len(replies))
            if key not in replies:
                about = {
                    "model": message["model"].text,
                    "subagent": event["parent_tool_use_id"].text,
                }
                replies[key] = account.turn(**about)
            _add_reply(replies[key], message)
            callers |= {one.tool_call_id: replies[key] for one in replies[key].calls}
            _complain(account, "", Node())
        elif kind == "user":
            for block in map(_unwrapped, message["content"]):
                if caller := callers.get(key := block["tool_use_id"].text):
                    caller.result(key, block["content"].content)
    _add_result(account, result)
    return account


def _complain(account: Account, complaint: str, event: Node) -> None:
    account.complaint, account.is_complaint_typed = complaint, bool(complaint)
    account.is_outage = event["error"].text not in _OWN_ERRORS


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
    """Cortex Code may put a block's fields under the name of its type."""
    return inner if (inner := block[block["type"].text]).items() else block


def _add_result(account: Account, result: Node) -> None:
    by_model = ((model, tokens_of(usage)) for model, usage in result["modelUsage"].items())
    account.tokens = {model: tokens for model, tokens in by_model if tokens}
    if not account.tokens:
        # The last event's `usage` leaves out subagents, and a run that was stopped has none.
        account.count_turns()
        has_subagents = any(one.subagent for one in account.turns or ())
        if (total := tokens_of(result["usage"])) and not has_subagents:
            account.tokens = {"": total}
    account.reported_usd = result["total_cost_usd"].number or None
    if (subtype := result["subtype"].text) in _LIMITS:
        account.ending = _LIMITS[subtype]
    elif result["is_error"]:
        said = result["result"].text or " ".join(one.text for one in result["errors"])
        status = result["api_error_status"].number
        account.is_outage |= status not in _OWN_STATUSES
        account.is_complaint_typed |= bool(status) or result["terminal_reason"].text == "api_error"
        account.complaint = said or account.complaint or subtype or "It reported an error."

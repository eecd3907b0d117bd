"""Reads what any command may report of itself: a trajectory in ATIF, its totals, or both."""

import os
from pathlib import Path

from snowpr.agents.events import Node, document, tokens_of
from snowpr.agents.result import AgentResult
from snowpr.records.work import Tokens

_MAX_DEPTH = 10
_KEYS = ("input_tokens", "cached_tokens", "output_tokens", "cost_usd", "steps", "tool_calls")


def read(folder: Path) -> AgentResult:
    result, usage = AgentResult(), document(folder / "usage.json")
    if (trajectory := document(folder / "trajectory.json"))["steps"]:
        result.turns, result.version = [], trajectory["agent"]["version"].text
        parts = _add_turns(result, trajectory, "", 0)
        tokens, costs = [used for used, _ in parts], [cost for _, cost in parts]
        result.tokens = {"": Tokens.total(filter(None, tokens))} if all(tokens) else {}
        result.reported_usd = None if None in costs else sum(filter(None, costs))
    if warning := _fault_in(folder / "usage.json", usage):
        result.warning = f"Its usage file {warning}."
    elif total := tokens_of(usage):
        result.tokens = {"": total}
    if (reported_usd := usage["cost_usd"].number) is not None:
        result.reported_usd = reported_usd
    steps, calls = (usage[key].number for key in ("steps", "tool_calls"))
    result.counted = (None if steps is None else int(steps), None if calls is None else int(calls))
    return result


def _fault_in(path: Path, usage: Node) -> str | None:
    if not isinstance(usage.value, dict):
        return "is no JSON object" if os.path.lexists(path) else None
    for key in (key for key in _KEYS if usage[key].value is not None and usage[key].number is None):
        return f"has no number as `{key}`"
    read, cached, written = (usage[key].number for key in _KEYS[:3])
    if (read is None) != (written is None):
        return "has only one of `input_tokens` and `output_tokens`"
    return "has more `cached_tokens` than `input_tokens`" if (cached or 0) > (read or 0) else None


def _add_turns(
    result: AgentResult, trajectory: Node, subagent: str, depth: int
) -> list[tuple[Tokens | None, float | None]]:
    """Adds a trajectory's turns to the result, with those of its subagents.

    Returns its totals of tokens and cost if it has any, and else those of each step and subagent.
    """
    steps = [step for step in trajectory["steps"] if step["source"].text == "agent"]
    for step in steps:
        turn = result.turn(
            text=step["message"].content,
            thoughts=step["reasoning_content"].text,
            model=step["model_name"].text,
            tokens=tokens_of(step["metrics"]),
            subagent=subagent or step["extra"]["subagent"].text,
        )
        for call in step["tool_calls"]:
            turn.call(
                call["tool_call_id"].text, call["function_name"].text, call["arguments"].value
            )
        for observed in step["observation"]["results"]:
            if (key := observed["source_call_id"].text) in (
                call.tool_call_id for call in turn.calls
            ):
                turn.result(key, observed["content"].content)
    inner = trajectory["subagent_trajectories"] if depth < _MAX_DEPTH else Node()
    parts = [(tokens_of(step["metrics"]), step["metrics"]["cost_usd"].number) for step in steps]
    for child in inner:
        parts += _add_turns(result, child, child["trajectory_id"].text or "subagent", depth + 1)
    metrics = trajectory["final_metrics"].items()
    totals = Node({key.removeprefix("total_"): node.value for key, node in metrics})
    if tokens_of(totals) or totals["cost_usd"]:
        return [(tokens_of(totals), totals["cost_usd"].number)]
    return parts or [(None, None)]

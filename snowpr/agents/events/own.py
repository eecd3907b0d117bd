"""What any command may tell of itself: a trajectory in ATIF, its totals, or both."""

import os
from pathlib import Path

from snowpr.agents.events import Node, document, tokens_of
from snowpr.agents.result import AgentResult
from snowpr.records.work import Tokens

_MOST_DEPTH = 10
_KEYS = ("input_tokens", "cached_tokens", "output_tokens", "cost_usd", "steps", "tool_calls")


def read(folder: Path) -> AgentResult:
    result, usage = AgentResult(), document(folder / "usage.json")
    if (trajectory := document(folder / "trajectory.json"))["steps"]:
        result.turns, result.version = [], trajectory["agent"]["version"].text
        parts = _add(result, trajectory, "", 0)
        tokens, costs = [one for one, _ in parts], [one for _, one in parts]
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
    for key in (x for x in _KEYS if usage[x].value is not None and usage[x].number is None):
        return f"has no number as `{key}`"
    read, cached, written = (usage[key].number for key in _KEYS[:3])
    if (read is None) != (written is None):
        return "has only one of `input_tokens` and `output_tokens`"
    return "has more `cached_tokens` than `input_tokens`" if (cached or 0) > (read or 0) else None


def _add(
    result: AgentResult, trajectory: Node, subagent: str, depth: int
) -> list[tuple[Tokens | None, float | None]]:
    """Gives its tokens and cost, and those of each subagent unless its totals have them."""
    steps = [one for one in trajectory["steps"] if one["source"].text == "agent"]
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
            if (key := observed["source_call_id"].text) in (one.tool_call_id for one in turn.calls):
                turn.result(key, observed["content"].content)
    inner = trajectory["subagent_trajectories"] if depth < _MOST_DEPTH else Node()
    parts = [(tokens_of(one["metrics"]), one["metrics"]["cost_usd"].number) for one in steps]
    for one in inner:
        parts += _add(result, one, one["trajectory_id"].text or "subagent", depth + 1)
    totals = Node(
        {k.removeprefix("total_"): v.value for k, v in trajectory["final_metrics"].items()}
    )
    return (
        [(tokens_of(totals), totals["cost_usd"].number)]
        if tokens_of(totals) or totals["cost_usd"]
        else parts or [(None, None)]
    )

"""The file that mini-swe-agent writes after each step."""

from pathlib import Path

from snowpr.agents.events import document, parsed, tokens_of
from snowpr.agents.result import AgentResult, Turn
from snowpr.records.work import Ending

_ENDINGS: dict[str, Ending] = {
    "": "finished",
    "Submitted": "finished",
    "LimitsExceeded": "steps",
    "TimeExceeded": "timeout",
    "RepeatedFormatError": "crashed",
}


def read(folder: Path) -> AgentResult:
    saved = document(folder / "trajectory.json")
    result, info = AgentResult(turns=[], version=saved["info"]["mini_version"].text), saved["info"]
    callers: dict[str, Turn] = {}
    for message in saved["messages"]:
        role, response = message["role"].text, message["extra"]["response"]
        # A reply that it could not use is kept with its complaint about it, and was paid for.
        if role == "assistant" or response:
            reply = next(iter(response["choices"]), response)["message"] or message
            turn = result.turn(
                text=reply["content"].content,
                thoughts=reply["reasoning_content"].text,
                tokens=tokens_of(response["usage"]),
            )
            for call in reply["tool_calls"]:
                tool, arguments = call["function"]["name"].text, call["function"]["arguments"].text
                turn.call(call["id"].text, tool, parsed(arguments).value or arguments)
                callers[call["id"].text] = turn
        elif caller := callers.get(key := message["tool_call_id"].text):
            caller.result(key, message["content"].content)
        elif role == "exit" and (status := info["exit_status"].text) not in _ENDINGS:
            result.complaint = f"{status}: {message['content'].content}"
            result.is_complaint_typed = True
    result.count_turns()
    result.ending = _ENDINGS.get(info["exit_status"].text, "crashed")
    # For a model whose price it does not know, it counts nothing.
    result.reported_usd = info["model_stats"]["instance_cost"].number or None
    return result

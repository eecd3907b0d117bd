"""The `result.json` of a Harbor trial."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path

from snowpr.agents.events import Node, own
from snowpr.agents.phases import Phases
from snowpr.errors import InputError
from snowpr.reports.outcome import Outcome
from snowpr.storage.data import Data

RESULT, LOG = "result.json", "trial.log"
_BASELINES = ("oracle", "nop")
_phases = cache(Phases.load)


def files_in(folder: Path) -> list[Path]:
    """Those that have the name of a result, in a trial, a job or a folder of jobs."""
    return [file for depth in ("", "*/", "*/*/") for file in sorted(folder.glob(depth + RESULT))]


def fits(document: Mapping[str, object]) -> bool:
    return "task_name" in document and "agent_info" in document


def read(path: Path, document: Mapping[str, object], data: Data) -> Outcome:
    result = Node(dict(document))
    harness, model = (
        result["agent_info"]["name"].text,
        result["agent_info"]["model_info"]["name"].text,
    )
    reward, fault = _reward(path, result), result["exception_info"]
    said = f"{fault['exception_type'].text}: {fault['exception_message'].text}" if fault else ""
    spent = [one["agent_result"] for one in result["step_results"]] or [result["agent_result"]]
    cost, read, cached, written = (
        _total(spent, key)
        for key in ("cost_usd", "n_input_tokens", "n_cache_tokens", "n_output_tokens")
    )
    tokens = None if read is None or written is None else read + written
    start, end = (_moment(result["agent_execution"][key]) for key in ("started_at", "finished_at"))
    turns = own.read(path.parent / "agent").turns
    return Outcome(
        task=result["task_name"].text,
        agent=f"{harness}/{model}" if model else harness,
        passed=None if reward is None else reward >= 1,
        credit=None if reward is None else min(max(reward, 0), 1),
        cost=cost,
        tokens=tokens,
        new_tokens=None if tokens is None else tokens - (cached or 0),
        seconds=end - start if start and end else None,
        told=("harbor", result["task_checksum"].text),
        at=_moment(result["started_at"]),
        is_baseline=harness in _BASELINES,
        phases=None if turns is None else _phases(data).count(turns),
        reason=said if reward is None else f"The reward is {reward:g}. {said}".strip(),
    )


def _reward(path: Path, result: Node) -> float | None:
    """None where there is none, or Harbor does not count it, as after a rate limit."""
    rewards = dict(result["verifier_result"]["rewards"].items())
    if not rewards or result["reward_valid"].value is False:
        return None
    value = (rewards["reward"] if "reward" in rewards else next(iter(rewards.values()))).value
    if ("reward" not in rewards and len(rewards) > 1) or not isinstance(value, int | float):
        message = (
            f"{path} has the rewards {', '.join(rewards)}, and no one number among them decides."
        )
        raise InputError(message, "Have the verifier write one that is named `reward`.")
    return min(max(value, -sys.float_info.max), sys.float_info.max)


def _total(parts: list[Node], key: str) -> float | None:
    numbers = [one[key].number for one in parts]
    return None if None in numbers else sum(filter(None, numbers))


def _moment(text: Node) -> float:
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(text.text).timestamp()
    return 0

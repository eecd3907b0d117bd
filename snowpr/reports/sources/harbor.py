"""Reads the `result.json` of a Harbor trial."""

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
from snowpr.storage.data import DataFiles

RESULT, LOG = "result.json", "trial.log"
_BASELINES = ("oracle", "nop")
_phases = cache(Phases.load)


def files_in(folder: Path) -> list[Path]:
    """Returns the files that are named like a result, in a trial, a job or a folder of jobs."""
    return [file for depth in ("", "*/", "*/*/") for file in sorted(folder.glob(depth + RESULT))]


def is_result(document: Mapping[str, object]) -> bool:
    return "task_name" in document and "agent_info" in document


def read(path: Path, document: Mapping[str, object], data: DataFiles) -> Outcome:
    result = Node(dict(document))
    harness = result["agent_info"]["name"].text
    model = result["agent_info"]["model_info"]["name"].text
    reward, exception = _reward(path, result), result["exception_info"]
    failure = ""
    if exception:
        failure = f"{exception['exception_type'].text}: {exception['exception_message'].text}"
    steps = [step["agent_result"] for step in result["step_results"]] or [result["agent_result"]]
    cost, input_tokens, cached_tokens, output_tokens = (
        _total(steps, key)
        for key in ("cost_usd", "n_input_tokens", "n_cache_tokens", "n_output_tokens")
    )
    tokens = None if input_tokens is None or output_tokens is None else input_tokens + output_tokens
    start, end = (
        _timestamp(result["agent_execution"][key]) for key in ("started_at", "finished_at")
    )
    turns = own.read(path.parent / "agent").turns
    return Outcome(
        task=result["task_name"].text,
        agent=f"{harness}/{model}" if model else harness,
        passed=None if reward is None else reward >= 1,
        credit=None if reward is None else min(max(reward, 0), 1),
        cost=cost,
        tokens=tokens,
        new_tokens=None if tokens is None else tokens - (cached_tokens or 0),
        seconds=end - start if start and end else None,
        prompt_digest=("harbor", result["task_checksum"].text),
        started_at=_timestamp(result["started_at"]),
        is_baseline=harness in _BASELINES,
        phases=None if turns is None else _phases(data).count(turns),
        reason=failure if reward is None else f"The reward is {reward:g}. {failure}".strip(),
    )


def _reward(path: Path, result: Node) -> float | None:
    """Returns None if there is no reward, or Harbor discounts it, as after a rate limit."""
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


def _total(steps: list[Node], key: str) -> float | None:
    numbers = [step[key].number for step in steps]
    return None if None in numbers else sum(filter(None, numbers))


def _timestamp(text: Node) -> float:
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(text.text).timestamp()
    return 0

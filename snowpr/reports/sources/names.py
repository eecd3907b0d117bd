"""Gives each agent and each task one spelling, whatever source it comes from."""

from collections.abc import Iterable, Sequence

from snowpr.errors import InputError
from snowpr.reports.outcome import Outcome
from snowpr.storage.names import lookalike_key, plain_name, quote_unambiguously


def normalize_names(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Drops differences that nobody can see, and refuses names that still look alike."""
    plain = [_with_plain_names(outcome) for outcome in outcomes]
    # The config and the benchmark tell these apart, so names that look alike are not typos.
    configured_agents = {outcome.agent for outcome in plain if outcome.time_limit is not None}
    benchmark_tasks = {outcome.task for outcome in plain if outcome.folder}
    remedy = "Spell it one way, or name each source's agent with NAME=SOURCE."
    _require_distinct("agents", (outcome.agent for outcome in plain), configured_agents, remedy)
    _require_distinct(
        "tasks", (outcome.task for outcome in plain), benchmark_tasks, "Spell it one way."
    )
    return plain


def _with_plain_names(outcome: Outcome) -> Outcome:
    agent, task = plain_name(outcome.agent), plain_name(outcome.task)
    is_plain = agent == outcome.agent and task == outcome.task
    return outcome if is_plain else outcome._replace(agent=agent, task=task)


def _require_distinct(what: str, names: Iterable[str], exact: set[str], remedy: str) -> None:
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(names):
        first = spellings.setdefault(lookalike_key(name), name)
        if first != name and not {first, name} <= exact:
            pair = f"{quote_unambiguously(first, name)} and {quote_unambiguously(name, first)}"
            raise InputError(f"The sources have the {what} {pair}, which look alike.", remedy)
